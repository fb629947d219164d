//===- LaunchRecord.cpp - The record as JSON ------------------------------===//

#include "Record/LaunchRecord.h"

#include <nlohmann/json.hpp>

namespace tilec {

#define FIELDS NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT
FIELDS(Expression, Op, Operands)
FIELDS(Condition, Holds, Message)
FIELDS(Sharing, First, Second, Freely, Conditions)
FIELDS(ViewUse, Argument, Written, Injective, Stored)
FIELDS(WatchedAxis, TileAxis, Indexed)
FIELDS(WatchedAccess, Argument, Kind, Place, Shape, Masked, Axes)
FIELDS(LaunchChecks, NeedsGrid, Expressions, Conditions, Views, Shared, Watching, Watched)
FIELDS(KernelArgument, Name, Type, Parameter, Offset, Bytes, Rank, Writable, Frozen, GuardedBy)
FIELDS(AlignedView, Argument, Axis, Bytes, Ragged)
FIELDS(TensorMap, Argument, Axes, Box, SwizzleBytes, Element, HasWidePieces, Sliced)
FIELDS(KernelVariant, Symbol, Threads, SharedBytes, Cluster, Persistent, MostResident,
       WaitsForEarlierKernel, ForSplitSectors, ForSeparateViews, Aligned, TensorMaps)
FIELDS(PartitionHint, Argument, Tile)
FIELDS(LaunchRecord, Name, Arguments, Partitions, Checks, MayAlias, Variants)
#undef FIELDS

std::string LaunchRecord::toJson(bool Pretty) const {
  return nlohmann::json(*this).dump(Pretty ? 1 : -1, ' ', /*ensure_ascii=*/false,
                                    nlohmann::json::error_handler_t::replace);
}

std::optional<LaunchRecord> LaunchRecord::fromJson(std::string_view Text) {
  try {
    return nlohmann::json::parse(Text).get<LaunchRecord>();
  } catch (const nlohmann::json::exception &) {
    return std::nullopt;
  }
}

} // namespace tilec
