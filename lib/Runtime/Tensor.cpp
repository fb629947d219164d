//===- Tensor.cpp - The size of a tensor ----------------------------------===//

#include "tile/tensor.h"
#include "Runtime/Target.h"

#include <span>

static std::string describe(std::span<const int64_t> Extents) {
  std::string Text;
  for (const int64_t Extent : Extents)
    Text += (Text.empty() ? "" : ", ") + std::to_string(Extent);
  return "a tensor of extents {" + Text + "}";
}

void *tile::detail::allocate(const int64_t *First, int Rank, size_t ElementBytes,
                             const host_values *Values) {
  const std::span Extents(First, Rank);
  // An extent of zero excuses nothing, because the strides are products of the others.
  int64_t Span = static_cast<int64_t>(ElementBytes);
  size_t Count = 1;
  for (const int64_t Extent : Extents) {
    if (Extent < 0)
      throw error(describe(Extents) + " has a negative extent");
    if (Extent && __builtin_mul_overflow(Span, Extent, &Span))
      throw error(describe(Extents) + " is too large for 64-bit addresses");
    Count *= Extent;
  }
  if (Values && Values->count != Count)
    throw error(describe(Extents) + " needs " + std::to_string(Count) + " values, but was given " +
                std::to_string(Values->count));
  return Count ? tilec::allocateBytes(Count * ElementBytes, Values ? Values->data : nullptr)
               : nullptr;
}
