// Blackwell's tensor memory, for the instructions that use it.
#pragma once

#include "Instructions/Decoder.h"

namespace tilec::sim {

struct TensorAddress {
  explicit TensorAddress(u32 Bits) : Lane(Bits >> 16), Column(Bits & 0xffff) {}
  TensorAddress moved(u32 Lanes, u32 Columns) const {
    return TensorAddress(((Lane + Lanes) << 16) + Column + Columns);
  }
  u32 Lane, Column;
};

/// Checks a rectangle of tensor memory for bounds and races. Returns its first cell; the next
/// lane's cells are `TensorMemory::Columns` further on.
u32 *accessTensor(Block &B, const Actor &Who, Use How, TensorAddress At, u32 LaneCount,
                  u32 ColumnCount);

/// Takes `.cta_group::N` and returns N.
inline unsigned decodeGroupSize(Decoder &D) {
  return D.choose({"cta_group::1", "cta_group::2"}) + 1;
}
/// The warp's block, or with a group of two, the even and the odd block of its pair.
std::vector<Block *> blocksOfGroup(Warp &W, unsigned GroupSize);

/// The next tcgen05.mma or tcgen05.cp of a thread.
Actor nextInPipeline(Warp &W, unsigned Lane);

} // namespace tilec::sim
