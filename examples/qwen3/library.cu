// The model as a C library, for qwen3/engine.py, which checks the arguments. A function that can
// fail returns the reason, or null.
#include "model.h"

#include <deque>
#include <map>
#include <optional>

using tile::bf16;

struct qwen3_engine {
  std::deque<tile::frozen_tensor<bf16, 2>> owned;
  std::map<std::string, qwen3::matrix> weights;
  tile::frozen_tensor<float, 1> frequencies;
  std::optional<qwen3::model> model;
};

template <class F> static const char *reason_of_failure(F action) {
  static thread_local std::string reason;
  try {
    action();
    return nullptr;
  } catch (const std::exception &error) {
    reason = error.what();
    return reason.c_str();
  }
}

/// Weights that were not given are empty.
static qwen3::model_weights find_weights(qwen3_engine &engine, int64_t layers) {
  const auto matrix = [&](const std::string &name) { return engine.weights[name]; };
  const auto row = [&](const std::string &name) { return tile::assume_frozen(matrix(name)[0]); };
  qwen3::model_weights all{
      matrix("embedding"), matrix("head"), row("norm"), engine.frequencies, {}};
  for (int64_t i = 0; i < layers; ++i) {
    const std::string layer = std::to_string(i) + ".";
    all.layers.push_back({row(layer + "attention_norm"), row(layer + "mlp_norm"),
                          matrix(layer + "query_norm"), matrix(layer + "key_norm"),
                          matrix(layer + "qkv"), matrix(layer + "out"), matrix(layer + "gate"),
                          matrix(layer + "up"), matrix(layer + "down")});
  }
  if (!all.head.data())
    all.head = all.embedding;
  return all;
}

extern "C" {

qwen3_engine *qwen3_create() { return new qwen3_engine; }

void qwen3_destroy(qwen3_engine *engine) {
  delete engine;
  tile::release_memory();
}

const char *qwen3_available_bytes(qwen3_engine * /*engine*/, int64_t *bytes) {
  return reason_of_failure([&] { *bytes = qwen3::available_bytes(); });
}

/// Copies a matrix from the host, or borrows one that is on the device.
const char *qwen3_add_weight(qwen3_engine *engine, const char *name, const bf16 *data, int64_t rows,
                             int64_t columns, bool borrow) {
  return reason_of_failure([&] {
    if (!borrow)
      engine->owned.push_back({{rows, columns}, {data, data + rows * columns}});
    engine->weights[name] =
        borrow ? tile::assume_frozen(tile::view<const bf16, 2>(data, {rows, columns}))
               : engine->owned.back().view();
  });
}

const char *qwen3_start(qwen3_engine *engine, const qwen3::shape *sizes, const float *frequencies,
                        const qwen3::sampling *how) {
  return reason_of_failure([&] {
    const int64_t pairs = sizes->head_size / 2;
    engine->frequencies = {{pairs}, {frequencies, frequencies + pairs}};
    engine->model.emplace(*sizes, find_weights(*engine, sizes->layers), *how);
  });
}

const char *qwen3_feed(qwen3_engine *engine, const int *tokens, int64_t count, int64_t start,
                       tile::stream_t stream) {
  return reason_of_failure([&] { engine->model.value().feed(tokens, count, start, stream); });
}

const char *qwen3_next_token(qwen3_engine *engine, int *token) {
  return reason_of_failure([&] { *token = engine->model.value().next_token().to_host()[0]; });
}

const char *qwen3_logits(qwen3_engine *engine, float *logits) {
  return reason_of_failure(
      [&] { std::ranges::copy(engine->model.value().logits().to_host(), logits); });
}
}
