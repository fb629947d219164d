// A mixture of experts, with routing. Each token goes through the K of E experts with the highest
// logits, each a gated feed-forward layer, and gets the weighted sum of their results.
//
// A token's copies are sorted by expert into *slots*. Each expert's slots start at a multiple of
// BM, so a tile of rows has one expert, and the products are ordinary ones.
#pragma once

#include <tile/tile.h>

/// What the router decides.
struct routing {
  /// Tokens x K.
  tile::view<int, 2> experts, slots;
  tile::view<float, 2> weights;
  /// How many tokens each expert has, the token in each slot, and the expert of each BM slots.
  tile::view<int, 1> counts, tokens, tile_experts;
};

template <int E> [[tile::kernel]] void clear_counts(routing r) {
  tile::store(r.counts, {0}, tile::zeros<int, E>());
}

/// An atomic addition tells each token its place in the queue of each expert that it chooses.
template <class T, int E, int K, int Tokens>
[[tile::kernel]] void choose_experts(tile::view<const T, 2> logits, routing r) {
  tile::require(logits.extent(1) == E);
  const int i = tile::bid(0);
  const auto [best, chosen] = tile::topk<1, K>(tile::load<Tokens, E>(logits, {i, 0}, 0));
  const auto weight = tile::exp(tile::cast<float>(best) - tile::max<1>(best));
  const auto is_token = tile::in_range<Tokens, 1>(logits, {i, 0});
  tile::store(r.experts, {i, 0}, chosen);
  tile::store(r.slots, {i, 0}, tile::scatter_add(r.counts, chosen, 1, is_token));
  tile::store(r.weights, {i, 0}, weight / tile::sum<1>(weight));
}

/// Turns places in queues into slots. Nothing proves that those differ, so the tokens go in by
/// atomic exchanges, which cannot race.
template <int E, int K, int BM, int Tokens> [[tile::kernel]] void assign_slots(routing r) {
  const int i = tile::bid(0);
  const auto sizes = tile::cdiv(tile::load<E>(r.counts, {0}, 0), BM) * BM;
  const auto ends = tile::cumsum<0>(sizes);
  const auto expert = tile::reshape<Tokens * K>(tile::load<Tokens, K>(r.experts, {i, 0}, -1));
  const auto start = tile::reshape<Tokens, K>(tile::take_along_axis<0>(ends - sizes, expert));
  const auto slot = start + tile::load<Tokens, K>(r.slots, {i, 0}, -1);
  tile::store(r.slots, {i, 0}, slot);
  tile::scatter_xchg(r.tokens, slot, tile::reshape<Tokens, 1>(tile::arange<Tokens>() + i * Tokens));
  // Tiles past the last expert's get E.
  for (auto out : tile::partition<32>(r.tile_experts)) {
    const auto first_slot = (tile::reshape<32, 1>(tile::arange<32>()) + out.index(0) * 32) * BM;
    out.store(tile::squeeze<1>(tile::sum<1>(ends <= first_slot)));
  }
}

/// Copies each slot's token. An unused slot gets some token too, and nothing reads its result.
template <class T, int Rows = 8, int Columns = 256>
[[tile::kernel]] void dispatch(tile::view<const T, 2> x, routing r, tile::view<T, 2> sorted) {
  const int i = tile::bid(0), j = tile::bid(1);
  tile::store(sorted, {i, j}, tile::gather_rows<Columns>(x, tile::load<Rows>(r.tokens, {i}), j));
}

/// y = x * transpose(w[expert]), where `w` is experts x outputs x inputs. If `Gated`, that is
/// multiplied by the SiLU of the same product with `gate`.
template <class T, bool Gated, int BM, int BN, int BK>
[[tile::kernel]] void expert_layer(tile::view<const T, 2> x, tile::view<const T, 3> w,
                                   tile::view<const T, 3> gate, routing r, tile::view<T, 2> y) {
  for (auto out : tile::partition<BM, BN>(y)) {
    const int expert = tile::load_scalar(r.tile_experts, {out.index(0)});
    if (expert >= w.extent(0))
      continue;
    tile::of<float, BM, BN> acc, gate_acc;
    for (int k = 0; k < tile::cdiv(x.extent(1), BK); ++k) {
      const auto rows = tile::load<BM, BK>(x, {out.index(0), k});
      acc = tile::mma(rows, tile::transpose(tile::load<BN, BK>(w[expert], {out.index(1), k})), acc);
      if constexpr (Gated)
        gate_acc = tile::mma(
            rows, tile::transpose(tile::load<BN, BK>(gate[expert], {out.index(1), k})), gate_acc);
    }
    out.store(tile::cast<T>(Gated ? acc * gate_acc * tile::sigmoid(gate_acc) : acc));
  }
}

/// Each token gathers its K results.
template <class T, int K, int Rows = 4, int Columns = 256>
[[tile::kernel]] void combine(tile::view<const T, 2> results, routing r, tile::view<T, 2> y) {
  const int i = tile::bid(0), j = tile::bid(1);
  auto sum = tile::zeros<float, Rows, Columns>();
#pragma unroll
  for (int k = 0; k < K; ++k)
    sum += tile::gather_rows<Columns>(results, tile::load<Rows, 1>(r.slots, {i, k}), j) *
           tile::load<Rows, 1>(r.weights, {i, k});
  tile::store(y, {i, j}, tile::cast<T>(sum));
}

/// The layer, with its scratch memory.
template <class T, int E, int K, int BM = 128, int BN = 256, int BK = 64> class mixture_of_experts {
public:
  mixture_of_experts(int tokens, int hidden, int inner)
      : tokens(tokens), hidden(hidden), capacity((tile::cdiv(tokens * K, BM) + E - 1) * BM),
        inside({capacity, inner}) {}

  /// `x` and `y` are tokens x hidden, `logits` is tokens x E, `up` and `gate` are
  /// E x inner x hidden, and `down` is E x hidden x inner.
  tile::status operator()(tile::view<const T, 2> x, tile::view<const T, 2> logits,
                          tile::view<const T, 3> up, tile::view<const T, 3> gate,
                          tile::view<const T, 3> down, tile::view<T, 2> y,
                          tile::stream_t stream = nullptr) {
    const routing r{experts, slots, weights, counts, slot_tokens, tile_experts};
    const int groups = tile::cdiv(tokens, 16), strips = tile::cdiv(hidden, 256);
    tile::status status;
    const auto then = [&](auto kernel, tile::grid_size grid, auto &&...arguments) {
      if (status.ok())
        status = tile::launch(kernel, {.grid = grid, .stream = stream}, arguments...);
    };
    then(clear_counts<E>, {}, r);
    then(choose_experts<T, E, K, 16>, {groups}, logits, r);
    then(assign_slots<E, K, BM, 16>, {groups}, r);
    then(dispatch<T, 8, 256>, {tile::cdiv(capacity, 8), strips}, x, r, outside);
    then(expert_layer<T, true, BM, BN / 2, BK>, {}, outside, up, gate, r, inside);
    then(expert_layer<T, false, BM, BN, BK>, {}, inside, down, down, r, outside);
    then(combine<T, K, 4, 256>, {tile::cdiv(tokens, 4), strips}, outside, r, y);
    return status;
  }

private:
  int tokens, hidden, capacity;
  tile::tensor<T, 2> inside, outside{{capacity, hidden}};
  tile::tensor<int, 2> experts{{tokens, K}}, slots{{tokens, K}};
  tile::tensor<float, 2> weights{{tokens, K}};
  tile::tensor<int, 1> counts{{E}}, slot_tokens{{capacity}}, tile_experts{{capacity / BM}};
};
