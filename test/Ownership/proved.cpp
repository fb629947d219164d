// Kernels without a race, on which the compiler must be silent.
// RUN: %cpu %s -fplugin-arg-tile-check-only -S -o /dev/null -Xclang -verify
// expected-no-diagnostics

#include "Inputs/prelude.h"

// Affine indices and element offsets

KERNEL nothingRead(Vector v) { tile::store(v, {0}, ones<8>()); }
KERNEL threeAxes(Batch v) { tile::store(v, {bid(2), bid(1), bid(0)}, ones<1, 4, 4>()); }
KERNEL backwards(Vector v) { tile::store(v, {num_blocks(0) - 1 - bid(0)}, ones<8>()); }
KERNEL gaps(Vector v, int first) { tile::store_at(v, {first + bid(0) * 100}, ones<96>()); }
KERNEL linearised(Vector v) {
  tile::store(v, {(bid(2) * num_blocks(1) + bid(1)) * num_blocks(0) + bid(0)}, ones<8>());
}
KERNEL pitchFromArgument(Vector v, int pitch) {
  require(pitch >= 64);
  tile::store_at(v, {bid(0) * pitch}, ones<64>());
}
KERNEL haloOfInput(Input x, Vector v) {
  tile::store(v, {bid(0)},
              tile::load_at<64>(x, {bid(0) * 64 - 1}) + tile::load_at<64>(x, {bid(0) * 64 + 1}));
}
KERNEL severalOutputs(Vector u, Vector v) {
  tile::store(u, {bid(0)}, ones<8>());
  tile::store(v, {2 * bid(0)}, ones<4>());
  tile::store(v, {2 * bid(0) + 1}, ones<4>());
}

// Quotients and remainders

KERNEL rowMajor(Matrix v, int n) { tile::store(v, {bid(0) / n, bid(0) % n}, ones<4, 4>()); }
KERNEL rowMajorByHand(Matrix v) {
  const long n = cdiv(v.extent(1), 16), row = bid(0) / n;
  tile::store(v, {row, bid(0) - row * n}, ones<16, 16>());
}
KERNEL threeDigits(Batch v, int m, int n) {
  require(m > 0 && n > 0);
  tile::store(v, {bid(0) / (m * n), bid(0) / n % m, bid(0) % n}, ones<1, 4, 4>());
}
KERNEL unsignedDigits(Matrix v, unsigned n) {
  const unsigned b = bid(0);
  tile::store(v, {b / n, b % n}, ones<4, 4>());
}
KERNEL shiftsAndMasks(Matrix v, int shift) {
  tile::store(v, {bid(0) >> 3, bid(0) & 7}, ones<4, 4>());
}
KERNEL rotated(Vector v, int by) {
  require(by >= 0);
  tile::store(v, {(bid(0) + by) % num_blocks(0)}, ones<8>());
}
KERNEL transposedOrder(Vector v, int m, int n) {
  require(m > 0 && n > 0 && num_blocks(0) == m * n);
  tile::store(v, {bid(0) % n * m + bid(0) / n}, ones<8>());
}
KERNEL swizzled(Matrix v) { tile::store(v, {bid(1), bid(0) ^ (bid(1) & 7)}, ones<4, 4>()); }

// Orders

template <bool WholeRemainder> KERNEL grouped(Matrix v, int group) {
  const int rows = cdiv(v.extent(0), 16), columns = cdiv(v.extent(1), 16);
  require(group > 0 && num_blocks(0) <= rows * columns);
  const int b = bid(0), first = b / (group * columns) * group, rest = b % (group * columns);
  const int height = least(rows - first, group);
  const int i = first + (WholeRemainder ? b : rest) % height, j = rest / height;
  tile::store(v, {i, j}, tile::load<16, 16>(v, {i, j}) + 1);
}
template void grouped<false>(Matrix, int);
template void grouped<true>(Matrix, int);

KERNEL snake(Matrix v) {
  const int columns = cdiv(v.extent(1), 16), i = bid(0) / columns, j = bid(0) % columns;
  tile::store(v, {i, i % 2 == 0 ? j : columns - 1 - j}, ones<16, 16>());
}
KERNEL triangleByRoot(Matrix v) {
  const int i = (__builtin_sqrtf(8.0f * bid(0) + 1) - 1) / 2;
  tile::store(v, {i, bid(0) - i * (i + 1) / 2}, ones<16, 16>());
}
KERNEL triangleBySearch(Matrix v) {
  int i = 0;
  while ((i + 1) * (i + 2) / 2 <= bid(0))
    ++i;
  tile::store(v, {i, bid(0) - i * (i + 1) / 2}, ones<16, 16>());
}
KERNEL triangleBySubtraction(Matrix v) {
  int i = 0, j = bid(0);
  for (; j > i; ++i)
    j -= i + 1;
  tile::store(v, {i, j}, ones<16, 16>());
}
KERNEL symmetric(Matrix v) {
  if (bid(1) > bid(0))
    return;
  tile::store(v, {bid(0), bid(1)}, ones<16, 16>());
  tile::store(v, {bid(1), bid(0)}, ones<16, 16>());
}
KERNEL packedTriangle(Vector v) {
  if (bid(1) <= bid(0))
    tile::store(v, {bid(0) * (bid(0) + 1) / 2 + bid(1)}, ones<16>());
}

// Loops

KERNEL gridStride(Vector v) {
  for (int i = bid(0); i < cdiv(v.extent(0), 64); i += num_blocks(0))
    tile::store(v, {i}, tile::load<64>(v, {i}) * 2);
}
KERNEL gridStrideInElements(Vector v) {
  for (size_t i = size_t(bid(0)) * 64; i < size_t(v.extent(0)); i += size_t(num_blocks(0)) * 64)
    tile::store_at(v, {i}, ones<64>());
}
KERNEL gridStrideInRows(Matrix v) {
  const int rows = cdiv(v.extent(0), 16), columns = cdiv(v.extent(1), 16);
  for (int t = bid(0); t < rows * columns; t += num_blocks(0))
    tile::store(v, {t / columns, t % columns}, ones<16, 16>());
}
KERNEL gridStrideGrouped(Matrix v) {
  const int rows = cdiv(v.extent(0), 16), columns = cdiv(v.extent(1), 16);
  for (int t = bid(0); t < rows * columns; t += num_blocks(0)) {
    const int first = t / (8 * columns) * 8, height = least(rows - first, 8);
    tile::store(v, {first + t % height, t % (8 * columns) / height}, ones<16, 16>());
  }
}
KERNEL chunks(Vector v) {
  const int tiles = cdiv(v.extent(0), 64), each = cdiv(tiles, num_blocks(0));
  for (int i = bid(0) * each; i < least((bid(0) + 1) * each, tiles); ++i)
    tile::store(v, {i}, ones<64>());
}
KERNEL evenShares(Vector v, long n) {
  for (long i = bid(0) * n / num_blocks(0); i < (bid(0) + 1) * n / num_blocks(0); ++i)
    tile::store(v, {i}, ones<64>());
}
KERNEL nestedLoops(Vector v, int m, int n) {
  for (int i = 0; i < m; ++i)
    for (int j = n - 1; j >= 0; --j)
      tile::store(v, {(bid(0) * m + i) * n + j}, ones<8>());
}
KERNEL secondCounter(Vector v, int n) {
  int at = bid(0) * n * 8;
  for (int i = 0; i * 2 < n * 2; ++i, at += 8)
    tile::store_at(v, {at}, ones<8>());
}
KERNEL untilEqual(Vector v) {
  for (int i = 0; i != 4; ++i)
    tile::store(v, {bid(0) * 4 + i}, ones<8>());
}
KERNEL testLast(Vector v) {
  int i = 0;
  do
    tile::store(v, {bid(0) * 4 + i}, ones<8>());
  while (++i < 4);
}
KERNEL breaksAndContinues(Input x, Vector v) {
  for (int i = bid(0); i < v.extent(0); i += num_blocks(0)) {
    const int next = tile::load_scalar(x, {i});
    if (next < 0)
      break;
    if (next == 0)
      continue;
    tile::store_scalar(v, {i}, next);
  }
}
KERNEL pitchFromLoop(Vector v, int n) {
  int pitch = 1;
  while (pitch < n)
    pitch *= 2;
  for (int i = 0; i < pitch; ++i)
    tile::store_scalar(v, {long(bid(0)) * pitch + i}, 1);
}

// Guards, helpers and lambdas

KERNEL firstBlock(Vector v) {
  if (bid(0) == 0)
    tile::store_scalar(v, {0}, bid(0));
}
KERNEL lastOfEachRow(Vector v) {
  if (bid(1) == num_blocks(1) - 1)
    tile::store(v, {bid(0)}, ones<8>());
}
KERNEL bySwitch(Vector v) {
  switch (bid(0)) {
  case 0:
    tile::store(v, {1}, ones<8>());
    break;
  case 1:
    tile::store(v, {0}, ones<8>() + 1);
    break;
  default:
    tile::store(v, {bid(0)}, ones<8>() + 2);
  }
}
KERNEL byLambda(Matrix v) {
  const auto put = [&](int column) { tile::store(v, {bid(0), column}, ones<4, 4>()); };
  put(0);
  put(bid(0));
}
KERNEL byFlag(Vector v, bool reversed, float scale) {
  require(scale > 0);
  tile::store(v, {reversed ? num_blocks(0) - 1 - bid(0) : bid(0)}, ones<8>());
}

// Sub-views and slices

KERNEL rowsOfBatch(Batch v) { tile::store(v[bid(1)], {bid(0), 0}, ones<16, 16>()); }
KERNEL ownSlice(Vector v, int n) {
  const Vector mine = v.slice(0, bid(0) * n, (bid(0) + 1) * n);
  for (int i = 0; i < cdiv(n, 64); ++i)
    tile::store(mine, {i}, ones<64>());
}
KERNEL anywhereInOwnRow(Input at, Matrix v) {
  tile::store_at(v[bid(0)], {tile::load_scalar(at, {bid(0)})}, ones<8>());
}
KERNEL readsTheOtherHalf(Vector v, int half) {
  const Vector low = v.slice(0, 0, half), high = v.slice(0, half, v.extent(0));
  tile::store(low, {bid(0)}, tile::load<64>(high, {num_blocks(0) - bid(0)}));
}
KERNEL offsetFromMemory(Input first, Vector v) {
  tile::store_at(v, {tile::load_scalar(first, {0}) + bid(0) * 8L}, ones<8>());
}

// Partitions

KERNEL inPlace(Matrix v) {
  for (auto p : tile::partition<16, 16>(v))
    p.store(p.load() + 1);
}
KERNEL indexFromPartition(Matrix v, Vector sums) {
  for (auto p : tile::partition<16, 16>(v))
    if (p.index(1) == 0)
      tile::store(sums, {p.index(0)}, ones<16>());
}
KERNEL twoPasses(Matrix v) {
  for (auto p : tile::partition<16, 16>(v))
    p.store(ones<16, 16>());
  for (auto p : tile::partition<16, 16>(v))
    p.store(p.load() + 1);
}
KERNEL equalCounts(Vector u, Vector v) {
  require(u.extent(0) == v.extent(0));
  for (auto p : tile::partition<16>(u))
    tile::store(v, {p.index(0)}, ones<16>());
  for (auto p : tile::partition<16>(v))
    p.store(p.load() + 1);
}
KERNEL partitionInLoop(Batch v, Input count) {
  for (int i = 0; i < tile::load_scalar(count, {0}); ++i)
    for (auto p : tile::partition<16, 16>(v[i])) {
      if (p.index(0) < p.index(1))
        continue;
      p.store(ones<16, 16>());
    }
}

// Scatters and atomics

KERNEL strided(Vector v) {
  tile::scatter(v, tile::arange<64>() * num_blocks(0) + bid(0), ones<64>());
}
KERNEL reversed(Vector v) {
  tile::scatter(v, int(v.extent(0)) - 1 - (bid(0) * 64 + tile::arange<64>()), ones<64>());
}
KERNEL transposed(Matrix v) {
  const auto i = tile::reshape<8, 1>(tile::arange<8>() + bid(0) * 8);
  const auto j = tile::reshape<1, 8>(tile::arange<8>() + bid(1) * 8);
  tile::scatter(v, j, i, ones<8, 8>());
}
KERNEL flattened(Vector v, int n) {
  const auto i = tile::reshape<8, 1>(tile::arange<8>() + bid(0) * 8);
  const auto j = tile::reshape<1, 8>(tile::arange<8>() + bid(1) * 8);
  tile::scatter(v, tile::where(j < n, i * n + j, -1), ones<8, 8>());
}
KERNEL unflattened(Matrix v, int n) {
  const auto i = tile::arange<64>() + bid(0) * 64;
  tile::scatter(v, i / n, i % n, ones<64>());
}
KERNEL movingIndices(Vector v) {
  auto at = tile::arange<64>() + bid(0) * 256;
  for (int i = 0; i < 4; ++i, at = at + 64)
    tile::scatter(v, at, ones<64>());
}
KERNEL oneHot(Input labels, Matrix v) {
  tile::scatter(v, tile::arange<64>() + bid(0) * 64, tile::load<64>(labels, {bid(0)}, -1),
                ones<64>());
}
KERNEL atomicsMeet(Input bins, Vector v) {
  tile::scatter_add(v, tile::load<64>(bins, {bid(0)}, -1), ones<64>());
  tile::atomic_add(v, {0}, ones<8>());
}
KERNEL atomicsApart(Vector v) {
  tile::atomic_add(v, {0}, ones<8>());
  tile::store(v, {bid(0) + 1}, ones<8>());
}
KERNEL optedOut(Input to, Vector v) {
  tile::scatter(tile::unchecked(v), tile::load<64>(to, {bid(0)}, -1), ones<64>());
}

// Wrapping that does no harm

KERNEL belowZero(Vector v) { tile::store(v, {unsigned(bid(0)) - 1}, ones<8>()); }
KERNEL lowByte(Matrix v) { tile::store(v, {bid(0) / 256, uint8_t(bid(0))}, ones<1, 1>()); }
KERNEL hashed(Vector v) { tile::store(v, {unsigned(bid(0)) * 2654435761U}, ones<1>()); }
KERNEL hashedInOwnRow(Matrix v) {
  tile::store(v, {bid(0), unsigned(bid(0)) * 2654435761U >> 24}, ones<1, 1>());
}

// Destinations from data, and the hand-off

KERNEL packedSequences(tile::segments_view sequences, Matrix v) {
  tile::store(sequences.slice(v, 0, bid(1)), {bid(0), 0}, ones<64, 16>());
}
KERNEL segmentByElement(tile::segments_view sequences, Vector v) {
  for (long i = sequences.begin(bid(0)); i < sequences.end(bid(0)); ++i)
    tile::store_scalar(v, {i}, tile::load_scalar(v, {i}) + 1);
}
KERNEL groupedProducts(tile::segments_view groups, Matrix v) {
  for (int g = 0; g < groups.count(); ++g)
    for (auto p : tile::partition<16, 16>(groups.slice(v, 0, g)))
      p.store(p.load() + 1);
}
KERNEL pagedCache(tile::unique_indices_view slots, Batch pages) {
  const int slot = slots[bid(0)];
  tile::store(pages[slot / 16], {slot % 16, 0}, ones<1, 64>());
}
KERNEL routedRows(tile::segments_view experts, tile::unique_indices_view tokens, Matrix v) {
  const auto mine = tokens.slice(experts.begin(bid(1)), experts.end(bid(1)));
  tile::scatter(v, tile::reshape<16, 1>(mine.load<16>(bid(0))),
                tile::reshape<1, 8>(tile::arange<8>()), ones<16, 8>());
}
KERNEL splitK(Batch partial, tile::hand_off_view arrivals, Matrix v) {
  if (bid(0) >= v.extent(0))
    return;
  tile::store(partial[bid(2)], {bid(0), bid(1)}, ones<16, 16>());
  if (!arrivals.is_last<2>())
    return;
  auto total = tile::zeros<int, 16, 16>();
  for (int i = 0; i < num_blocks(2); ++i)
    total += tile::load<16, 16>(partial[i], {bid(0), bid(1)});
  tile::store(v, {bid(0), bid(1)}, total);
}
KERNEL sumOfAll(Vector v, tile::hand_off_view arrivals, Vector total) {
  tile::atomic_add(total, {0}, bid(0));
  if (arrivals.is_last<0>())
    tile::store_scalar(v, {0}, tile::load_scalar(total, {0}));
}
