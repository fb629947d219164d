// What may race, depending on the data, and what breaks the rules for partitions and requirements.
// RUN: %cpu %s -fplugin-arg-tile-check-only -S -o /dev/null -ferror-limit=0 \
// RUN:   -Xclang -verify

#include "Inputs/prelude.h"

// clang-format off
KERNEL placesFromMemory(Input to, Vector y) {
  const auto places = tile::load<64>(to, {bid(0)}, -1); // expected-note {{depends on this value from memory}}
  // expected-error@+1 {{cannot prove that blocks write different elements of 'y'; use an atomic update such as tile::scatter_add, or take the places from a tile::segments or a tile::unique_indices, or opt out with tile::unchecked(y)}}
  tile::scatter(y, places, ones<64>());
}
KERNEL mayRepeatInOwnRow(Input to, Matrix y) {
  const auto places = tile::load<64>(to, {0}, -1); // expected-note {{from memory}}
  tile::scatter(y[bid(0)], places, ones<64>()); // expected-error {{cannot prove that this scatter names no element of 'y' twice}}
}
KERNEL guardFromMemory(Input flags, Vector v) {
  if (tile::load_scalar(flags, {bid(0)}) != 0) // expected-note {{from memory}}
    tile::store_scalar(v, {0}, 1); // expected-error {{cannot prove}}
}
KERNEL readsAnywhere(Input from, Vector v) {
  const int i = tile::load_scalar(from, {bid(0)}); // expected-note {{from memory}}
  const auto row = tile::load<8>(v, {i}); // expected-note {{the other access is here}}
  tile::store(v, {bid(0)}, row); // expected-error {{cannot prove that no block reads the elements of 'v' that another writes here}}
}
KERNEL offsetsInAnyOrder(Input offsets, Vector v) { // expected-note {{few blocks may then have work}}
  const int begin = tile::load_scalar(offsets, {bid(0)}); // expected-note {{from memory}}
  const int end = tile::load_scalar(offsets, {bid(0) + 1});
  tile::store(v.slice(0, begin, end), {0}, ones<64>()); // expected-error {{cannot prove}}
}
// The same address gives each block another value here.
KERNEL ticket(Vector counter, Vector v) {
  const int first = tile::atomic_add(counter, {0}, -1); // expected-note {{from memory}}
  tile::store_scalar(v, {first + bid(0)}, 1); // expected-error {{cannot prove}}
}
KERNEL uncheckedSource(Input x, Vector v) {
  const int first = tile::load_scalar(tile::unchecked(x), {0}); // expected-note {{from memory}}
  tile::store_scalar(v, {long(first) + bid(0)}, 1); // expected-error {{cannot prove}}
}
// One load gives another value in each turn.
KERNEL offsetPerTurn(Input x, Vector v) {
  for (int i = 0; i < 2; ++i)
    tile::store_scalar(v, {long(tile::load_scalar(x, {i})) + bid(0)}, 1); // expected-error {{cannot prove}} expected-note {{from memory}}
}
KERNEL throughFloats(Vector v) {
  const int i = bid(0) * 2.0; // expected-note {{which the proof cannot follow}}
  tile::store(v, {i}, ones<8>()); // expected-error {{state what the sizes satisfy with tile::require}}
}

KERNEL requiresOfBlock(int n) { require(bid(0) < n); } // expected-error {{a launch cannot check this requirement}}
KERNEL requiresOfData(Input x) { require(tile::load_scalar(x, {0}) > 0); } // expected-error {{a launch cannot check}}
KERNEL requiresInOneBlock(Vector v, int n) {
  if (bid(0) == 0)
    require(n > 0); // expected-error {{a launch cannot check}}
}

KERNEL viewOfBlock(Matrix v) {
  for (auto p : tile::partition<16>(v[bid(0)])) // expected-error {{a partition's view must be the same in every block}}
    p.store(ones<16>());
}
KERNEL someBlocks(Vector v) {
  if (bid(0) == 0)
    return;
  for (auto p : tile::partition<16>(v)) // expected-error {{every block must reach a partition's loop}}
    p.store(ones<16>());
}
KERNEL roundsOfBlock(Vector v) {
  for (int i = 0; i < bid(0); ++i)
    for (auto p : tile::partition<16>(v)) // expected-error {{every block must reach}}
      p.store(ones<16>());
}
KERNEL guardFromWrittenView(Vector v) {
  if (tile::load_scalar(v, {0}) != 0)
    for (auto p : tile::partition<16>(v)) // expected-error {{every block must reach}}
      p.store(ones<16>());
}
KERNEL nested(Vector u, Vector v) {
  for (auto p : tile::partition<16>(u)) // expected-note {{the outer loop is here}}
    for (auto q : tile::partition<16>(v)) // expected-error {{partition loops cannot be nested}}
      q.store(p.load());
}
KERNEL breaks(Vector v, int n) {
  for (auto p : tile::partition<16>(v)) { // expected-error {{a partition's loop cannot be left early}}
    if (p.index(0) > n)
      break;
    p.store(ones<16>());
  }
}
KERNEL returns(Vector v) {
  for (auto p : tile::partition<16>(v)) { // expected-error {{cannot be left early}}
    p.store(ones<16>());
    return;
  }
}
KERNEL byHand(Vector v) {
  (*tile::partition<16>(v).begin()).store(ones<16>()); // expected-error {{a partition gives its pieces only to a range-based for loop}}
}

KERNEL sameSegment(tile::segments_view sequences, Vector v) {
  tile::store(sequences.slice(v, 0, bid(0) / 2), {0}, ones<64>()); // expected-error {{cannot prove}} expected-note {{from memory}}
}
KERNEL pastTheSegment(tile::segments_view sequences, Vector v) {
  tile::store_at(v, {sequences.begin(bid(0))}, ones<64>()); // expected-error {{cannot prove}} expected-note {{from memory}}
}
KERNEL noneBecomesAnIndex(tile::unique_indices_view slots, Vector v) {
  tile::store_scalar(v, {slots[bid(0)] + 1L}, 1); // expected-error {{cannot prove}} expected-note {{from memory}}
}
KERNEL readsAnotherGroup(Matrix v, tile::hand_off_view arrivals, Vector out) {
  tile::store_scalar(v, {bid(0), bid(1)}, 1); // expected-error {{cannot prove}}
  if (arrivals.is_last<1>()) // expected-note {{cannot follow}}
    tile::store_scalar(out, {bid(0)}, tile::load_scalar(v, {0, 0})); // expected-note {{the other access}}
}
KERNEL writesAfterArriving(Vector v, tile::hand_off_view arrivals, Vector out) {
  const bool last = arrivals.is_last<0>(); // expected-note {{cannot follow}}
  tile::store_scalar(v, {bid(0)}, 1); // expected-error {{cannot prove}}
  if (last)
    tile::store(out, {0}, tile::load<64>(v, {0})); // expected-note {{the other access}}
}
KERNEL someArrive(tile::hand_off_view arrivals, Vector v) {
  if (bid(0) < 4 && arrivals.is_last<0>()) // expected-error {{all blocks of a group must call is_last}}
    tile::store_scalar(v, {0}, 1);
}
KERNEL arrivesAgain(tile::hand_off_view arrivals, Vector v, int n) {
  for (int i = 0; i < n; ++i)
    if (arrivals.is_last<0>()) // expected-error {{only once, and not in a loop}}
      tile::store_scalar(v, {i}, 1);
}
// The blocks collide only after a signed overflow, so there is no example to show.
KERNEL collidesByOverflow(Vector v) {
  tile::store_scalar(v, {bid(0) * 0x40000000 * 4}, 1); // expected-error {{cannot prove}}
}
