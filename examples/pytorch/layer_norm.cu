// Layer normalisation over rows of up to 1024 columns, with its gradients. A block takes four rows.
#include <tile/export.h>
#include <tile/tile.h>

using Input = tile::view<const float, 2>;
using Output = tile::view<float, 2>;
constexpr int Rows = 4, Width = 1024;

[[tile::function]] auto mean(tile::of<float, Rows, Width> values, Input x) {
  return tile::sum<1>(values) / static_cast<float>(x.extent(1));
}

struct Normalised {
  tile::of<float, Rows, Width> values;
  tile::of<float, Rows, 1> scale;
};

/// This block's rows, with zeros beyond their ends.
[[tile::function]] Normalised normalise(Input x, float epsilon) {
  const int i = tile::bid(0);
  const auto rows = tile::load<Rows, Width>(x, {i, 0});
  const auto centred = tile::where(tile::in_range<Rows, Width>(x, {i, 0}), rows - mean(rows, x), 0);
  const auto scale = tile::rsqrt(mean(centred * centred, x) + epsilon);
  return {centred * scale, scale};
}

[[tile::kernel]] void forward(Input x, Input weight, Input bias, Output y, float epsilon) {
  tile::require(x.extent(1) <= Width);
  tile::store(y, {tile::bid(0), 0},
              normalise(x, epsilon).values * tile::load<1, Width>(weight, {0, 0}) +
                  tile::load<1, Width>(bias, {0, 0}));
}

/// Adds to `dweight` and `dbias`, which all blocks share.
[[tile::kernel]] void backward(Input x, Input weight, Input dy, Output dx, Output dweight,
                               Output dbias, float epsilon) {
  tile::require(x.extent(1) <= Width);
  const int i = tile::bid(0);
  const auto [values, scale] = normalise(x, epsilon);
  const auto incoming = tile::load<Rows, Width>(dy, {i, 0});
  const auto weighted = incoming * tile::load<1, Width>(weight, {0, 0});
  tile::store(dx, {i, 0},
              (weighted - mean(weighted, x) - values * mean(weighted * values, x)) * scale);
  tile::atomic_add(dweight, {0, 0}, tile::sum<0>(incoming * values));
  tile::atomic_add(dbias, {0, 0}, tile::sum<0>(incoming));
}

TILE_EXPORT(forward, forward);
TILE_EXPORT(backward, backward);
