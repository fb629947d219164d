// Segments, unique indices and the hand-off, with good data and with bad.
#include "expect.h"

#include <tile/tile.h>

#include <algorithm>
#include <numeric>

using Ints = tile::tensor<int, 1>;
using Values = std::vector<int>;

[[tile::kernel]] void label(tile::segments_view sequences, tile::view<int, 1> out) {
  const auto mine = sequences.slice(out, 0, tile::bid(1));
  tile::store(mine, {tile::bid(0)}, tile::full<64>(tile::bid(1) + 1));
}

[[tile::kernel]] void place(tile::unique_indices_view slots, tile::view<int, 1> cache) {
  const int i = tile::bid(0);
  tile::scatter(cache, slots.load<2>(i), tile::arange<2>() + (2 * i + 1));
}

[[tile::kernel]] void splitSums(tile::view<const int, 2> x, tile::view<int, 2> partial,
                                tile::hand_off_view arrivals, tile::view<int, 1> sums) {
  const int part = tile::bid(0), split = tile::bid(1);
  tile::store(partial[split], {part}, tile::load<128>(x[split], {part}) * 2);
  if (!arrivals.is_last<1>())
    return;
  auto total = tile::zeros<int, 128>();
  for (int i = 0; i < tile::num_blocks(1); ++i)
    total += tile::load<128>(partial[i], {part});
  tile::store(sums, {part}, total);
}

static Values labels(const tile::segments &sequences) {
  Ints out({256});
  expectAccepted(tile::launch(label, {.grid = {3, 3}}, sequences, out));
  return out.to_host();
}

static void segments() {
  tile::segments sequences(2);
  EXPECT(labels(sequences) == Values(256));

  const tile::tensor<long, 1> good({3}, {0, 70, 200});
  expectAccepted(sequences.assign(good));
  expectAccepted(sequences.check());
  Values want(256);
  std::fill_n(want.begin(), 200, 2);
  std::fill_n(want.begin(), 70, 1);
  EXPECT(labels(sequences) == want);

  const tile::tensor<long, 1> tooFew({2}, {0, 5});
  expectRefusal(sequences.assign(tooFew), "offsets.extent(0) is 2");
  EXPECT(labels(sequences) == want);

  for (const std::vector<long> &offsets :
       {std::vector<long>{0, 100, 50}, {-1, 70, 200}, {0, 70, (1L << 32) + 200}}) {
    const tile::tensor<long, 1> bad({3}, offsets);
    expectAccepted(sequences.assign(bad));
    expectRefusal(sequences.check(), "out of order or out of range: 1");
    EXPECT(labels(sequences) == Values(256));
  }
}

static void uniqueIndices() {
  tile::unique_indices slots(4, 8);
  const auto placed = [&](const Values &indices) {
    const Ints source({4}, indices);
    Ints cache({10});
    expectAccepted(slots.assign(source));
    expectAccepted(tile::launch(place, {.grid = {3}}, slots, cache));
    return cache.to_host();
  };
  const Values repeated = placed({5, 9, 5, 0});
  expectRefusal(slots.check(), "past the bound: 2");
  EXPECT(repeated[0] == 4 && (repeated[5] == 1 || repeated[5] == 3));
  EXPECT(std::ranges::count(repeated, 0) == 8);

  EXPECT(placed({2, 7, -1, -1}) == Values{0, 0, 1, 0, 0, 0, 0, 2, 0, 0});
  expectAccepted(slots.check());
}

static void handOff() {
  constexpr int splits = 5, length = 300;
  Values values(splits * length);
  std::iota(values.begin(), values.end(), 0);
  const tile::tensor<int, 2> x({splits, length}, values);
  tile::hand_off arrivals(3);
  for (const int used : {splits, 1, 3}) {
    tile::tensor<int, 2> partial({splits, length});
    Ints sums({length});
    expectRefusal(tile::launch(splitSums, {.grid = {4, used}}, x, partial, arrivals, sums),
                  "more groups than the hand-off");
    expectAccepted(tile::launch(splitSums, {.grid = {3, used}}, x, partial, arrivals, sums));
    const Values got = sums.to_host();
    for (int i = 0; i < length; ++i)
      EXPECT(got[i] == used * (2 * i + (used - 1) * length));
  }
}

int main() {
  segments();
  uniqueIndices();
  handOff();
}
