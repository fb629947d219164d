// Making tiles, and changing their shapes.
#pragma once

#include <tile/detail/primitives.h>

namespace tile {

template <class T, int... Dims> TILE_HOST_DEVICE of<T, Dims...> zeros() {
  return detail::splat<of<T, Dims...>>(T());
}

template <int... Dims, class T> TILE_HOST_DEVICE of<T, Dims...> full(const T &value) {
  return detail::splat<of<T, Dims...>>(value);
}

/// 0, 1, ..., N - 1.
template <int N> TILE_HOST_DEVICE of<int, N> arange() {
  return detail::iota<detail::shape{1, {N}}, 0>();
}

/// The same elements in the same row-major order.
template <int... Dims, class T, int... From>
TILE_HOST_DEVICE of<T, Dims...> reshape(const of<T, From...> &t) {
  static_assert(of<T, Dims...>::size == of<T, From...>::size,
                "reshape keeps the number of elements");
  return detail::reshape<detail::shape_of<of<T, Dims...>>>(t);
}

/// Axis `i` of the result is the `i`-th of `Axes`.
template <int... Axes, class T, int... Dims>
TILE_HOST_DEVICE auto permute(const of<T, Dims...> &t) {
  static_assert(detail::is_permutation<sizeof...(Dims), Axes...>, "permute names each axis once");
  return detail::permute<Axes...>(t);
}

/// Swaps the last two axes of a tile or a view.
template <class X>
  requires requires { X::rank; }
TILE_HOST_DEVICE auto transpose(const X &x) {
  constexpr int last = X::rank - 1;
  static_assert(last >= 1, "transpose needs two axes or more");
  return detail::with_indices<(last >= 1 ? last - 1 : 0)>(
      [&]<int... Batch>(detail::indices<Batch...>) {
        return tile::permute<Batch..., last, last - 1>(x);
      });
}

} // namespace tile
