// An error brings the requirement that mends it, and the file compiles once they are all applied.
// RUN: %cpu %s -fplugin-arg-tile-check-only -S -o /dev/null -ferror-limit=0 -Xclang -verify -DALL
// RUN: not %cpu %s -fplugin-arg-tile-check-only -S -o /dev/null -ferror-limit=0 \
// RUN:   -fdiagnostics-parseable-fixits 2> %t.log
// RUN: %python %S/Inputs/apply_fixits.py %t.log %s %t.cpp
// RUN: %cpu %t.cpp -I%S -fplugin-arg-tile-check-only -S -o /dev/null

#include "Inputs/prelude.h"

// clang-format off
KERNEL rotated(Vector v, int n) { // expected-note {{the kernel is proved: tile::require(tile::num_blocks(0) <= n);}}
  tile::store(v, {(bid(0) + 1) % n}, ones<8>()); // expected-error {{data race}} expected-note {{here}}
}
KERNEL transposed(Matrix v, int rows, int columns) { // expected-note {{tile::num_blocks(0) <= columns * rows}}
  tile::store(v, {bid(0) / columns % rows, bid(0) % columns}, ones<8, 8>()); // expected-error {{data race}} expected-note {{here}}
}
KERNEL grouped(Matrix c, int m, int n) { // expected-note {{tile::num_blocks(0) <= tile::cdiv(n, 128) * tile::cdiv(m, 128)}}
  const int rows = cdiv(m, 128), columns = cdiv(n, 128);
  const int first = bid(0) / (8 * columns) * 8, size = least(rows - first, 8);
  tile::store(c, {first + bid(0) % size, bid(0) % (8 * columns) / size}, ones<128, 128>()); // expected-error {{add the requirement below}}
}
KERNEL pitched(Vector v, int pitch) { // expected-note {{tile::require(pitch >= 64);}}
  tile::store_at(v, {bid(0) * pitch}, ones<64>()); // expected-error {{data race}} expected-note {{here}}
}
KERNEL inAByte(Vector v) { // expected-note {{tile::require(tile::num_blocks(0) <= 32);}}
  tile::store_scalar(v, {uint8_t(bid(0) * 8)}, 1); // expected-error {{data race}} expected-note {{here}}
}
KERNEL inAScatter(Matrix v, int n) { // expected-note {{tile::require(n >= 8);}}
  tile::scatter(v[bid(0)], tile::arange<8>() % n, ones<8>()); // expected-error {{this scatter writes}}
}
KERNEL byItsShape(Vector v, int n, int m) { // expected-note {{is proved: tile::require(tile::num_blocks(0) <= n);}}
  require(num_blocks(0) == n * m);
  tile::store_scalar(v, {bid(0) / m}, 1); // expected-error {{data race}} expected-note {{here}}
}
KERNEL everyNth(Vector v, int n) { // expected-note {{few blocks may then have work: tile::require(tile::num_blocks(0) <= n);}}
  if (bid(0) % n == 0)
    tile::store_scalar(v, {0}, 1); // expected-error {{data race}} expected-note {{here}}
}

#ifdef ALL
// Only a launch in which at most one block has anything to do would be safe.
KERNEL beyondRemedy(Vector v, int n) {
  for (int i = 0; i < n; ++i)
    tile::store(v, {i}, tile::full<8>(bid(0))); // expected-error {{data race}} expected-note {{here}}
}
#endif
