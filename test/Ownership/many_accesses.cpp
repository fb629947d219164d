// Two hundred accesses to one view, which make twenty thousand questions.
// RUN: %cpu %s -fplugin-arg-tile-check-only -S -o /dev/null -Xclang -verify
// expected-no-diagnostics

#include "Inputs/prelude.h"

#ifndef ACCESSES
#define ACCESSES 200
#endif

template <int... I> [[tile::function]] void updateAll(Matrix v, std::integer_sequence<int, I...>) {
  const int b = bid(0), n = v.extent(1);
  (tile::store_scalar(v, {b / n * ACCESSES + I, b % n},
                      tile::load_scalar(v, {b / n * ACCESSES + I + 1, b % n})),
   ...);
}

KERNEL many(Matrix v) { updateAll(v, std::make_integer_sequence<int, ACCESSES / 2>()); }
