// Rows of any length, at each step of alignment. What lies between the rows must never be read or
// written.
#include "matrix.h"

#include <utility>

using tile::bf16;
template <class T> using In = tile::view<const T, 2>;
template <class T> using Out = tile::view<T, 2>;

constexpr int Guard = 99;

/// How many bytes the starts of an array's rows are a multiple of, and no more.
struct Step {
  int bytes;
  bool byPitch;
};

template <class T> struct Padded {
  template <class F>
  Padded(Step step, int rows, int columns, F at)
      : columns(columns), skip(std::max<int>(step.bytes / sizeof(T), 1) % (16 / sizeof(T))),
        pitch((columns + 47) / 16 * 16 + (step.byPitch ? std::exchange(skip, 0) : 0)),
        whole(matrix<T>(rows, pitch, padded(at))) {}

  auto padded(auto at) const {
    return [=, this](int i, int j) {
      return j >= skip && j < skip + columns ? at(i, j - skip) : Guard;
    };
  }
  Out<T> view() { return whole.view().slice(1, skip, skip + columns); }
  void expect(const char *name, auto want) const { expect_matrix(name, whole, padded(want)); }

  int columns, skip, pitch;
  tile::tensor<T, 2> whole;
};

template <class T> [[tile::kernel]] void subtract_peak(In<T> x, Out<T> y) {
  for (auto out : tile::partition<4, 128>(y)) {
    const auto rows = tile::load<4, 128>(x, {out.index(0), 0}, T(-7));
    out.store(tile::cast<T>(rows - tile::max<1>(rows)));
  }
}

[[tile::kernel]] void add_reversed_rows(In<bf16> x, Out<bf16> y) {
  const auto rows = tile::bid(0) * 4 + tile::arange<4>();
  tile::scatter_add_rows(y, rows, 0, tile::gather_rows<128>(x, int(x.extent(0)) - 1 - rows, 0));
}

[[tile::kernel]] void add_neighbours(In<float> x, Out<float> y) {
  for (auto out : tile::partition<8, 64>(y)) {
    const auto i = out.index(0) * 8, j = out.index(1) * 64;
    out.store(tile::load_at<8, 64>(x, {i, j - 1}) + tile::load_at<8, 64>(x, {i, j}) +
              tile::load_at<8, 64>(x, {i, j + 1}));
  }
}

[[tile::kernel]] void multiply(In<bf16> a, In<bf16> b, Out<bf16> c) {
  for (auto out : tile::partition<64, 64>(c)) {
    auto acc = tile::zeros<float, 64, 64>();
    for (int k = 0; k < tile::cdiv(a.extent(1), 32); ++k)
      acc = tile::mma(tile::load<64, 32>(a, {out.index(0), k}),
                      tile::load<32, 64>(b, {k, out.index(1)}), acc);
    out.store(tile::cast<bf16>(acc));
  }
}

constexpr int Rows = 7;
int first(int i, int j) { return small(1, i, j); }
int second(int i, int j) { return small(2, j, i); }

template <class T> void checkPeaks(Step step, int columns) {
  const auto value = [=](int i, int j) { return j == columns - 1 ? 3 + i : first(i, j); };
  Padded<T> x(step, Rows, columns, value), y(step, Rows, columns, second);
  launched("subtract_peak", tile::launch(subtract_peak<T>, {}, x.view(), y.view()));
  y.expect("subtract_peak", [&](int i, int j) { return value(i, j) - 3 - i; });
}

void checkRows(Step step, int columns) {
  checkPeaks<int8_t>(step, columns);
  checkPeaks<bf16>(step, columns);

  Padded<bf16> x(step, Rows, columns, first), y(step, Rows, columns, second);
  launched("add_reversed_rows", tile::launch(add_reversed_rows, {.grid = {2}}, x.view(), y.view()));
  y.expect("add_reversed_rows", [](int i, int j) { return second(i, j) + first(Rows - 1 - i, j); });

  Padded<float> image(step, Rows, columns, first), sums(step, Rows, columns, second);
  launched("add_neighbours", tile::launch(add_neighbours, {}, image.view(), sums.view()));
  sums.expect("add_neighbours", [=](int i, int j) {
    return (j > 0 ? first(i, j - 1) : 0) + first(i, j) + (j + 1 < columns ? first(i, j + 1) : 0);
  });
}

void checkProduct(Step operands, Step result, int n, int k) {
  Padded<bf16> a(operands, Rows, k, first), b(operands, k, n, second), c(result, Rows, n, first);
  launched("multiply", tile::launch(multiply, {}, a.view(), b.view(), c.view()));
  c.expect("multiply", [=](int i, int j) { return small_product(1, 2, i, j, k); });
}

int main() {
  for (const int bytes : {16, 8, 4, 2}) {
    for (const int columns : {1, 67, 94, 111})
      checkRows({bytes, columns % 2 == 0}, columns);
    checkProduct({bytes, false}, {16, false}, 69, 43);
    checkProduct({bytes, true}, {2, true}, 3, 70);
  }
}
