// Products of a matrix and one token's vector. Reading the weights is all of their cost. Weights
// are frozen and are loaded first, so they are on their way while the previous kernel still runs.
#pragma once

#include <tile/tile.h>

namespace qwen3 {

using tile::bf16;

struct rms_norm {
  tile::frozen_view<bf16, 1> weight;
  float epsilon;
};

/// This block's `Rows` elements of each `w * x`, one matrix after the other. With `Normed`, `x`
/// goes through the norm first. Its scale is one number, so it can wait until the end.
template <int Rows, int BK, bool Normed, class... Matrices>
[[tile::function]] auto project(tile::view<const bf16, 1> x, rms_norm norm, Matrices... w) {
  tile::require(((w.extent(1) == x.extent(0)) && ...));
  // A thread loads eight neighbours, and adding those up at once saves registers.
  constexpr int all_rows = Rows * sizeof...(w), runs = BK / 8;
  tile::of<float, all_rows, runs, 1> products;
  tile::of<float, runs, 1> squares;
  for (int k = 0; k < tile::cdiv(x.extent(0), BK); ++k) {
    const auto weights = tile::cat<0>(tile::load<Rows, BK>(w, {tile::bid(0), k})...);
    auto input = tile::cast<float>(tile::load<BK>(x, {k}));
    if constexpr (Normed) {
      squares += tile::sum<1>(tile::reshape<runs, 8>(input * input));
      input *= tile::load<BK>(norm.weight, {k});
    }
    products += tile::sum<2>(tile::reshape<all_rows, runs, 8>(weights * input));
  }
  const auto sums = tile::reshape<all_rows>(tile::sum<1>(products));
  if constexpr (Normed)
    return sums * tile::rsqrt(tile::sum(squares) / float(x.extent(0)) + norm.epsilon);
  else
    return sums;
}

/// y = w * norm(x). The grids of these kernels have a block for each `Rows` outputs.
template <class Out, int Rows, int BK, int Warps>
[[tile::kernel, tile::warps(Warps)]] void norm_project(tile::view<const bf16, 1> x, rms_norm norm,
                                                       tile::frozen_view<bf16, 2> w,
                                                       tile::view<Out, 1> y) {
  tile::store(y, {tile::bid(0)}, tile::cast<Out>(project<Rows, BK, true>(x, norm, w)));
}

/// y = SiLU(gate * norm(x)) * (up * norm(x)).
template <int Rows, int BK, int Warps>
[[tile::kernel, tile::warps(Warps)]] void
norm_swiglu(tile::view<const bf16, 1> x, rms_norm norm, tile::frozen_view<bf16, 2> gate,
            tile::frozen_view<bf16, 2> up, tile::view<bf16, 1> y) {
  const auto both = project<Rows, BK, true>(x, norm, gate, up);
  const auto g = tile::extract<Rows>(both, {0}), u = tile::extract<Rows>(both, {1});
  tile::store(y, {tile::bid(0)}, tile::cast<bf16>(g * tile::sigmoid(g) * u));
}

/// hidden += w * x.
template <int Rows, int BK, int Warps>
[[tile::kernel, tile::warps(Warps)]] void
project_add(tile::view<const bf16, 1> x, tile::frozen_view<bf16, 2> w, tile::view<bf16, 1> hidden) {
  const auto update = project<Rows, BK, false>(x, {}, w);
  tile::store(hidden, {tile::bid(0)},
              tile::cast<bf16>(update + tile::load<Rows>(hidden, {tile::bid(0)})));
}

} // namespace qwen3
