// Reductions. Each keeps its axis, with extent 1.
#pragma once

#include <tile/elementwise.h>

namespace tile {
namespace detail {

/// The type in which elements of `T` are summed.
template <class T>
using summed = std::conditional_t<(sizeof(T) < 4 && !is_floating<T>), int, arithmetic_of<T>>;

template <class T> constexpr T lowest() {
  using limits = std::numeric_limits<T>;
  return limits::has_infinity ? T(-limits::infinity()) : limits::lowest();
}

/// Reduces with `Op::apply` in the type of the identity.
template <int Axis, class Op, class T, class Tile>
TILE_HOST_DEVICE auto reduce_with(const Tile &t, T identity) {
  static_assert(shape_of<Tile>.has(Axis), "the tile has no such axis");
  static_assert(is_number<T>, "this element type has no arithmetic");
  return detail::reduce<Axis>(computed<Op, T>(), tile::cast<T>(t), identity);
}

} // namespace detail

/// Floats narrower than 32 bits are summed as `float`, and narrower integers as `int`.
template <int Axis, class T, int... Dims> TILE_HOST_DEVICE auto sum(const of<T, Dims...> &t) {
  return detail::reduce_with<Axis, detail::add>(t, detail::summed<T>(-0.0f));
}

/// NaN if any element is NaN.
template <int Axis, class T, int... Dims> TILE_HOST_DEVICE auto max(const of<T, Dims...> &t) {
  constexpr auto identity = detail::lowest<detail::arithmetic_of<T>>();
  return tile::cast<T>(detail::reduce_with<Axis, detail::larger>(t, identity));
}

} // namespace tile
