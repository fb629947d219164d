//===- Operations.h - Per-thread code for each kind of operation -*- C++ -*-===//

#ifndef CLANG_TILE_LOWER_OPERATIONS_H
#define CLANG_TILE_LOWER_OPERATIONS_H

#include "IR/TensorOps.h"
#include "Lower/Emitter.h"
#include "Record/LaunchRecord.h"

namespace tilec {

//===----------------------------------------------------------------------===//
// Compute.cpp
//===----------------------------------------------------------------------===//

/// Operations that give a tile from tiles in registers, or pick elements out of shared memory.
Fragment lowerComputation(Emitter &E, TileOp &Op);
llvm::Value *lowerScalarTake(Emitter &E, const TakeOp &Take);

//===----------------------------------------------------------------------===//
// Addresses.cpp, Global.cpp and Atomics.cpp
//===----------------------------------------------------------------------===//

/// The elements after the last whole run in one row of a fragment.
struct Tail {
  /// The first register of each run of the row, and an i1: whether that run is the tail.
  llvm::SmallVector<std::pair<Point, llvm::Value *>> Runs;
  /// For each element that a tail can have: its address, and whether it is touched.
  llvm::SmallVector<std::pair<llvm::Value *, llvm::Value *>> Elements;

  /// What those elements are in a fragment.
  llvm::SmallVector<llvm::Value *> pick(Emitter &E, const Fragment &From, unsigned Inner) const;
};

/// The part of a global access that one fragment covers.
class GlobalAccess {
public:
  using RunVisitor =
      llvm::function_ref<void(const Point &, llvm::Value *Pointer, llvm::Value *Touched)>;

  /// `Shift` moves the fragment within the access's tile: an i32 for each axis, or nothing.
  GlobalAccess(Emitter &E, const AccessOp &Access, const Fragment &Part,
               llvm::ArrayRef<llvm::Value *> Shift = {});

  /// Elements move in runs of this length, along this axis of the tile.
  unsigned Run = 1, Inner = 0;
  /// Whether the window may end inside a run.
  bool IsRagged;
  /// Whether the stride of the view's last axis is known to be 1.
  bool IsContiguous;

  /// Calls back for the first register of each run, with its address and whether it is touched.
  /// A run in which the window ends is not.
  void forEachRun(RunVisitor Visit);
  /// Calls back for what that leaves, in a branch that few threads take. It updates `Carried`.
  void forEachTail(llvm::MutableArrayRef<llvm::Value *> Carried,
                   llvm::function_ref<void(const Tail &)> Visit);
  /// Like `forEachRun`, with an i32 for the bytes of each run that are touched.
  void forEachPartialRun(RunVisitor Visit);

  bool hasTails() const;

private:
  bool isUniformInRuns(llvm::Value *Operand) const;
  std::pair<llvm::Value *, llvm::Value *> locate(unsigned Axis, const Point &Register);
  /// The same access, with its window cut down to the whole runs, or else to the tail.
  GlobalAccess cut(bool ToTail) const;
  /// An i32: the elements in a tail.
  llvm::Value *tailLength() const;

  Emitter &E;
  const AccessOp &Access;
  const Fragment &Part;
  llvm::SmallVector<AccessAxis, 4> Axes;
  /// What `locate` has worked out, by axis and by the register's coordinate or index.
  llvm::DenseMap<std::tuple<unsigned, unsigned, llvm::Value *>,
                 std::pair<llvm::Value *, llvm::Value *>>
      Located;
};

void loadGlobal(Emitter &E, const AccessOp &Load, Fragment &Into,
                llvm::ArrayRef<llvm::Value *> Shift = {});
void storeGlobal(Emitter &E, const StoreOp &Store, const Fragment &From,
                 llvm::ArrayRef<llvm::Value *> Shift = {});
/// Calls back with the words of a fragment's runs, which it may change. Ways that meet as whole
/// words do not have to wait for their loads.
void updateWords(Emitter &E, Fragment &Part, unsigned Axis, unsigned Run,
                 llvm::function_ref<void(llvm::MutableArrayRef<llvm::Value *>)> Update);
/// An i1: whether the rows of an access's view are contiguous, and start at multiples of 16 bytes.
llvm::Value *hasAlignedRows(Emitter &E, const AccessOp &Access);
/// Like `storeGlobal`, where `hasAlignedRows` holds.
void storeAligned(Emitter &E, const StoreOp &Store, const Fragment &From,
                  llvm::ArrayRef<llvm::Value *> Shift);
Fragment lowerAtomic(Emitter &E, const AtomicOp &Atomic);
/// A scalar as a tile of no axes, of which every thread is a replica.
Fragment scalarFragment(Emitter &E, llvm::Value *Scalar);

//===----------------------------------------------------------------------===//
// Realign.cpp
//===----------------------------------------------------------------------===//

/// An i1, the same in all threads: whether the load's rows are contiguous, and the aligned vectors
/// round them lie in its view.
llvm::Value *canRealign(Emitter &E, const AccessOp &Load);
/// Like `loadGlobal`, where `canRealign` holds and the padding is zero.
void loadRealigned(Emitter &E, const AccessOp &Load, Fragment &Into,
                   llvm::ArrayRef<llvm::Value *> Shift);

//===----------------------------------------------------------------------===//
// Shared.cpp
//===----------------------------------------------------------------------===//

llvm::Value *swizzled(Emitter &E, const SharedType &Tile, llvm::Value *Offset);

/// The addresses in a shared tile of a thread's registers.
class SharedAddresses {
public:
  SharedAddresses(Emitter &E, const SharedTile &Tile, const Layout &Held);
  llvm::Value *of(llvm::ArrayRef<unsigned> Register) const;

private:
  Emitter &E;
  SharedTile Tile;
  llvm::Value *Own;
};

/// A fragment may be a part of the tile that starts at `Start`, a multiple of the layout's span.
Point shifted(Point Register, llvm::ArrayRef<unsigned> Start);

void readShared(Emitter &E, const SharedTile &Tile, Fragment &Into,
                llvm::ArrayRef<unsigned> Start = {});
void writeShared(Emitter &E, const SharedTile &Tile, const Fragment &From);

//===----------------------------------------------------------------------===//
// Copies.cpp
//===----------------------------------------------------------------------===//

/// The tensor map that an access needs, if the copy engine makes it.
std::optional<TensorMap> tensorMapOf(const AccessOp &Access);

void lowerFetch(Emitter &E, const FetchOp &Fetch, const SharedTile &Into);
void lowerCopy(Emitter &E, const CopyOp &Copy);
void lowerStagedStore(Emitter &E, const AccessOp &Store);
/// Waits until the copy engine has read all but the latest `Count` of this warp's staged stores.
void awaitStagedStores(Emitter &E, unsigned Count);

//===----------------------------------------------------------------------===//
// Rings.cpp
//===----------------------------------------------------------------------===//

void initializeRings(Emitter &E, llvm::Function &Variant);
/// Where a slot starts in its memory.
llvm::Value *slotOffset(Emitter &E, const SlotOp &Slot);
void syncWorkers(Emitter &E);
/// All threads of the block, or of the pair, that are still running.
void syncEverybody(Emitter &E);
llvm::Value *pairRank(Emitter &E);
/// The same place in the shared memory of one block of the pair.
llvm::Value *inBlock(Emitter &E, llvm::Value *Shared, llvm::Value *Rank);
/// The barrier on which the copies into a stage complete.
llvm::Value *fullBarrier(Emitter &E, const RingUser &Stage);
llvm::Value *freeBarrier(Emitter &E, const RingUser &Stage);
void waitUntilFree(Emitter &E, const RingUser &Stage);
void releaseStage(Emitter &E, const RingUser &Stage);
/// Rings, roles, barriers and fences. Returns the scalar result, if there is one.
llvm::Value *lowerSynchronization(Emitter &E, TileOp &Op);
/// The threads of a block, helpers included.
unsigned blockThreads(llvm::Function &Variant);

//===----------------------------------------------------------------------===//
// Grid.cpp
//===----------------------------------------------------------------------===//

/// Lets a launch overlap its neighbours in the stream, if it asks to: waits for the earlier kernel
/// before touching anything but frozen views.
void awaitEarlierKernel(Emitter &E, llvm::Function &Entry, const LaunchRecord &Record);

/// `bid`, `num_blocks`, `has_piece` and `piece_index`, given the `GridParameter`. With `Grouped`,
/// pieces that run at the same time form a compact patch, so that their factors meet in the cache.
/// All threads of the block must get here.
llvm::Value *takeTicket(Emitter &E, const TicketOp &Op);
llvm::Value *lowerGridQuery(Emitter &E, const TileOp &Op, llvm::Value *Grid, bool Grouped);

void lowerSteal(Emitter &E, const StealOp &Steal);
llvm::Value *lowerStolen(Emitter &E, const StolenOp &Stolen);

} // namespace tilec

#endif // CLANG_TILE_LOWER_OPERATIONS_H
