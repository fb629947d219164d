// Values that blocks take from a counter, each beside a near miss that races.
// RUN: %cpu %s -fplugin-arg-tile-check-only -S -o /dev/null -ferror-limit=0 -Xclang -verify \
// RUN:   -Xclang -verify-ignore-unexpected=note -mllvm -tile-check-algebra

#include "Inputs/prelude.h"

/// Makes the grid's first axis count, so that a failed proof is an error here and not at a launch.
[[tile::function]] void readsItsIndex(Vector sink) { tile::atomic_add(sink, {bid(0)}, 0); }
#define QUEUE(name) KERNEL name(Vector counter, Vector sink, Vector v, int n, Input x)
#define BEGIN (require(counter.extent(0) >= 2), readsItsIndex(sink))

// clang-format off
QUEUE(tiles) {
  BEGIN;
  for (int t; (t = tile::atomic_add(counter, {0}, 1)) < n;)
    tile::store(v, {t}, ones<64>());
}
QUEUE(firstByIndex) {
  BEGIN;
  for (int t = tile::atomic_add(counter, {0}, 1); t < n; t = tile::atomic_add(counter, {0}, 1))
    tile::store(v, {t}, tile::load<64>(v, {t}) + 1);
}
QUEUE(alsoReset) {
  BEGIN;
  const int t = tile::atomic_add(counter, {0}, 1);
  tile::store(v, {t}, ones<64>()); // expected-error {{write it in no other way}}
  if (t == n)
    tile::atomic_xchg(counter, {0}, 0);
}
QUEUE(alsoLowered) {
  BEGIN;
  tile::store(v, {tile::atomic_add(counter, {0}, 1)}, ones<64>()); // expected-error {{cannot prove}}
  tile::atomic_add(counter, {0}, -1);
}
QUEUE(addsZero) {
  BEGIN;
  tile::store(v, {tile::atomic_add(counter, {0}, 0)}, ones<64>()); // expected-error {{cannot prove}}
}
QUEUE(wrapsAtOnce) {
  BEGIN;
  tile::store(v, {tile::atomic_add(counter, {0}, 1 << 30)}, ones<64>()); // expected-error {{cannot prove}}
}
template <unsigned Factor> QUEUE(wrapsTwice) {
  BEGIN;
  const int amount = least(n < 0 ? 0 : n, 4), first = tile::atomic_add(counter, {0}, amount);
  for (int i = 0; i < amount; ++i)
    tile::store(v, {int(Factor * (first + i)) * 4 + (tile::load_scalar(x, {bid(0)}) & 3)}, ones<3>()); // expected-error {{cannot prove}}
}
TILE_INSTANTIATE(wrapsTwice<3>);
TILE_INSTANTIATE(wrapsTwice<1 << 29>);
template <int Rows> QUEUE(aSliceEach) {
  BEGIN;
  const int t = tile::atomic_add(counter, {0}, 1);
  tile::store(v.slice(0, t * 4, t * 4 + Rows), {0}, ones<8>()); // expected-error {{cannot prove}}
}
TILE_INSTANTIATE(aSliceEach<4>);
TILE_INSTANTIATE(aSliceEach<5>);
QUEUE(twoCounters) {
  BEGIN;
  tile::store(v, {tile::atomic_add(counter, {bid(0) % 2}, 1)}, ones<64>()); // expected-error {{cannot prove}}
}
QUEUE(aRowEach) {
  BEGIN;
  tile::store(v, {2L * tile::atomic_add(counter, {bid(0) % 2}, 1) + bid(0) % 2}, ones<64>());
}
// An addition outside its view gives zero, in every block.
QUEUE(noSuchCounter) {
  BEGIN;
  tile::store(v, {tile::atomic_add(counter, {2}, 1)}, ones<64>()); // expected-error {{cannot prove}}
}
QUEUE(masked) {
  BEGIN;
  const bool wanted = tile::load_scalar(x, {bid(0)}) > 0;
  tile::store(v, {tile::atomic_add(counter, {0}, 1, wanted)}, ones<64>(), wanted);
}
QUEUE(maskedOnlyAtTheCounter) {
  BEGIN;
  const bool wanted = tile::load_scalar(x, {bid(0)}) > 0;
  tile::store(v, {tile::atomic_add(counter, {0}, 1, wanted)}, ones<64>()); // expected-error {{cannot prove}}
}
QUEUE(inOneBlocksScope) {
  BEGIN;
  const int t = tile::atomic_add<tile::memory_order::relaxed, tile::memory_scope::block>(counter, {bid(0)}, 1);
  tile::store(v, {t}, ones<64>()); // expected-error {{cannot prove}}
}

QUEUE(chunks) {
  BEGIN;
  const int64_t first = tile::atomic_add(counter, {0}, 4);
  for (int i = 0; i < 4; ++i)
    tile::store(v, {first + i}, ones<64>());
}
QUEUE(pastTheChunk) {
  BEGIN;
  const int64_t first = tile::atomic_add(counter, {0}, 4);
  for (int i = 0; i < 5; ++i)
    tile::store(v, {first + i}, ones<64>()); // expected-error {{cannot prove}}
}
QUEUE(appends) {
  BEGIN;
  const auto t = tile::load<256>(x, {bid(0)}, 0);
  const auto wanted = tile::cast<int>(t > 0);
  const int first = tile::atomic_add(counter, {0}, tile::sum(wanted));
  tile::scatter(v, first + tile::cumsum<0>(wanted) - 1, t, t > 0);
}
QUEUE(appendsMoreThanItCounts) {
  BEGIN;
  const auto t = tile::load<256>(x, {bid(0)}, 0);
  const int first = tile::atomic_add(counter, {0}, tile::sum(tile::cast<int>(t > 1)));
  tile::scatter(v, first + tile::cumsum<0>(tile::cast<int>(t > 0)) - 1, t, t > 0); // expected-error {{cannot prove}}
}
QUEUE(amountFromMemory) {
  BEGIN;
  const int amount = tile::load_scalar(x, {bid(0)});
  const int64_t first = tile::atomic_add(counter, {0}, amount);
  tile::store(v.slice(0, first, first + amount), {0}, ones<64>()); // expected-error {{cannot prove}}
}

// The last step of a counting sort.
KERNEL routesToRows(Input experts, Vector counts, Matrix v) {
  const auto expert = tile::load<256>(experts, {bid(0)}, -1);
  require(counts.extent(0) >= v.extent(0));
  tile::scatter(v, expert, tile::scatter_add(counts, expert, ones<256>()), ones<256>());
}
KERNEL routesToSegments(Input experts, tile::segments_view groups, Vector counts, Vector v) {
  const auto expert = tile::load<256>(experts, {bid(0)}, -1);
  require(counts.extent(0) >= groups.count());
  const auto rank = tile::scatter_add(counts, expert, ones<256>());
  const auto begin = groups.begin(expert);
  tile::scatter(v, begin + rank, ones<256>(), rank >= 0 && rank < groups.end(expert) - begin);
}
KERNEL overfillsASegment(Input experts, tile::segments_view groups, Vector counts, Vector v) {
  const auto expert = tile::load<256>(experts, {bid(0)}, -1);
  require(counts.extent(0) >= groups.count());
  const auto rank = tile::scatter_add(counts, expert, ones<256>());
  tile::scatter(v, groups.begin(expert) + rank, ones<256>(), rank >= 0); // expected-error {{cannot prove}}
}

// Tickets of one launch lie close together, wherever the counter starts.
QUEUE(scaled) {
  BEGIN;
  tile::store_at(v, {tile::atomic_add(counter, {0}, 1) * 64}, ones<64>());
}
QUEUE(scaledRightRound) {
  BEGIN;
  tile::store_at(v, {tile::atomic_add(counter, {0}, 1) * (1 << 30)}, ones<64>()); // expected-error {{cannot prove}}
}

// A range that passes the largest `int` stays clear of the others.
template <int Spare> QUEUE(chunksWithoutEnd) {
  BEGIN;
  for (int first; (first = tile::atomic_add(counter, {0}, 4)) != n;)
    for (int i = 0; i < 4 + Spare; ++i)
      tile::store(v, {(first + i) ^ INT32_MIN}, ones<64>()); // expected-error {{cannot prove}}
}
TILE_INSTANTIATE(chunksWithoutEnd<0>);
TILE_INSTANTIATE(chunksWithoutEnd<1>);

// Branches keep the ticket below a size, so a launch can check the product.
template <int Least> QUEUE(timesASize) {
  BEGIN;
  require(n >= Least);
  for (int t; (t = tile::atomic_add(counter, {0}, 1)) >= 0 && t < x.extent(0);)
    tile::store_at(v, {t * n}, ones<64>()); // expected-error {{cannot prove}}
}
TILE_INSTANTIATE(timesASize<64>);
TILE_INSTANTIATE(timesASize<63>);
QUEUE(timesASizeOutsideTheBranch) {
  BEGIN;
  require(n >= 64);
  const int t = tile::atomic_add(counter, {0}, 1);
  int at = t * n;
  if (t >= 0 && t < 100)
    at = t * n + 1;
  tile::store_at(v, {at}, ones<32>()); // expected-error {{cannot prove}}
}
template <int Spare> QUEUE(amountByBlock) {
  BEGIN;
  const int first = tile::atomic_add(counter, {0}, bid(0));
  for (int i = 0; i < bid(0) + Spare; ++i)
    tile::store(v, {first + i}, ones<64>()); // expected-error {{cannot prove}}
}
TILE_INSTANTIATE(amountByBlock<0>);
TILE_INSTANTIATE(amountByBlock<1>);
