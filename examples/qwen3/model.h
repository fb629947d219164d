// The model: its weights, its cache, and the launches of a forward pass.
#pragma once

#include "../fused_matmul.h"
#include "cached_attention.h"
#include "device.h"
#include "projections.h"
#include "sampling.h"

#include <algorithm>
#include <string>
#include <vector>

namespace qwen3 {

using matrix = tile::frozen_view<bf16, 2>;

struct shape {
  int64_t vocabulary, hidden, inner, layers, heads, key_heads, head_size;
  /// The tokens that the cache has room for.
  int64_t context;
  float epsilon;
};

/// Matrices are outputs x inputs, and `qkv` is three of them stacked.
struct layer_weights {
  tile::frozen_view<bf16, 1> attention_norm, mlp_norm;
  matrix query_norm, key_norm, qkv, out, gate, up, down;
};

struct model_weights {
  matrix embedding, head;
  tile::frozen_view<bf16, 1> norm;
  tile::frozen_view<float, 1> frequencies;
  std::vector<layer_weights> layers;
};

class model {
public:
  /// A prompt goes through the layers this many tokens at a time, which bounds the activations.
  static constexpr int64_t chunk = 2048;

  model(const shape &sizes, model_weights weights, const sampling &how)
      : s_(sizes), w_(std::move(weights)), how_(how) {}

  /// Queues the pass over these tokens, whose first is at `start` in the text. The cache must hold
  /// the ones before it.
  void feed(const int *tokens, int64_t count, int64_t start, tile::stream_t stream) {
    for (int64_t done = 0; done < count; done += chunk) {
      const int64_t part = std::min(chunk, count - done);
      std::vector<int> inputs = {int(start + done)};
      inputs.insert(inputs.end(), tokens + done, tokens + done + part);
      upload(inputs_.data(), inputs.data(), inputs.size() * sizeof(int), stream);
      if (part == 1)
        step_.run(stream, [&](tile::stream_t on) { decode(on); });
      else
        prefill(part, start + done, stream);
    }
  }

  /// What follows the last token fed.
  const tile::tensor<float, 1> &logits() const { return logits_; }
  const tile::tensor<int, 1> &next_token() const { return next_token_; }

private:
  static constexpr int shares = 16, queries_a_tile = 8;

  void prefill(int64_t tokens, int64_t start, tile::stream_t stream) {
    stream_ = stream;
    const auto rows = [&](tile::tensor<bf16, 2> &all) { return all.view().slice(0, 0, tokens); };
    const auto by_head = [&](tile::tensor<bf16, 2> &all) {
      return tile::permute<1, 0, 2>(
          tile::view<bf16, 3>(all.data(), {tokens, s_.heads, s_.head_size}));
    };
    const auto hidden = rows(hidden_), normed = rows(normed_), update = rows(update_);
    run(embed, {}, token_ids(), w_.embedding, hidden);
    // An empty view loads as zeros.
    tile::view<bf16, 2> pending;
    for (int64_t i = 0; i < s_.layers; ++i) {
      const layer_weights &w = w_.layers[i];
      run(add_rms_norm<>, tokens, pending, hidden, w.attention_norm, normed, s_.epsilon);
      linear(normed, w.qkv, rows(qkv_));
      rotate<16>(i, tokens);
      run(prefill_attention<128, 128>, {s_.heads, tile::cdiv(tokens, 128)}, by_head(queries_),
          keys_.view()[i].slice(1, 0, start + tokens),
          values_.view()[i].slice(1, 0, start + tokens), by_head(attended_), attention_scale());
      linear(rows(attended_), w.out, update);
      run(add_rms_norm<>, tokens, update, hidden, w.mlp_norm, normed, s_.epsilon);
      run(swiglu<bf16>, {}, normed, w.gate, w.up, rows(inner_));
      linear(rows(inner_), w.down, update);
      pending = update;
    }
    run(add_rms_norm<>, tokens, pending, hidden, w_.norm, normed, s_.epsilon);
    predict(tokens - 1);
  }

  /// No argument depends on the token or its position, which the kernels read from `inputs_`.
  void decode(tile::stream_t stream) {
    stream_ = stream;
    const auto grouped = [&](tile::tensor<bf16, 2> &all) {
      return tile::view<bf16, 3>(all.data(), {s_.key_heads, group(), s_.head_size});
    };
    const auto hidden = hidden_.view()[0], inner = inner_.view()[0];
    run(embed, {}, token_ids(), w_.embedding, hidden_.view().slice(0, 0, 1));
    for (int64_t i = 0; i < s_.layers; ++i) {
      const layer_weights &w = w_.layers[i];
      run(norm_project<bf16, 4, 1024, 4>, tile::cdiv(w.qkv.extent(0), 4), hidden,
          rms_norm{w.attention_norm, s_.epsilon}, w.qkv, qkv_.view()[0]);
      rotate<1>(i, 1);
      run(decode_attention<shares, queries_a_tile, 64>,
          {shares, s_.key_heads, tile::cdiv(group(), queries_a_tile)}, grouped(queries_),
          keys_.view()[i], values_.view()[i], position(),
          attention_shares{share_means_, share_weights_, share_arrivals_}, grouped(attended_),
          attention_scale());
      run(project_add<4, 2048, 8>, tile::cdiv(s_.hidden, 4), attended_.view()[0], w.out, hidden);
      run(norm_swiglu<2, 1024, 4>, tile::cdiv(s_.inner, 2), hidden,
          rms_norm{w.mlp_norm, s_.epsilon}, w.gate, w.up, inner);
      run(project_add<4, 2048, 8>, tile::cdiv(s_.hidden, 4), inner, w.down, hidden);
    }
    predict(0);
  }

  /// y = x * transpose(w), in the tiles that leave fewer multiprocessors idle at the end.
  void linear(tile::view<const bf16, 2> x, matrix w, tile::view<bf16, 2> y) {
    const auto cost = [&](int width) {
      const int64_t tiles = tile::cdiv(y.extent(0), 128) * tile::cdiv(y.extent(1), width);
      return tile::cdiv(tiles, multiprocessors_) * width;
    };
    // Narrow tiles load more for each product, so they must save a tenth.
    const bool narrow = 10 * cost(160) < 9 * cost(256);
    run(narrow ? matmul<bf16, 128, 160, 64, true> : matmul<bf16, 128, 256, 64, true>, {}, x, w, y);
  }

  template <int Tokens> void rotate(int64_t layer, int64_t tokens) {
    const int64_t half = s_.head_size / 2, all_heads = s_.heads + 2 * s_.key_heads;
    const auto activations = [&](tile::tensor<bf16, 2> &all, int64_t heads) {
      return tile::permute<1, 2, 0, 3>(tile::view<bf16, 4>(all.data(), {tokens, heads, 2, half}));
    };
    const auto cache = [&](tile::tensor<bf16, 4> &all) {
      return tile::permute<0, 2, 1, 3>(
          tile::view<bf16, 4>(all.view()[layer].data(), {s_.key_heads, s_.context, 2, half}));
    };
    const layer_weights &w = w_.layers[layer];
    run(rotate_and_cache<Tokens>, {tile::cdiv(tokens, Tokens), all_heads},
        activations(qkv_, all_heads),
        rotation{w.query_norm, w.key_norm, w_.frequencies, s_.epsilon}, position(),
        activations(queries_, s_.heads), cache(keys_), cache(values_));
  }

  void predict(int64_t row) {
    run(norm_project<float, 4, 1024, 4>, tile::cdiv(s_.vocabulary, 4), hidden_.view()[row],
        rms_norm{w_.norm, s_.epsilon}, w_.head, logits_);
    run(sample, sampling_blocks(), logits_, how_, position(), int(row),
        shortlist{best_logits_, best_tokens_, best_arrivals_}, next_token_);
  }

  template <class Kernel, class... Arguments>
  void run(Kernel kernel, tile::grid_size grid, Arguments &&...arguments) {
    const tile::status status = tile::launch(
        kernel, {.grid = grid, .stream = stream_, .overlap_previous = true}, arguments...);
    if (!status.ok())
      throw tile::error(status.message());
  }

  tile::view<const int, 1> position() const { return inputs_.view().slice(0, 0, 1); }
  tile::view<const int, 1> token_ids() const { return inputs_.view().slice(0, 1, 1 + rows_); }
  int64_t group() const { return s_.heads / s_.key_heads; }
  int64_t sampling_blocks() const { return tile::cdiv(s_.vocabulary, logits_a_block); }
  float attention_scale() const { return 1 / std::sqrt(float(s_.head_size)); }

  shape s_;
  model_weights w_;
  sampling how_;
  int64_t rows_ = std::min(chunk, s_.context);
  int multiprocessors_ = multiprocessors();
  tile::stream_t stream_ = nullptr;
  repeated_launches step_;

  tile::tensor<bf16, 4> keys_{{s_.layers, s_.key_heads, s_.context, s_.head_size}};
  tile::tensor<bf16, 4> values_{{s_.layers, s_.key_heads, s_.context, s_.head_size}};
  /// The position of the first token, and then the tokens.
  tile::tensor<int, 1> inputs_{{1 + rows_}};
  tile::tensor<bf16, 2> hidden_{{rows_, s_.hidden}}, normed_{{rows_, s_.hidden}};
  tile::tensor<bf16, 2> update_{{rows_, s_.hidden}}, inner_{{rows_, s_.inner}};
  tile::tensor<bf16, 2> qkv_{{rows_, (s_.heads + 2 * s_.key_heads) * s_.head_size}};
  tile::tensor<bf16, 2> queries_{{rows_, s_.heads * s_.head_size}};
  tile::tensor<bf16, 2> attended_{{rows_, s_.heads * s_.head_size}};
  tile::tensor<float, 4> share_means_{{s_.key_heads, shares, group(), s_.head_size}};
  tile::tensor<float, 3> share_weights_{{s_.key_heads, shares, group()}};
  tile::hand_off share_arrivals_{s_.heads};
  tile::tensor<float, 1> logits_{{s_.vocabulary}};
  tile::tensor<float, 2> best_logits_{{sampling_blocks(), how_.top_k}};
  tile::tensor<int, 2> best_tokens_{{sampling_blocks(), how_.top_k}};
  tile::hand_off best_arrivals_{1};
  tile::tensor<int, 1> next_token_{{1}};
};

} // namespace qwen3
