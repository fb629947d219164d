// The host's conversions round as the hardware does: every value, and the points between values.
// RUN: %clang -I%include -O1 %s -o %t && %t
#include <tile/half.h>

#include <stdio.h>

using tile::bf16;
using tile::f16;
using tile::detail::bit_cast;

static_assert(float(f16(65519.0f)) == 65504.0f && float(bf16(257)) == 256.0f);

/// Checks the values with these bits and the next, and what lies between them.
template <class T> bool roundsBetween(uint16_t bits, double low, double high) {
  const double middle = (low + high) / 2, nudge = (high - low) / (1 << 30);
  const auto gives = [](double value, int want) {
    return bit_cast<uint16_t>(T(value)) == want && bit_cast<uint16_t>(T(-value)) == (want | 0x8000);
  };
  return float(bit_cast<T>(bits)) == low && gives(low, bits) && gives(middle - nudge, bits) &&
         gives(middle, bits + (bits & 1)) && gives(middle + nudge, bits + 1);
}

int main() {
  const auto half = [](uint16_t bits) { return double(bit_cast<_Float16>(bits)); };
  const auto brain = [](uint32_t bits) { return double(bit_cast<float>(bits << 16)); };
  for (uint16_t bits = 0; bits < 0x7c00; ++bits)
    if (!roundsBetween<f16>(bits, half(bits), bits == 0x7bff ? 0x1p16 : half(bits + 1)))
      return printf("f16 %#x\n", bits);
  for (uint16_t bits = 0; bits < 0x7f80; ++bits)
    if (!roundsBetween<bf16>(bits, brain(bits), bits == 0x7f7f ? 0x1p128 : brain(bits + 1)))
      return printf("bf16 %#x\n", bits);
  const bool specials = __builtin_isinf(float(f16(1e300))) && float(bf16(1e-300)) == 0 &&
                        __builtin_isnan(float(f16(__builtin_nan("")))) &&
                        __builtin_isnan(float(bf16(__builtin_nanf(""))));
  return specials ? 0 : 1;
}
