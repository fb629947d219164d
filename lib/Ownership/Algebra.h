//===- Algebra.h - Refuting a problem -----------------------------*- C++ -*-===//

#ifndef CLANG_TILE_OWNERSHIP_ALGEBRA_H
#define CLANG_TILE_OWNERSHIP_ALGEBRA_H

#include "Ownership/Polynomial.h"

namespace tilec::ownership {

/// True only if the problem has no solution. Takes the steps that it makes off `Budget`, and gives
/// up when they run out.
bool refuteByAlgebra(const Problem &P, int64_t &Budget);

} // namespace tilec::ownership

#endif // CLANG_TILE_OWNERSHIP_ALGEBRA_H
