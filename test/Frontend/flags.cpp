// An error from a stage keeps its caret under the flags that builds use, and editors see none.
// RUN: rm -rf %t && mkdir -p "%t/dé pôt" && cd %t && sed 's/$/\r/' %s > "dé pôt/a b.cpp"
// RUN: not %cpu -c "dé pôt/a b.cpp" -g 2>&1 | FileCheck %s
// RUN: not %cpu -c "%t/dé pôt/a b.cpp" -ffile-prefix-map=%t=/elsewhere -flto -O2 2>&1 | FileCheck %s
// RUN: not %cpu -c "dé pôt/a b.cpp" -save-temps --coverage -fprofile-instr-generate 2>&1 | FileCheck %s
// RUN: %clang -I%include -fsyntax-only -Wall -Wextra -Werror %s
#include <tile/elementwise.h>
#include <tile/partition.h>

[[tile::function]] inline auto twice(const tile::of<int, 4> &x) { return x * 2; }

// CHECK:      dé pôt/a b.cpp:[[@LINE+6]]:8: error: a tile kernel cannot write through a raw pointer
// CHECK-NEXT: *raw = 1;
// CHECK-NEXT: | ^
// CHECK-NEXT: 1 error generated
[[tile::kernel, tile::warps(4)]] void broken(tile::view<int, 1> v, int *raw) {
  // The only fault:
  *raw = 1;
  for (auto piece : tile::partition<4>(v))
    piece.store(twice(piece.load()));
}
