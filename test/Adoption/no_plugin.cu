// RUN: not %clang -I%include -x c++ -c "%s" -o "%t" 2>&1 \
// RUN:   | FileCheck "%s" --implicit-check-not=error: --implicit-check-not=warning:
// CHECK: error: {{.*}}tile kernels need the clang-tile plugin
#include <tile/tile.h>

[[tile::kernel]] void fill(tile::view<float, 1> x) {
  tile::store(x, {tile::bid(0)}, tile::full<4>(1.0f) + tile::load<4>(x, {tile::bid(0)}));
}
