// Each of these races, and the error must show where.
// RUN: %cpu %s -fplugin-arg-tile-check-only -S -o /dev/null -ferror-limit=0 \
// RUN:   -Xclang -verify -Xclang -verify-ignore-unexpected=note

#include "Inputs/prelude.h"

// clang-format off
KERNEL sameElement(Vector out) {
  // expected-error@+2 {{data race: block 0 writes out[0] and block 1 writes it too, with a grid of 2, 'out' of 2}}
  // expected-note@+1 {{block 1 writes out[0] here}}
  tile::store_scalar(out, {0}, bid(0));
}
KERNEL neighbour(Vector v) {
  const auto next = tile::load<8>(v, {bid(0) + 1}); // expected-note {{block 0 reads v[8] here}}
  tile::store(v, {bid(0)}, next); // expected-error {{data race: block 1 writes v[8] and block 0 reads it}}
}
KERNEL ignoredAxis(tile::view<const int, 2> x, Matrix v) {
  tile::store(v, {bid(0), 0}, tile::load<4, 4>(x, {bid(0), bid(1)})); // expected-error {{block (0, 0) writes v[0, 0] and block (0, 1) writes it too}}
}
KERNEL overlappingTiles(Vector v) {
  tile::store_at(v, {bid(0) * 63}, ones<64>()); // expected-error {{block 0 writes v[63] and block 1}}
}
KERNEL pitchMayBeSmall(Vector v, int pitch) {
  tile::store_at(v, {bid(0) * pitch}, ones<64>()); // expected-error {{pitch = 2}}
}
KERNEL plainAndAtomic(Vector v) {
  if (bid(0) == 0)
    tile::store(v, {0}, ones<8>()); // expected-note {{block 0 writes v[0] here}}
  tile::atomic_add(v, {0}, ones<8>()); // expected-error {{block 1 atomically updates v[0] and block 0 writes it}}
}
KERNEL loadAndAtomic(Vector v, Vector seen) {
  tile::atomic_add(v, {0}, ones<8>()); // expected-error {{data race}}
  tile::store(seen, {bid(0)}, tile::load<8>(v, {0}));
}
KERNEL raggedOrder(Matrix v) {
  const int rows = cdiv(v.extent(0), 16), columns = cdiv(v.extent(1), 16);
  require(num_blocks(0) <= rows * columns);
  const int b = bid(0), inGroup = b % (4 * rows);
  int i = inGroup / 4, j = b / (4 * rows) * 4 + inGroup % 4;
  if (j >= columns)
    i = b / columns, j = b % columns;
  tile::store(v, {i, j}, ones<16, 16>()); // expected-error {{data race}}
}
KERNEL wrongStride(Vector v) {
  for (int i = bid(0); i < v.extent(0); i += 132)
    tile::store_scalar(v, {i}, 1); // expected-error {{data race}}
}
KERNEL oneTurnTooMany(Vector v, int n) {
  for (int i = 0; i <= n; ++i)
    tile::store(v, {bid(0) * n + i}, ones<8>()); // expected-error {{data race}}
}
KERNEL clampedIndex(Vector v) {
  tile::store(v, {least(bid(0), cdiv(v.extent(0), 8) - 1)}, ones<8>()); // expected-error {{data race}}
}
KERNEL roundsTowardsZero(Vector v) {
  if (bid(0) % 2 == 0)
    tile::store(v, {(bid(0) - 1) / 2}, ones<8>()); // expected-error {{block 0 writes v[0] and block 2}}
}
KERNEL onlyWhenLarge(Vector v) {
  tile::store(v, {bid(0) == 5000 ? 17 : bid(0)}, ones<8>()); // expected-error {{block 5000}}
}
KERNEL narrowed(Vector v) {
  tile::store(v, {uint8_t(bid(0))}, ones<8>()); // expected-error {{data race}}
}
KERNEL wraps(Vector v) {
  tile::store_scalar(v, {unsigned(bid(0)) << 31}, 1); // expected-error {{block 0 writes v[0] and block 2}}
}
KERNEL underRequirements(Matrix x, Vector v, int n) {
  require(x.extent(1) == 80 && v.extent(0) == x.extent(0) && n > 1000);
  tile::store_scalar(v, {bid(0) / n}, 1); // expected-error {{ x 80}}
}
KERNEL afterBranchOnData(Input x, Vector v, Vector u) {
  if (tile::load_scalar(x, {bid(0)}) > 0)
    tile::store_scalar(u, {bid(0)}, 1);
  tile::store_scalar(v, {0}, 1); // expected-error {{data race}}
}
KERNEL slicesOverlap(Vector v) {
  tile::store(v.slice(0, bid(0) * 8, bid(0) * 8 + 9), {0}, ones<16>()); // expected-error {{v[8]}}
}

KERNEL twoTileShapes(Matrix v) {
  for (auto p : tile::partition<16, 16>(v))
    p.store(ones<16, 16>()); // expected-note {{any block may get any piece}}
  for (auto p : tile::partition<16, 32>(v))
    p.store(ones<16, 32>()); // expected-error {{data race}}
}
KERNEL pieceAndNeighbour(Vector v) {
  for (auto p : tile::partition<16>(v))
    p.store(tile::load<16>(v, {p.index(0) + 1})); // expected-error {{data race}}
}
KERNEL pieceAndBlock(Vector v) {
  tile::store(v, {bid(0)}, ones<16>());
  for (auto p : tile::partition<16>(v))
    p.store(ones<16>() + 1); // expected-error {{data race}}
}
KERNEL partOfTheIndex(Matrix x, Vector v) {
  for (auto p : tile::partition<16, 16>(x))
    tile::store(v, {p.index(0)}, ones<16>()); // expected-error {{data race}}
}
KERNEL outsideThePartition(Vector v, Vector done) {
  for (auto p : tile::partition<16>(v))
    p.store(ones<16>());
  tile::store_scalar(done, {0}, 1); // expected-error {{data race}}
}

KERNEL scatterRepeats(Vector v) {
  tile::scatter(v, bid(0) * 8 + tile::arange<8>() / 2, ones<8>()); // expected-error {{data race: in block 0 this scatter writes v[0] twice}}
}
KERNEL scatterBroadcasts(Matrix v) {
  tile::scatter(v, bid(0), 0, ones<8>()); // expected-error {{writes v[0, 0] twice}}
}
KERNEL scattersMeet(Vector v) {
  tile::scatter(v, tile::arange<8>() * 2 + bid(0), ones<8>()); // expected-error {{data race}}
}
