// Orders of blocks with sizes that only a launch knows, each beside a near miss that races.
// RUN: %cpu %s -fplugin-arg-tile-check-only -S -o /dev/null -ferror-limit=0 -Xclang -verify \
// RUN:   -Xclang -verify-ignore-unexpected=note

#include "Inputs/prelude.h"

// clang-format off
template <int Spare> KERNEL groupOfAnySize(Matrix y, int m, int n, int group) {
  require(m > 0 && n > 0 && group > 0);
  const int rows = cdiv(m, 128), columns = cdiv(n, 128);
  for (int id = bid(0); id < rows * columns; id += num_blocks(0)) {
    const int per = group * columns, first = id / per * group, size = least(rows - first, group);
    tile::store(y, {first + id % size, id % per / (size + Spare)}, ones<128, 128>()); // expected-error {{data race}}
  }
}
TILE_INSTANTIATE(groupOfAnySize<0>);
TILE_INSTANTIATE(groupOfAnySize<1>);

template <int Spare> KERNEL shorterLastSection(Batch o, int heads, int blocks, int width) {
  require(width > 0 && heads > 0 && blocks > 0 && num_blocks(0) <= heads * blocks);
  const int section = bid(0) / (width * blocks), rest = bid(0) - section * width * blocks;
  const int size = section < heads / width ? width : heads % width;
  tile::store(o[section * width + rest % size], {rest / (size + Spare), 0}, ones<8, 8>()); // expected-error {{data race}}
}
TILE_INSTANTIATE(shorterLastSection<0>);
TILE_INSTANTIATE(shorterLastSection<1>);

template <int Step> KERNEL groupedOverIndices(tile::unique_indices_view sorted, Matrix c, int rows, int columns) {
  require(rows > 0 && columns > 0 && num_blocks(0) <= rows * columns);
  const int per = 8 * columns, first = bid(0) / per * 8, size = least(rows - first, 8);
  tile::scatter_rows(c, sorted.load_at<64>((first + bid(0) % size) * Step), bid(0) % per / size, ones<64, 64>()); // expected-error {{cannot prove}}
}
TILE_INSTANTIATE(groupedOverIndices<64>);
TILE_INSTANTIATE(groupedOverIndices<63>);

template <int Spare> KERNEL ownSlots(tile::unique_indices_view slots, Input counts, Matrix pool, int tokens) {
  require(tokens > 0);
  const int accepted = tile::load_scalar(counts, {bid(0)}), first = bid(0) * tokens;
  if (accepted < 1 || accepted > tokens + Spare)
    return;
  const auto state = tile::load<1, 32>(pool, {slots[first + accepted - 1], 0});
  for (int t = 0; t < tokens; ++t)
    tile::store(pool, {slots[first + t], 0}, state); // expected-error {{cannot prove}}
}
TILE_INSTANTIATE(ownSlots<0>);
TILE_INSTANTIATE(ownSlots<1>);

template <int Tiles> KERNEL countedSearch(tile::segments_view rows, Matrix y, int n) {
  int group = 0, start = 0, done = 0;
  for (int i = 0; i < n; ++i) {
    done += cdiv(rows.end(i) - rows.begin(i), 4);
    if (done <= bid(0))
      group = i + 1, start = done;
  }
  tile::store(rows.slice(y, 0, group), {(bid(0) - start) / Tiles, 0}, ones<4, 4>()); // expected-error {{cannot prove}}
}
TILE_INSTANTIATE(countedSearch<1>);
TILE_INSTANTIATE(countedSearch<2>);

template <int Shift> KERNEL countedBisection(Input starts, Batch y, int n) {
  int low = 0, high = n;
  for (int i = 0; i < 32; ++i) {
    const int middle = (low + high) / 2;
    (tile::load_scalar(starts, {middle}) <= bid(0) ? low : high) = middle;
  }
  tile::store(y[low >> Shift], {bid(0) - tile::load_scalar(starts, {low}), 0}, ones<4, 4>()); // expected-error {{cannot prove}}
}
TILE_INSTANTIATE(countedBisection<0>);
TILE_INSTANTIATE(countedBisection<1>);

// A triangular order over a transposed one: the proof goes a stage at a time.
template <int Spare> KERNEL stacked(Matrix v, int n, int m) {
  for (int i = 0; i < m; ++i) {
    const int t = bid(0) * m + i;
    if (n <= 0 || t >= n * (m + Spare))
      continue;
    int row = 0, rest = t % n * m + t / n;
    for (; rest > row; ++row)
      rest -= row + 1;
    tile::store_scalar(v, {row, rest}, 1); // expected-error {{data race}}
  }
}
TILE_INSTANTIATE(stacked<0>);
TILE_INSTANTIATE(stacked<1>);

// The last stage needs the chunk's end, of which the elements say nothing.
template <int Spare> KERNEL snakeOverChunks(Matrix v, int n, int m) {
  const int e = v.extent(0);
  for (int i = bid(0) * n; i < least((bid(0) + 1) * n + Spare, e); i += 2) {
    const int t = i / m * m + m - 1 - i % m, row = t / m, column = t % m;
    tile::store_scalar(v, {row, row % 2 == 1 ? m - 1 - column : column}, 1); // expected-error {{data race}}
  }
}
TILE_INSTANTIATE(snakeOverChunks<0>);
TILE_INSTANTIATE(snakeOverChunks<1>);

// Each copy of the body has terms of its own.
template <int Step> KERNEL groupedTwice(Matrix v, int n, int m) {
  require(n > 0);
  const auto put = [&](int t) {
    if (t < 0 || t >= n * m)
      return;
    const int first = t / (2 * m) * 2, size = least(n - first, 2);
    tile::store_scalar(v, {first + t % size, t % (2 * m) / size}, 1); // expected-error {{data race}}
  };
  put(bid(0) * Step);
  put(bid(0) * Step + 1);
}
TILE_INSTANTIATE(::groupedTwice<2>);
TILE_INSTANTIATE(groupedTwice<1>);

// Only the loop's exit test says that the column is at most the row.
template <int Far> KERNEL aboveTheDiagonal(Matrix v, Vector sink) {
  int row = 0, rest = bid(0);
  for (; rest > row; ++row)
    rest -= row + 1;
  tile::store_scalar(v, {row, rest}, 1); // expected-error {{data race}}
  tile::atomic_add(sink, {0}, tile::load_scalar(v, {bid(0), num_blocks(0) * Far}));
}
TILE_INSTANTIATE(aboveTheDiagonal<0>);
TILE_INSTANTIATE(aboveTheDiagonal<1>);

// An index keeps the sign of the number that scrambles it, so the two signs never meet.
template <int Sign> KERNEL reversedInThrees(Vector v, int n) {
  const int t = (bid(0) ^ n) - Sign * 3;
  tile::store_scalar(v, {t / 3 * 3 + 2 - t % 3}, 1); // expected-error {{data race}}
}
TILE_INSTANTIATE(reversedInThrees<0>);
TILE_INSTANTIATE(reversedInThrees<1>);

// Low bits that depend on the block in a way that nothing can follow.
template <int Mask> KERNEL halvedWithLowBits(Vector v, int m) {
  const int t = (bid(0) + bid(1) * num_blocks(0)) * 4 + (bid(0) * m / 3 & Mask);
  tile::store_scalar(v, {t / 2}, 1); // expected-error {{data race}}
}
TILE_INSTANTIATE(halvedWithLowBits<3>);
TILE_INSTANTIATE(halvedWithLowBits<7>);

// What follows a division by zero is no evidence.
KERNEL afterDividingByZero(Vector v, int n) {
  require(n > 1);
  for (int i = 0; i < n; ++i)
    tile::store_scalar(v, {1 / i + bid(0) / 2}, 1); // expected-error {{cannot prove}}
}
KERNEL afterDividingElsewhere(Vector v, Vector sink, int n) {
  tile::atomic_add(sink, {0}, 7 / n);
  tile::store_scalar(v, {bid(0) * int64_t(n)}, 1); // expected-error {{cannot prove}}
}
KERNEL afterDividingByItself(Vector v, int n) {
  tile::store_scalar(v, {bid(0) * int64_t(n) + n % n}, 1);
}

template <int Next> KERNEL ofOneParity(Vector v, Vector sink, int n) {
  const int i = (bid(0) * 2 + 1) ^ n;
  tile::store_scalar(v, {i}, 1); // expected-error {{data race}}
  tile::atomic_add(sink, {0}, tile::load_scalar(v, {i + Next}));
}
TILE_INSTANTIATE(ofOneParity<1>);
TILE_INSTANTIATE(ofOneParity<2>);

KERNEL throughATable(Vector v, bool flag) {
  const int places[] = {bid(0), bid(0) + 5, 0};
  tile::store_scalar(v, {places[flag]}, 1);
}
KERNEL throughTheWrongEntry(Vector v, bool flag) {
  const int places[] = {bid(0), bid(0) + 5, 0};
  tile::store_scalar(v, {places[1 + flag]}, 1); // expected-error {{data race}}
}
