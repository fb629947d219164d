// Views of other libraries' arrays, in C++17 under g++.
// REQUIRES: cuda
// RUN: g++ -std=c++17 -Wall -Wno-comment -Werror -I%include -I%root/test/Inputs "%s" -o "%t" \
// RUN:   -isystem %cuda_root/include -isystem %cuda_root/include/cccl %build/lib/libclang-tile-cpu.a
// RUN: "%t"
#include "expect.h"

#include <cuda/std/mdspan>
#include <dlpack/dlpack.h>
#include <tile/interop.h>

static void spans() {
  float data[12];
  using Extents = cuda::std::dextents<int, 2>;
  const tile::view<float, 2> rows = tile::as_view(cuda::std::mdspan(data, 3, 4));
  EXPECT(rows.data() == data && rows.extent(0) == 3 && rows.stride(0) == 4 && rows.stride(1) == 1);
  const tile::view<const float, 2> columns =
      tile::as_view(cuda::std::mdspan<const float, Extents, cuda::std::layout_left>(data, 3, 4));
  EXPECT(columns.extent(1) == 4 && columns.stride(0) == 1 && columns.stride(1) == 3);
}

static void dlpack() {
  tile::bf16 data[12];
  int64_t shape[] = {2, 3}, strides[] = {1, 4};
  DLTensor tensor{data, {kDLCPU, 0}, 2, {kDLBfloat, 16, 1}, shape, nullptr, 4};
  const auto dense = tile::as_view<const tile::bf16, 2>(tensor);
  EXPECT(dense.data() == data + 2 && dense.extent(0) == 2 && dense.stride(0) == 3);
  tensor.strides = strides;
  EXPECT(tile::as_view<tile::bf16, 2>(tensor).stride(1) == 4);

  expectError([&] { tile::as_view<tile::f16, 2>(tensor); }, "have type code 4 and 16 bits, but");
  expectError([&] { tile::as_view<tile::bf16, 3>(tensor); }, "has 2 axes, but the view has 3");
  tensor.device.device_type = kDLCUDA;
  expectError([&] { tile::as_view<tile::bf16, 2>(tensor); }, "kernels run on the CPU");
}

int main() {
  spans();
  dlpack();
}
