//===- LaunchRecord.h - What the compiler tells the runtime -------*- C++ -*-===//
//
// The host compile never sees a kernel's body. So the stages write down what a launch needs to
// know, and the record travels with the device code, as JSON.
//
//===----------------------------------------------------------------------===//

#ifndef CLANG_TILE_RECORD_LAUNCHRECORD_H
#define CLANG_TILE_RECORD_LAUNCHRECORD_H

#include "Record/Checks.h"

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace tilec {

/// The library's types that keep a view's elements to themselves, or its words.
enum class Guard : uint8_t {
  None,
  Segments,
  UniqueIndices,
  HandOff,
  /// Its words, and then its tiles if it has any.
  Chain,
  /// See `tile::view_list`. The rank counts the axis that picks an entry.
  List,
};

/// A scalar or a view among the kernel's parameters. A struct gives one for each of its fields.
/// In memory a view is a pointer, then its extents, then its strides, all of 64 bits.
struct KernelArgument {
  /// As the user would write it: `a`, `batch.keys`.
  std::string Name;
  /// The scalar's type, or the view's element type, as the user would write it.
  std::string Type;
  /// Which C++ parameter holds it, and at which byte.
  unsigned Parameter = 0, Offset = 0;
  /// The size of the scalar, or of the view's element.
  unsigned Bytes = 0;
  /// Zero for a scalar.
  unsigned Rank = 0;
  /// Whether it is a view of elements that are not const.
  bool Writable = false;
  /// Whether it is a view of elements that no earlier kernel may still be writing.
  bool Frozen = false;
  Guard GuardedBy = Guard::None;
};

/// What a variant assumes of one view: that it can be moved `Bytes` at a time. That is, the stride
/// of `Axis` is 1; the base, the other strides and the extent of `Axis` are multiples of `Bytes`;
/// and strides are not negative. An axis of extent 1 may have any stride.
struct AlignedView {
  unsigned Argument = 0, Axis = 0, Bytes = 16;
  /// Whether `Axis` may have any extent.
  bool Ragged = false;
};

/// What the copy engine takes an element to be. Its size is the view's, except that `Words` counts
/// a view of bytes in eights, so that a box can have longer rows.
enum class MapElement : uint8_t { Bits, Float, BFloat, Tf32, Words };

/// A tiled tensor map over a whole view, with zero fill. It asks, beyond `AlignedView`, for
/// extents and strides above zero, extents under its limit, and strides under 2^40 bytes. Rows may
/// be ragged, unless it counts them in words or slices them.
struct TensorMap {
  /// Leaves room in an i32 for coordinates past the end.
  static constexpr int64_t ExtentLimit = 1 << 30;
  static constexpr unsigned WordBytes = 8;
  unsigned Argument = 0;
  /// The view's axes, innermost first, and the box's extent on each.
  std::vector<unsigned> Axes, Box;
  /// 0, 32, 64 or 128.
  unsigned SwizzleBytes = 0;
  MapElement Element = MapElement::Bits;
  /// Whether the swizzle moves 32 bytes at a time, and not 16.
  bool HasWidePieces = false;
  /// The view's axes on which the kernel clips to the end of a slice. A map clips only at its own
  /// extent, so it starts one extent early along each of these, and gains a last axis that moves it
  /// on again: by an index for each step, or by 16 bytes along the innermost axis. Moved by `end`,
  /// it ends where the slice does, and index `i` is at `i + extent - end`.
  std::vector<unsigned> Sliced;

  bool operator==(const TensorMap &) const = default;
};

/// The parameter that tells a variant which blocks it runs. `bid(a)` is `First[a]` plus the
/// hardware's index, so a grid past the hardware's limits takes several launches.
struct GridParameter {
  int32_t Blocks[3], First[3];
};

/// One entry point of the device module. Its parameters are each `KernelArgument` by value, then a
/// `GridParameter`, then each tensor map.
struct KernelVariant {
  std::string Symbol;
  unsigned Threads = 0, SharedBytes = 0;
  /// Blocks a cluster, along x. Above 1, the kernel cannot tell what its grid is, so the runtime
  /// may replace the caller's by a row of whole clusters.
  unsigned Cluster = 1;
  /// Whether the runtime, when it picks the grid, should stop at the blocks that fit on the device
  /// at once. Otherwise it launches a block for each piece.
  bool Persistent = false;
  /// The blocks for which a multiprocessor has tensor memory, or 0 if they use none. They allocate
  /// it as they run, so the occupancy API cannot count it.
  unsigned MostResident = 0;
  /// Whether it waits for the stream's earlier kernel itself, and so may be launched as its
  /// programmatic dependent.
  bool WaitsForEarlierKernel = false;
  /// Whether it is only for launches in which TMA reads rows that start inside a 32-byte sector.
  /// The L2 cache then limits a product, and this variant's blocks share their loads.
  bool ForSplitSectors = false;
  /// Whether it takes for granted that no views of `LaunchRecord::MayAlias` share memory.
  bool ForSeparateViews = false;
  std::vector<AlignedView> Aligned;
  std::vector<TensorMap> TensorMaps;
};

/// A hint for the runtime's choice of a grid: some partition cuts these axes of a view into tiles
/// of these extents (zero for an axis that it does not cut). Any grid gives the same results.
struct PartitionHint {
  unsigned Argument = 0;
  std::vector<unsigned> Tile;
};

struct LaunchRecord {
  /// The kernel's name in messages.
  std::string Name;
  /// Written by prepare.
  std::vector<KernelArgument> Arguments;
  std::vector<PartitionHint> Partitions;
  /// Written by ownership.
  LaunchChecks Checks;
  /// Written by ownership: the pairs of views that an accepted launch may let share memory while
  /// the kernel writes one of them. Later stages keep program order between them.
  std::vector<std::pair<unsigned, unsigned>> MayAlias;
  /// Written by lower, best first. The last assumes nothing.
  std::vector<KernelVariant> Variants;

  std::string toJson(bool Pretty = false) const;
  static std::optional<LaunchRecord> fromJson(std::string_view Text);
};

/// A kernel's record is the NUL-terminated device global of its symbol followed by this.
inline constexpr std::string_view RecordSuffix = "$tile_record";

} // namespace tilec

#endif // CLANG_TILE_RECORD_LAUNCHRECORD_H
