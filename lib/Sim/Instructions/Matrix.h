// What the three generations of tensor-core instructions share.
#pragma once

#include "Instructions/Decoder.h"
#include "Machine/TensorMap.h"

namespace tilec::sim {

struct Shape {
  unsigned M, N, K;
};
/// Takes a modifier such as `.m16n8k16`.
Shape decodeShape(Decoder &D);

/// An operand of a product, as floats: A by row, or B by column. Every operand type but f64 fits.
struct Factor {
  Factor(unsigned Lines, unsigned K) : Lines(Lines), K(K), Values(size_t{Lines} * K) {}
  float &at(unsigned Line, unsigned Depth) { return Values[Depth * Lines + Line]; }
  void negate();

  unsigned Lines, K;
  std::vector<float> Values; ///< By depth, then line.
  /// Block scales, by line, then block. Empty if there are none.
  std::vector<double> Scales;
};

/// `A` times `B`, by row. Sums of 8-bit integers are exact.
std::vector<float> multiply(const Factor &A, const Factor &B);

/// Adds one element of a product to the bits of an f32, f16 or s32 accumulator.
inline u32 accumulate(Type T, u32 Old, float Product, bool Saturates) {
  if (!T.isFloat()) {
    const i64 Sum = static_cast<i32>(Old) + static_cast<i64>(Product);
    return Saturates ? std::clamp<i64>(Sum, INT32_MIN, INT32_MAX) : Sum;
  }
  if (T.Bits == 32)
    return std::bit_cast<u32>(std::bit_cast<float>(Old) + Product);
  return fromDouble(T, toDouble(T, Old) + Product);
}

/// Reads a warp's fragment of A (`Lines` is 8 or 16) or of B (`Lines` is 8).
Factor readFragment(const Warp &W, const std::vector<Reg> &Registers, Type T, unsigned Lines,
                    unsigned K);
/// `To = From + Product`, in a warp's accumulator fragments. An empty `From` is zero.
void accumulateFragment(Warp &W, const std::vector<Reg> &To, const std::vector<Reg> &From, Type T,
                        const std::vector<float> &Product, unsigned N, bool Saturates);

/// A matrix in shared memory, as a descriptor gives it.
struct SharedMatrix {
  /// Takes the fields that wgmma and tcgen05 have in common.
  SharedMatrix(u64 Descriptor, Swizzle Pattern, bool Transposed);

  /// The 16 bytes of a K-major line that come `Chunk`th.
  u32 chunkOfLine(unsigned Line, unsigned Chunk) const;
  /// The 16 bytes at one depth of an MN-major matrix that come `Chunk`th.
  u32 chunkAtDepth(unsigned Depth, unsigned Chunk) const;
  /// Reads `Count` lines from `First` on into `To`, from its line `At` on. A chunk holds
  /// `PerChunk` elements, which may leave padding.
  void read(Block &From, const Actor &Who, Type T, unsigned PerChunk, unsigned First,
            unsigned Count, Factor &To, unsigned At = 0) const;

  u32 Start, LeadingOffset, StrideOffset;
  Swizzle Pattern;
  bool Transposed;
};

/// Checks one chunk for bounds and races.
const u8 *readChunk(Block &From, const Actor &Who, u32 Offset);

} // namespace tilec::sim
