#include "Instructions/Matrix.h"

#include <cstring>

namespace tilec::sim {

Shape decodeShape(Decoder &D) {
  const std::string Text(D.takeNumbered("m"));
  char *Rest = nullptr;
  const unsigned M = std::strtoul(Text.c_str(), &Rest, 10);
  const unsigned N = *Rest == 'n' ? std::strtoul(Rest + 1, &Rest, 10) : 0;
  const unsigned K = *Rest == 'k' ? std::strtoul(Rest + 1, &Rest, 10) : 0;
  if (!M || !N || !K || *Rest || M % 8 || N % 8 || M > 64 || N > 256 || K > 64)
    D.unknown("no such shape");
  return {M, N, K};
}

void Factor::negate() {
  for (float &Value : Values)
    Value = -Value;
}

/// Sums over the depths `Begin` to `End`, in blocks of 8 by 8 that stay in vector registers.
static void multiplyDepths(const Factor &A, const Factor &B, size_t Begin, size_t End, float *To) {
  using Eight = float __attribute__((vector_size(32)));
  for (size_t I = 0; I < A.Lines; I += 8) {
    for (size_t J = 0; J < B.Lines; J += 8) {
      Eight Sums[8] = {};
      for (size_t Depth = Begin; Depth < End; ++Depth) {
        Eight Right;
        std::memcpy(&Right, &B.Values[Depth * B.Lines + J], sizeof(Right));
#pragma GCC unroll 8
        for (size_t R = 0; R < 8; ++R)
          Sums[R] += A.Values[Depth * A.Lines + I + R] * Right;
      }
      for (size_t R = 0; R < 8; ++R)
        std::memcpy(&To[(I + R) * B.Lines + J], &Sums[R], sizeof(Eight));
    }
  }
}

std::vector<float> multiply(const Factor &A, const Factor &B) {
  std::vector<float> Product(size_t{A.Lines} * B.Lines);
  if (A.Scales.empty()) {
    multiplyDepths(A, B, 0, A.K, Product.data());
    return Product;
  }
  std::vector<float> Part(Product.size());
  const size_t Blocks = A.Scales.size() / A.Lines, Depths = A.K / Blocks;
  for (size_t Index = 0; Index < Blocks; ++Index) {
    multiplyDepths(A, B, Index * Depths, (Index + 1) * Depths, Part.data());
    for (size_t I = 0; I < A.Lines; ++I)
      for (size_t J = 0; J < B.Lines; ++J)
        Product[I * B.Lines + J] += static_cast<float>(
            Part[I * B.Lines + J] * A.Scales[I * Blocks + Index] * B.Scales[J * Blocks + Index]);
  }
  return Product;
}

// In every fragment, a group of four lanes holds one line and its lanes follow each other in
// depth. Further registers go first 8 lines down, if there are 16, and then deeper.
Factor readFragment(const Warp &W, const std::vector<Reg> &Registers, Type T, unsigned Lines,
                    unsigned K) {
  Factor Result(Lines, K);
  const unsigned PerRegister = 32 / T.Bits, Halves = Lines / 8;
  if (Registers.size() * WarpSize * PerRegister != Result.Values.size())
    W.fail("a fragment has the wrong number of registers");
  for (unsigned R = 0; R < Registers.size(); ++R) {
    std::array<u32, WarpSize> Words;
    std::ranges::copy(W[Registers[R]], Words.begin());
    std::array<float, size_t{WarpSize} * 8> Elements;
    unpackElements(T, reinterpret_cast<const u8 *>(Words.data()), WarpSize * PerRegister,
                   Elements.data());
    const unsigned Span = 4 * PerRegister;
    for (unsigned Depth = 0; Depth < Span; ++Depth)
      for (unsigned Group = 0; Group < 8; ++Group)
        Result.at(Group + R % Halves * 8, R / Halves * Span + Depth) =
            Elements[Group * Span + Depth];
  }
  return Result;
}

// A lane holds pairs of neighbouring columns. Further pairs go first 8 rows down, then 8 across.
void accumulateFragment(Warp &W, const std::vector<Reg> &To, const std::vector<Reg> &From, Type T,
                        const std::vector<float> &Product, unsigned N, bool Saturates) {
  const unsigned PerRegister = 32 / T.Bits;
  if (To.size() * WarpSize * PerRegister != Product.size() ||
      (!From.empty() && From.size() != To.size()))
    W.fail("an accumulator has the wrong number of registers");
  // Nothing is written until all is read, since `To` and `From` may share registers in any order.
  std::array<std::array<u32, WarpSize>, 128> Sums;
  for (unsigned R = 0; R < To.size(); ++R) {
    const Row Old = From.empty() ? Row() : W[From[R]];
    const unsigned I = R * PerRegister;
    const float *Corner = &Product[I / 2 % 2 * 8 * N + I / 4 * 8 + I % 2];
    auto At = [&](unsigned Lane) { return Corner + (Lane / 4 * N + Lane % 4 * 2); };
    if (T == F32) {
      for (unsigned Lane = 0; Lane < WarpSize; ++Lane)
        Sums[R][Lane] = accumulate(F32, Old[Lane], *At(Lane), false);
      continue;
    }
    for (unsigned Lane = 0; Lane < WarpSize; ++Lane) {
      Sums[R][Lane] = accumulate(T, Old[Lane], *At(Lane), Saturates);
      if (PerRegister == 2)
        Sums[R][Lane] |= accumulate(T, Old[Lane] >> 16, At(Lane)[1], false) << 16;
    }
  }
  for (unsigned R = 0; R < To.size(); ++R)
    std::ranges::copy(Sums[R], W.row(To[R]).begin());
}

SharedMatrix::SharedMatrix(u64 Descriptor, Swizzle Given, bool Transposed)
    : Start(field(Descriptor, 0, 14) * 16), LeadingOffset(field(Descriptor, 16, 14) * 16),
      StrideOffset(field(Descriptor, 32, 14) * 16), Pattern(Given), Transposed(Transposed) {
  Pattern.FirstLine = field(Descriptor, 49, 3);
}

u32 SharedMatrix::chunkOfLine(unsigned Line, unsigned Chunk) const {
  const u32 Group = Start + Line / 8 * StrideOffset;
  return Pattern.Width ? Pattern(Group + Line % 8 * Pattern.Width + Chunk * 16)
                       : Group + Line % 8 * 16 + Chunk * LeadingOffset;
}

u32 SharedMatrix::chunkAtDepth(unsigned Depth, unsigned Chunk) const {
  if (!Pattern.Width)
    return Start + Chunk * StrideOffset + Depth % 8 * 16 + Depth / 8 * LeadingOffset;
  const unsigned Across = Pattern.Width / 16, Deep = 128 / Pattern.PieceBytes;
  return Pattern(Start + Chunk % Across * 16 + Chunk / Across * LeadingOffset +
                 Depth % Deep * Pattern.Width + Depth / Deep * StrideOffset);
}

const u8 *readChunk(Block &From, const Actor &Who, u32 Offset) {
  if (Offset < ReservedSharedBytes || Offset + 16 > From.Shared.size())
    Who.Issuer->fail(format("out of bounds: a descriptor reaches shared address %#x; the block has "
                            "%#x to %#zx",
                            Offset, ReservedSharedBytes, From.Shared.size()));
  From.Parent.touch(Who, Use::Read, {&From.Shared[Offset], Space::Shared, &From}, 16);
  return &From.Shared[Offset];
}

void SharedMatrix::read(Block &From, const Actor &Who, Type T, unsigned PerChunk, unsigned First,
                        unsigned Count, Factor &To, unsigned At) const {
  std::array<float, 32> Elements;
  if (Transposed) {
    for (unsigned Depth = 0; Depth < To.K; ++Depth) {
      for (unsigned Line = 0; Line < Count; Line += PerChunk)
        unpackElements(T, readChunk(From, Who, chunkAtDepth(Depth, (First + Line) / PerChunk)),
                       std::min(PerChunk, Count - Line), &To.at(At + Line, Depth));
    }
    return;
  }
  for (unsigned Line = 0; Line < Count; ++Line) {
    for (unsigned Depth = 0; Depth < To.K; Depth += PerChunk) {
      unpackElements(T, readChunk(From, Who, chunkOfLine(First + Line, Depth / PerChunk)), PerChunk,
                     Elements.data());
      for (unsigned I = 0; I < PerChunk; ++I)
        To.at(At + Line, Depth + I) = Elements[I];
    }
  }
}

} // namespace tilec::sim
