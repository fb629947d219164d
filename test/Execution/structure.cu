// A kernel's body is ordinary C++: tiles and views in structs, arrays, lambdas and branches.
#include <tile/tile.h>

#include <cstdio>
#include <cstdlib>
#include <vector>

using Row = tile::of<int, 1, 8>;
using In = tile::view<const int, 2>;
using Out = tile::view<int, 2>;

struct Settings {
  bool negate;
  tile::f16 scale;
  short offsets[3];
  unsigned low : 3, high : 9;
};
struct Batch : Settings {
  In in;
  Out out[2];
};

[[tile::kernel]] void parameters(Batch b, double bias) {
  const int i = tile::bid(0);
  const Row x = tile::load<1, 8>(b.in, {i, 0}) * int(b.scale) + b.offsets[i % 3] + b.high - b.low;
  for (const Out &out : b.out)
    tile::store(out, {i, 0}, (b.negate ? -x : x) + int(bias));
}

struct Statistics {
  Row total, last;
  [[tile::function]] void add(const Row &x) {
    total += x;
    last = x;
  }
};

[[tile::kernel]] void flow(In in, Out out, int steps) {
  Statistics seen;
  for (int k = 0;; ++k) {
    const Row x = tile::load<1, 8>(in, {k, 0});
    switch (k % 3) {
    case 0:
      seen.add(x);
      break;
    case 1:
      continue;
    default:
      seen.add(x * 2);
    }
    if (k >= steps)
      break;
  }
  if (tile::bid(0) != 0)
    return;
  tile::store(out, {0, 0}, steps > 100 ? seen.last : seen.total);
  tile::store(out, {1, 0}, steps < 100 ? seen.last : seen.total);
}

[[tile::kernel]] void arrays(In in, Out out, int steps) {
  Row sums[2], firsts[3];
  for (int k = 0; k < 3; ++k)
    firsts[k] = tile::load<1, 8>(in, {k, 0});
  for (int k = 0; k < steps; ++k)
    sums[k % 2] += firsts[k % 3];
  for (int k = 0; k < 2; ++k)
    tile::store(out, {2 * tile::bid(0) + k, 0}, sums[k]);
}

// Each step drops a row from the front, and the last leaves an empty view.
[[tile::kernel]] void windows(In in, Out out, int axis) {
  Row total;
  In rest = in.slice(axis, 2, 7);
  for (; rest.extent(0) > 0; rest = rest.slice(0, 1, 99))
    total += tile::load<1, 8>(rest, {0, 0}, -1);
  const auto column = tile::transpose(in)[3], none = in[-1];
  tile::store(out, {2 * tile::bid(0), 0}, total + int(none.extent(0)) + tile::load<8>(none, {0}));
  tile::store(out[2 * tile::bid(0) + 1], {0}, tile::load_at<8>(column, {-1}, 50));
}

__device__ int triple(int x) { return 3 * x; }
constexpr int primes[] = {2, 3, 5, 7};
struct Wide {
  long long twice;
  int same, unused;
};

[[tile::kernel]] void functions(In in, Out out, int shift) {
  const Row x = tile::load<1, 8>(in, {tile::bid(0), 0});
  const auto wide = tile::map([](int v) { return Wide{2LL * v, v, 0}; }, tile::map(triple, x));
  const auto mix = [&](Wide w, int v) {
    int digits = 0;
    for (int rest = v; rest > 0; rest /= 10)
      ++digits;
    return int(w.twice) + w.same + primes[v % 4] + shift + digits + int(in.extent(1));
  };
  tile::store(out, {tile::bid(0), 0}, tile::map(mix, wide, x));
}

template <class F>
void expect(const char *name, const tile::status &launched, const tile::tensor<int, 2> &out,
            int rows, F wantAt) {
  if (!launched.ok()) {
    std::printf("%s: %s\n", name, std::string(launched.message()).c_str());
    std::exit(1);
  }
  const std::vector<int> got = out.to_host();
  for (int p = 0; p < rows * 8; ++p)
    if (got[p] != wantAt(p / 8, p % 8)) {
      std::printf("%s: element %d is %d, not %d\n", name, p, got[p], wantAt(p / 8, p % 8));
      std::exit(1);
    }
}

int main() {
  std::vector<int> counting(6 * 8);
  for (int p = 0; p < 6 * 8; ++p)
    counting[p] = p;
  const auto at = [](int i, int j) { return (8 * i) + j; };
  const tile::tensor<int, 2> in({6, 8}, counting);
  tile::tensor<int, 2> out({6, 8}, counting), other({6, 8}, counting);

  const Batch batch = {{true, 2, {10, 20, 30}, 5, 300}, in, {other, out}};
  expect("parameters", tile::launch(parameters, {.grid = {6}}, batch, 7.5), out, 6,
         [&](int i, int j) { return 7 - ((2 * at(i, j)) + (10 * (i % 3)) + 10 + 295); });
  expect("flow", tile::launch(flow, {.grid = {2}}, in, out, 4), out, 2, [&](int i, int j) {
    return (2 * at(5, j)) + (i == 0 ? at(0, j) + (2 * at(2, j)) + at(3, j) : 0);
  });
  expect("arrays", tile::launch(arrays, {.grid = {1}}, in, out, 4), out, 2,
         [&](int i, int j) { return at(0, j) + at(2 - i, j); });
  expect("windows", tile::launch(windows, {.grid = {1}}, in, out, 1), out, 2, [&](int i, int j) {
    if (i == 0)
      return j < 5 ? 120 + (6 * (j + 2)) : -6;
    return j >= 1 && j <= 6 ? at(j - 1, 3) : 50;
  });
  expect("functions", tile::launch(functions, {.grid = {6}}, in, out, 100), out, 6,
         [&](int i, int j) {
           const int v = at(i, j);
           return (9 * v) + primes[v % 4] + 100 + (v > 9) + (v > 0) + 8;
         });
}
