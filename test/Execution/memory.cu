// Loads, stores, gathers and atomics: edges, masks, strides, and order inside a block.
#include "cases.h"

using tile::view, tile::tensor, tile::bid, tile::memory_order;

template <class T, class F> std::vector<T> values(int count, F at) {
  std::vector<T> result;
  for (int p = 0; p < count; ++p)
    result.push_back(T(at(p)));
  return result;
}
template <class T> std::vector<T> counting(int count) {
  return values<T>(count, [](int p) { return p % 251; });
}

template <class T, int Rank, class F>
void expectAll(const tensor<T, Rank> &t, F want, int line = __builtin_LINE()) {
  int position = 0;
  for (const T got : t.to_host()) {
    uint64_t bits = 0;
    std::memcpy(&bits, &got, sizeof got);
    expectElement(line, position, bits, T(want(position)), 0);
    ++position;
  }
}

struct Arrays {
  view<const bf16, 2> in;
  view<bf16, 3> out;
};

[[tile::kernel]] void windows(Arrays arrays, bf16 padding) {
  const auto [in, out] = arrays;
  const int i = bid(0);
  const auto odd = tile::arange<512>() % 2 == 1;
  tile::store(out[0], {i, 0}, tile::load<2, 512>(in, {i, 0}, padding));
  // Neighbouring blocks read overlapping windows, which start before the view.
  tile::store(out[1], {i, 0}, tile::load_at<2, 512>(in, {i - 1, -3}, -0.0f, odd));
  tile::store(out[2], {i, 0}, tile::transpose(tile::load<512, 2>(tile::transpose(in), {0, i}, 7)),
              odd);
}

void stridesAndPadding() {
  tensor<bf16, 1> memory({4096}, counting<bf16>(4096));
  struct Form {
    int first, columns, rowStride, columnStride;
    float padding;
  };
  for (const Form f : {Form{0, 504, 512, 1, NAN},
                       {0, 511, 511, 1, INFINITY},
                       {1, 504, 512, 1, -INFINITY},
                       {0, 100, 128, 1, 1},
                       {0, 60, 1, 64, 2},
                       {5, 9, 0, 0, 3}}) {
    const view<const bf16, 2> in(memory.data() + f.first, {5, f.columns},
                                 {f.rowStride, f.columnStride});
    tensor<bf16, 3> out({3, 6, 512}, std::vector<bf16>(3 * 6 * 512, -1));
    expectAccepted(tile::launch(windows, {.grid = {3}}, Arrays{in, out}, f.padding));
    const auto at = [&](int i, int j, float padding) {
      const bool inside = i >= 0 && i < 5 && j >= 0 && j < f.columns;
      return inside ? (f.first + i * f.rowStride + j * f.columnStride) % 251 : padding;
    };
    expectAll(out, [&](int p) {
      const int slot = p / 512 / 6, i = p / 512 % 6, j = p % 512;
      return slot == 0   ? at(i, j, f.padding)
             : slot == 1 ? (j % 2 ? at(i / 2 - 1 + i % 2, j - 3, -0.0f) : -0.0f)
                         : (j % 2 ? at(i, j, 7) : -1);
    });
  }
}

[[tile::kernel]] void gathers(view<const f16, 2> table, view<const int, 1> rows, view<f16, 3> out,
                              view<f16, 2> cache) {
  const auto row = tile::load<5>(rows, {0}, -1);
  const auto column = tile::cast<int64_t>(tile::arange<24>()) * 2 - 1;
  const auto chosen = tile::gather_rows<24>(table, row, 1, -2);
  tile::store(out[0], {0, 0}, chosen);
  tile::store(out[1], {0, 0},
              tile::gather(table, tile::expand_dims<1>(row), column, -2, column != 3));
  tile::scatter_rows(tile::unchecked(cache), row, 0, chosen);
  tile::scatter(out, 2, 4 - tile::reshape<5, 1>(tile::arange<5>()), tile::arange<24>(), chosen,
                chosen != 111);
}

void gathersAndScatters() {
  const std::vector<int> rows = {2, 7, -1, -1, 9};
  const tensor<f16, 2> table({9, 40}, counting<f16>(360));
  tensor<f16, 3> out({3, 5, 24});
  tensor<f16, 2> cache({8, 24});
  expectAccepted(tile::launch(gathers, {}, table, tensor<int, 1>({5}, rows), out, cache));
  const auto at = [](int i, int j) {
    return i >= 0 && i < 9 && j >= 0 && j < 40 ? (i * 40 + j) % 251 : -2;
  };
  expectAll(out, [&](int p) {
    const int slot = p / 120, i = p / 24 % 5, j = p % 24, flipped = at(rows[4 - i], 24 + j);
    return slot == 0        ? at(rows[i], 24 + j)
           : slot == 1      ? (j == 2 ? -2 : at(rows[i], 2 * j - 1))
           : flipped == 111 ? 0
                            : flipped;
  });
  // Negative slots store nothing, and never wrap.
  expectAll(cache, [&](int p) { return p / 24 == 2 || p / 24 == 7 ? at(p / 24, 24 + p % 24) : 0; });
}

/// Rows 0 to 6 each take one kind of update, from tiles smaller than a warp.
template <class T> [[tile::kernel]] void updates(view<const T, 2> in, view<T, 2> out) {
  const auto x = tile::squeeze<0>(tile::load<1, 7>(in, {bid(0), 0}));
  tile::atomic_add(out[0], {0}, x, tile::arange<7>() != 2);
  if constexpr (sizeof(T) >= 4) {
    tile::atomic_min<memory_order::acq_rel>(out[1], {0}, x);
    tile::scatter_max<memory_order::relaxed, tile::memory_scope::system>(out, 2, tile::arange<7>(),
                                                                         x);
  }
  if constexpr (std::is_integral_v<T>) {
    tile::atomic_and(out[3], {0}, x);
    tile::atomic_or(out[4], {0}, x);
    tile::atomic_xor(out[5], {0}, x);
  }
  tile::scatter_add_rows(out, tile::full<2>(6), 0, tile::broadcast_to<2, 7>(x));
}

template <class T> void atomics() {
  const auto in = values<T>(5 * 7, numbers<int>(1));
  tensor<T, 2> out({7, 7}, std::vector<T>(49, 3));
  expectAccepted(tile::launch(updates<T>, {.grid = {5}}, tensor<T, 2>({5, 7}, in), out));
  expectAll(out, [&](int p) {
    T result = 3;
    for (int block = 0, row = p / 7; block < 5; ++block) {
      const T x = in[block * 7 + p % 7];
      result = row == 0 && p != 2 ? T(result + x) : row == 6 ? T(result + x + x) : result;
      if constexpr (sizeof(T) >= 4)
        result = row == 1 ? std::min(result, x) : row == 2 ? std::max(result, x) : result;
      if constexpr (std::is_integral_v<T>)
        result = row == 3 ? result & x : row == 4 ? result | x : row == 5 ? result ^ x : result;
    }
    return result;
  });
}

[[tile::kernel]] void oldValues(view<int, 1> counter, view<float, 2> slots, view<int, 2> seen) {
  // The ticket is used twice, and taken once.
  const int ticket = tile::atomic_add(counter, {0}, 1);
  tile::scatter_add(seen, 0, ticket, 1);
  tile::scatter_add(seen, 1, ticket, ticket);
  // Of all blocks, one finds each slot empty.
  const auto mine = tile::full<4>(ticket + 1.0f);
  tile::atomic_add(seen[2], {0}, +(tile::atomic_cas(slots[0], {0}, 0.0f, mine) == 0));
  tile::atomic_add(seen[3], {0},
                   +(tile::scatter_cas(slots, 1, tile::arange<4>(), 0.0f, mine) == 0));
  tile::atomic_add(seen[4], {0}, +(tile::atomic_xchg(slots[2], {0}, mine) == 0));
  tile::scatter_add(seen, 5, tile::astile(0, 1, 1, 3, 3, 3), 1, ticket == 0);
}

void fetches() {
  tensor<int, 1> counter({1});
  tensor<float, 2> slots({3, 4});
  tensor<int, 2> seen({6, 4});
  expectAccepted(tile::launch(oldValues, {.grid = {4}}, counter, slots, seen));
  expectAll(counter, [](int) { return 4; });
  expectAll(seen, [](int p) {
    return p / 4 == 1 ? p % 4 : p / 4 == 5 ? std::array{1, 2, 0, 3}[p % 4] : 1;
  });
}

[[tile::kernel]] void histogram(view<const uint8_t, 1> bytes, view<int, 1> counts) {
  tile::scatter_add(counts, tile::load<96>(bytes, {bid(0)}, 255), 1);
}

void sharedBins() {
  const tensor<uint8_t, 1> bytes({1100}, values<uint8_t>(1100, [](int p) { return p * p % 11; }));
  tensor<int, 1> counts({10});
  expectAccepted(tile::launch(histogram, {.grid = {12}}, bytes, counts));
  expectAll(counts,
            [](int bin) { return std::array{100, 200, 0, 200, 200, 200, 0, 0, 0, 200}[bin]; });
}

/// Each access reads or overwrites what other threads of the block touched just before.
[[tile::kernel]] void inOrder(view<const float, 2> x, view<float, 2> y) {
  const int i = bid(0);
  tile::store(y, {i, 0}, tile::load<4, 256>(x, {i, 0}));
  const float late = tile::load_scalar(y, {4 * i + 3, 200});
  const auto left = tile::load<4, 128>(y, {i, 0}), right = tile::load<4, 128>(y, {i, 1});
  tile::store(y, {i, 0}, right + late);
  tile::store(y, {i, 1}, left);
}

void programOrder() {
  tensor<float, 2> y({12, 256});
  expectAccepted(
      tile::launch(inOrder, {.grid = {3}}, tensor<float, 2>({12, 256}, counting<float>(3072)), y));
  expectAll(y,
            [](int p) { return (p ^ 128) % 251 + (p & 128 ? 0 : (p / 1024 * 1024 + 968) % 251); });
}

int main() {
  stridesAndPadding();
  gathersAndScatters();
  atomics<int>();
  atomics<uint64_t>();
  atomics<float>();
  atomics<bf16>();
  fetches();
  sharedBins();
  programOrder();
}
