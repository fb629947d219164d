// What the headers' operations become. The kernels go through opt as Clang made them, at two levels.
// DEFINE: %{emit} = %cpu -fno-discard-value-names -Xclang -disable-llvm-passes -S -emit-llvm %s -o -
// RUN: %{emit} -O0 | %opt -passes=tile-prepare -S | FileCheck %s
// RUN: %{emit} -O3 -g -fsanitize=undefined | %opt -passes=tile-prepare -S | FileCheck %s
#include <tile/tile.h>

using tile::bf16;
using tile::view;

extern "C" {

// CHECK-LABEL: define {{.*}} @product.abstract(
// CHECK-NOT:  alloca
// CHECK:      [[DEAL:%.+]] = call target("tile.partition") (...) @tile.partition
// CHECK:      [[TURN:%.+]] = phi i64 [ 0,
// CHECK-NEXT: [[MORE:%.+]] = call i1 (...) @tile.has_piece.i1({{.*}} [[DEAL]], i64 [[TURN]])
// CHECK-NEXT: br i1 [[MORE]]
// CHECK:      @tile.splat.16x24xf32(float 0.0
// CHECK-DAG:  [[SUM:%.+]] = phi target("tile", float, 16, 24)
// CHECK-DAG:  @tile.map.16x24xbf16(ptr [[ROUND:@map[0-9.]*]], {{.*}} [[SUM]])
// CHECK-DAG:  [[A:%.+]] = call {{.*}} @tile.load.16x8xbf16({{.*}} [ "axis"(i32 0, i64 0, i64 %a{{[0-9]*}}.extent0,
// CHECK-DAG:  [[B:%.+]] = call {{.*}} @tile.permute.8x24xbf16({{.*}}, i32 1, i32 0)
// CHECK-DAG:  @tile.mma.16x24xf32({{.*}} [[A]], {{.*}} [[B]], {{.*}} [[SUM]], i32 1, i32 1)
// CHECK:      define internal bfloat [[ROUND]](float %0)
// CHECK-NEXT: [[ROUNDED:%.+]] = fptrunc float %0 to bfloat
// CHECK-NEXT: ret bfloat [[ROUNDED]]
[[tile::kernel]] void product(view<const bf16, 2> a, view<const bf16, 2> b, view<bf16, 2> c) {
  for (auto out : tile::partition<16, 24>(c)) {
    auto acc = tile::zeros<float, 16, 24>();
    for (int k = 0; k < tile::cdiv(a.extent(1), 8); ++k)
      acc = tile::mma(tile::load<16, 8>(a, {out.index(0), k}),
                      tile::transpose(tile::load<24, 8>(b, {out.index(1), k})), acc);
    out.store(tile::cast<bf16>(acc));
  }
}

// A derived view is a window on its parameter, and an unused load goes.
// CHECK-LABEL: define {{.*}} @windows.abstract(
// CHECK:      [[ROW:%.+]] = sext i32 %bid0 to i64
// CHECK:      [[FLOOR:%.+]] = call i64 @llvm.smax.i64(i64 %end{{[0-9]*}}, i64 0)
// CHECK-NEXT: [[END:%.+]] = call i64 @llvm.smin.i64(i64 [[FLOOR]], i64 [[WIDTH:%.+]])
// CHECK-NOT:  tile.load
// CHECK:      @tile.store({{.*}}, i32 1, {{.*}} [ "axis"(i32 -1, i64 0, i64 %{{.*}}.extent0, i64 [[ROW]]),
// CHECK-SAME:   "axis"(i32 1, i64 0, i64 [[END]], i64 8), "axis"(i32 0, i64 0, i64 %{{.*}}.extent2, i64 4) ]
[[tile::kernel]] void windows(view<int, 3> v, long end) {
  const auto part = tile::transpose(tile::unchecked(v)[tile::bid(0)].slice(0, 0, end));
  tile::load<4, 8>(part, {0, 0});
  tile::store(part, {1, 1}, tile::zeros<int, 4, 8>());
}

// A capture is a scalar operand, and equal maps are one.
// CHECK-LABEL: define {{.*}} @captures.abstract(
// CHECK:      [[MAP:%.+]] = call {{.*}} @tile.map.4xi32(ptr [[SCALE:@map[0-9.]*]], {{.*}}, i32 %by{{[0-9]*}})
// CHECK-NOT:  tile.map
// CHECK-COUNT-2: @tile.store({{.*}} [[MAP]],
// CHECK:      define internal i32 [[SCALE]](i32 %0, i32 %1)
// CHECK:      mul i32 %{{[01]}}, %{{[01]}}
[[tile::kernel]] void captures(view<int, 1> v, int by) {
  const auto scaled = [&] { return tile::map([&](int x) { return x * by; }, tile::arange<4>()); };
  tile::store(v, {0}, scaled());
  tile::store(v, {1}, scaled());
}

// Ownership must see that this can overflow.
// CHECK-LABEL: define {{.*}} @overflow.abstract(
// CHECK:      [[NEXT:%.+]] = add nsw i32 %bid0, 1
// CHECK-NEXT: icmp sgt i32 [[NEXT]], %bid0
[[tile::kernel]] void overflow(view<int, 1> v) {
  if (tile::bid(0) + 1 > tile::bid(0))
    tile::store(v, {0}, tile::arange<4>());
}

// CHECK-LABEL: define {{.*}} @arrays.abstract(
// CHECK-NOT:     {{alloca|br }}
// CHECK-COUNT-3: @tile.load.4xi32(
// CHECK-NOT:     br
// CHECK-COUNT-3: @tile.store(
[[tile::kernel]] void arrays(view<int, 1> v) {
  tile::of<int, 4> parts[3];
  for (int i = 0; i < 3; ++i)
    parts[i] = tile::load<4>(v, {i});
  int place = 3;
  for (const auto &part : parts)
    tile::store(v, {--place}, part);
}
}
