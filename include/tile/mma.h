// Matrix products.
#pragma once

#include <tile/elementwise.h>

namespace tile {
namespace detail {

/// Whether one instruction multiplies these: one type, two fp8 types, or two 8-bit integers.
template <class A, class B>
inline constexpr bool can_multiply =
    element<A>::product_format != format::none && element<B>::product_format != format::none &&
    (std::is_same_v<A, B> ||
     (sizeof(A) == 1 && sizeof(B) == 1 && is_floating<A> == is_floating<B> &&
      element<A>::packed == element<B>::packed));

template <class T> using accumulator_of = std::conditional_t<is_floating<T>, arithmetic_of<T>, int>;

} // namespace detail

/// `acc + a * b`, on tensor cores where the types allow. `float` operands stay exact.
template <class A, class B, class Acc>
TILE_HOST_DEVICE auto mma(const A &a, const B &b, const Acc &acc) {
  using detail::shape_of, detail::value_of;
  constexpr detail::shape x = shape_of<A>, y = shape_of<B>, z = shape_of<Acc>;
  static_assert(x.rank == 2 && y.rank == 2 && z.rank == 2, "mma takes three tiles of two axes");
  static_assert(x.extent[1] == y.extent[0],
                "mma multiplies M x K by K x N, but the two Ks differ; is a transpose missing?");
  static_assert(z.extent[0] == x.extent[0] && z.extent[1] == y.extent[1],
                "mma's accumulator must be M x N, for operands of M x K and K x N");
  static_assert(detail::can_multiply<value_of<A>, value_of<B>>,
                "mma's operands must have one floating type, or be 8-bit integers; use a cast");
  static_assert(std::is_same_v<value_of<Acc>, detail::accumulator_of<value_of<A>>>,
                "mma's accumulator must be float; int for 8-bit integers; double for double");
  return detail::mma(a, b, acc);
}

} // namespace tile
