// Products with the activation that follows them, which then costs no trip through memory. Weights
// are outputs x inputs.
#pragma once

#include "matmul.h"

/// y = GELU(x * transpose(w) + bias), with GELU in its tanh form.
template <class T, int BM = 128, int BN = 256, int BK = 64>
[[tile::kernel]] void linear_gelu(tile::view<const T, 2> x, tile::view<const T, 2> w,
                                  tile::view<const T, 1> bias, tile::view<T, 2> y) {
  tile::require(x.extent(1) == w.extent(1));
  for (auto out : tile::partition<BM, BN>(y)) {
    const auto z = product_tile<BM, BN, BK, true>(x, w, out.index(0), out.index(1)) +
                   tile::load<BN>(bias, {out.index(1)});
    const auto bent = tile::tanh<tile::mode::approximate>(z * (0.79788456f + 0.03567741f * z * z));
    out.store(tile::cast<T>(z * (0.5f + 0.5f * bent)));
  }
}

/// y = SiLU(x * transpose(gate)) * (x * transpose(up)). Each tile of `x` feeds two accumulators.
template <class T, int BM = 128, int BN = 128, int BK = 64>
[[tile::kernel]] void swiglu(tile::view<const T, 2> x, tile::view<const T, 2> gate,
                             tile::view<const T, 2> up, tile::view<T, 2> y) {
  tile::require(x.extent(1) == gate.extent(1) && x.extent(1) == up.extent(1));
  for (auto out : tile::partition<BM, BN>(y)) {
    tile::of<float, BM, BN> g, u;
    for (int k = 0; k < tile::cdiv(x.extent(1), BK); ++k) {
      const auto rows = tile::load<BM, BK>(x, {out.index(0), k});
      g = tile::mma(rows, tile::transpose(tile::load<BN, BK>(gate, {out.index(1), k})), g);
      u = tile::mma(rows, tile::transpose(tile::load<BN, BK>(up, {out.index(1), k})), u);
    }
    out.store(tile::cast<T>(g * tile::sigmoid(g) * u));
  }
}
