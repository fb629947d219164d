//===- Variants.cpp - Whether a variant suits a launch --------------------===//

#include "Runtime/GPU/Variants.h"
#include "Runtime/Alignment.h"
#include "Runtime/Overlap.h"

#include <algorithm>
#include <bit>

namespace tilec {

static constexpr uint64_t VectorBytes = 16, SectorBytes = 32;
static constexpr unsigned MaxMapRank = 5;
static constexpr int64_t MapStrideLimit = int64_t{1} << 40;

/// The driver checks even a stride that is never taken.
static uint64_t strideBytes(ViewArgument View, unsigned Axis) {
  return View.extent(Axis) == 1 ? VectorBytes : View.stride(Axis) * View.elementBytes();
}

/// The bytes by which a map starts before its view: see `TensorMap::Sliced`.
static __uint128_t leadOf(ViewArgument View, const TensorMap &Map) {
  __uint128_t Lead = 0;
  for (const unsigned Axis : Map.Sliced)
    Lead += __uint128_t{strideBytes(View, Axis)} * View.extent(Axis);
  return Lead;
}

/// See `TensorMap`.
static bool isMappable(ViewArgument View, const TensorMap &Map) {
  const unsigned Inner = Map.Axes.front();
  const bool Ragged =
      Map.Element != MapElement::Words && std::ranges::count(Map.Sliced, Inner) == 0;
  if (View.empty() || Map.Axes.size() + Map.Sliced.size() > MaxMapRank ||
      !ViewAlignment::of(View, Inner).allows(VectorBytes, Ragged))
    return false;
  const int64_t Limit = MapStrideLimit >> std::countr_zero(View.elementBytes());
  const auto IsInLimits = [&](unsigned Axis) {
    return View.extent(Axis) == 1 || (View.extent(Axis) < TensorMap::ExtentLimit &&
                                      View.stride(Axis) > 0 && View.stride(Axis) < Limit);
  };
  return std::ranges::all_of(Map.Axes, IsInLimits) && leadOf(View, Map) < View.address();
}

static bool readsSplitSectors(const KernelVariant &Variant, const LaunchRecord &Record,
                              const void *const *Parameters) {
  return std::ranges::any_of(Variant.TensorMaps, [&](const TensorMap &Map) {
    const ViewArgument View(Record.Arguments[Map.Argument], Parameters);
    const uint64_t Pitch = Map.Axes.size() > 1 ? View.stride(Map.Axes[1]) : 0;
    return !Record.Arguments[Map.Argument].Writable &&
           (View.address() | Pitch * View.elementBytes()) % SectorBytes != 0;
  });
}

/// Whether the partition has rows of pieces for all but a fifth of the clusters' blocks.
static bool fillsClusters(const KernelVariant &Variant, const LaunchRecord &Record,
                          const void *const *Parameters) {
  return std::ranges::any_of(Record.Partitions, [&](const PartitionHint &Partition) {
    const size_t Axis = Partition.Tile.size() - 2;
    if (Partition.Tile.size() < 2 || Partition.Tile[Axis] == 0)
      return false;
    const ViewArgument View(Record.Arguments[Partition.Argument], Parameters);
    const int64_t Rows = (View.extent(Axis) - 1) / Partition.Tile[Axis] + 1;
    const int64_t Spare = (Variant.Cluster - Rows % Variant.Cluster) % Variant.Cluster;
    return Spare <= Rows / 4;
  });
}

static bool suits(const KernelVariant &Variant, const LaunchRecord &Record,
                  const void *const *Parameters) {
  if (Variant.ForSplitSectors && !(readsSplitSectors(Variant, Record, Parameters) &&
                                   fillsClusters(Variant, Record, Parameters)))
    return false;
  if (Variant.ForSeparateViews)
    for (const auto &[First, Second] : Record.MayAlias) {
      const ViewArgument A(Record.Arguments[First], Parameters),
          B(Record.Arguments[Second], Parameters);
      if (!A.empty() && !B.empty() && overlap(A, B))
        return false;
    }
  for (const AlignedView &View : Variant.Aligned)
    if (!ViewAlignment::of({Record.Arguments[View.Argument], Parameters}, View.Axis)
             .allows(View.Bytes, View.Ragged))
      return false;
  for (const TensorMap &Map : Variant.TensorMaps)
    if (!isMappable({Record.Arguments[Map.Argument], Parameters}, Map))
      return false;
  return true;
}

const LoadedVariant *pickVariant(const LoadedKernel &Kernel, const void *const *Parameters) {
  for (const LoadedVariant &Variant : Kernel.Variants)
    if (suits(Variant, Kernel.Record, Parameters))
      return &Variant;
  return nullptr;
}

GridSize pickGrid(const LaunchRecord &Record, const LoadedVariant &Variant,
                  const void *const *Parameters, const tile::grid_size &Asked) {
  GridSize Grid = naturalGrid(Record, Parameters, Asked);
  if (Asked.named && Variant.Cluster == 1)
    return Grid;
  if (Grid[1] == 0 || Grid[2] == 0)
    return Grid;
  const int64_t Most = Variant.Persistent ? Variant.ResidentBlocks : MaxBlocks;
  const int64_t Blocks = std::min(Grid[0] + Variant.Cluster - 1, Most);
  return {Blocks - Blocks % Variant.Cluster, 1, 1};
}

static CUtensorMapDataType mapElement(MapElement Element, unsigned Bytes) {
  switch (Element) {
  case MapElement::Float:
    return Bytes == 2 ? CU_TENSOR_MAP_DATA_TYPE_FLOAT16 : CU_TENSOR_MAP_DATA_TYPE_FLOAT32;
  case MapElement::BFloat:
    return CU_TENSOR_MAP_DATA_TYPE_BFLOAT16;
  case MapElement::Tf32:
    return CU_TENSOR_MAP_DATA_TYPE_TFLOAT32;
  case MapElement::Words:
    return CU_TENSOR_MAP_DATA_TYPE_UINT64;
  case MapElement::Bits:
    break;
  }
  switch (Bytes) {
  case 1:
    return CU_TENSOR_MAP_DATA_TYPE_UINT8;
  case 2:
    return CU_TENSOR_MAP_DATA_TYPE_UINT16;
  case 4:
    return CU_TENSOR_MAP_DATA_TYPE_UINT32;
  default:
    return CU_TENSOR_MAP_DATA_TYPE_UINT64;
  }
}

static CUtensorMapSwizzle mapSwizzle(const TensorMap &Map) {
  // CU_TENSOR_MAP_SWIZZLE_128B_ATOM_32B, which headers before CUDA 12.8 lack.
  if (Map.HasWidePieces)
    return static_cast<CUtensorMapSwizzle>(CU_TENSOR_MAP_SWIZZLE_128B + 1);
  switch (Map.SwizzleBytes) {
  case 32:
    return CU_TENSOR_MAP_SWIZZLE_32B;
  case 64:
    return CU_TENSOR_MAP_SWIZZLE_64B;
  case 128:
    return CU_TENSOR_MAP_SWIZZLE_128B;
  default:
    return CU_TENSOR_MAP_SWIZZLE_NONE;
  }
}

/// Bit 85 of a Blackwell map may be set only for a tensor of 128 KiB or more. The driver also sets
/// it for smaller ones that are not dense, whose copies then fault now and then (the known issues
/// of NVIDIA's driver 595.71.05). Drivers up to CUDA 13.3 have been seen to, and clearing the bit
/// does no harm after one that does not, so the driver's version is not consulted.
static void repairSmallMap(CUtensorMap &Encoded, ViewArgument View, const TensorMap &Map) {
  constexpr int64_t LargeTensorBytes = 128 << 10;
  // A map for slices spans more than its view does.
  if (const Range Span = spanOf(View);
      !Map.Sliced.empty() || Span.High - Span.Low + 1 < LargeTensorBytes)
    Encoded.opaque[1] &= ~(uint64_t{1} << 21);
}

void encodeTensorMap(CUtensorMap &Encoded, const TensorMap &Map, const LoadedKernel &Kernel,
                     const void *const *Parameters) {
  static constexpr cuuint32_t Steps[MaxMapRank] = {1, 1, 1, 1, 1};
  const ViewArgument View(Kernel.Record.Arguments[Map.Argument], Parameters);
  cuuint64_t Extents[MaxMapRank], Strides[MaxMapRank];
  cuuint32_t Box[MaxMapRank], Rank = 0;
  for (const unsigned Axis : Map.Axes) {
    Extents[Rank] = View.extent(Axis);
    Strides[Rank] = strideBytes(View, Axis);
    Box[Rank] = Map.Box[Rank];
    ++Rank;
  }
  if (Map.Element == MapElement::Words)
    Extents[0] /= TensorMap::WordBytes;
  for (const unsigned Axis : Map.Sliced) {
    Extents[Rank] = View.extent(Axis) + 1;
    Strides[Rank] = Axis == Map.Axes.front() ? VectorBytes : strideBytes(View, Axis);
    Box[Rank++] = 1;
  }
  const uint64_t Start = View.address() - static_cast<uint64_t>(leadOf(View, Map));
  check(driver().TensorMapEncodeTiled(&Encoded, mapElement(Map.Element, View.elementBytes()), Rank,
                                      reinterpret_cast<void *>(Start), Extents, Strides + 1, Box,
                                      Steps, CU_TENSOR_MAP_INTERLEAVE_NONE, mapSwizzle(Map),
                                      CU_TENSOR_MAP_L2_PROMOTION_L2_256B,
                                      CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE),
        "encode a tensor map");
  if (Kernel.OnBlackwell)
    repairSmallMap(Encoded, View, Map);
}

} // namespace tilec
