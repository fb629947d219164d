//===- Copies.cpp - Between global and shared memory ----------------------===//

#include "Analysis/Accesses.h"
#include "IR/TensorOps.h"
#include "IR/Variant.h"
#include "Lower/Operations.h"

#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/IR/IntrinsicsNVPTX.h"
#include "llvm/Support/FormatVariadic.h"

using namespace llvm;

namespace tilec {

/// The most that a box of the copy engine spans on one axis.
static constexpr unsigned LongestBox = 256;

/// The blocks that share the copying of a tile.
static unsigned copiersOf(const AccessOp &Access) {
  return Multicast.isOn(Access) ? clusterBlocks(Access) : 1;
}

/// What the copy engine moves at once: one panel, or an even share of its rows.
static Shape boxOf(const SharedType &Tile, unsigned Copiers) {
  Shape Box(Tile.shape());
  if (Tile.arrangement() == Arrangement::Bulk)
    return Box;
  Box[Tile.inner()] = Tile.panelWidth();
  if (Box.size() > 2)
    return Box;
  unsigned &Rows = Box[1 - Tile.inner()];
  const unsigned AllRows = Rows / Copiers;
  for (Rows = std::min(AllRows, LongestBox); AllRows % Rows != 0;)
    Rows -= 8;
  return Box;
}

static SharedType *pieceOf(const AccessOp &Store) {
  return stagingPiece(Store, Layout::of(Store.operand(2)));
}

static MapElement mapElementOf(const AccessOp &Access) {
  const Type *Element = Access.view()->type()->element();
  if (RoundsToTf32.isOn(Access))
    return MapElement::Tf32;
  if (!isa<AtomicOp>(Access) || Element->isIntegerTy())
    return MapElement::Bits;
  return Element->isBFloatTy() ? MapElement::BFloat : MapElement::Float;
}

std::optional<TensorMap> tensorMapOf(const AccessOp &Access) {
  const auto *Copy = dyn_cast<CopyOp>(&Access);
  if (Copy ? CopyingWarps.isOn(*Copy) : !isStagedBy(Access, Mover::CopyEngine))
    return std::nullopt;
  const SharedType *Tile = Copy ? sharedType(Copy->slot()) : pieceOf(Access);
  TensorMap Map = {.Argument = Access.view()->argument(),
                   .SwizzleBytes = Tile->swizzle(),
                   .Element = mapElementOf(Access)};
  for (const unsigned Axis : reverse(seq(Access.rank()))) {
    const int TileAxis = Access.axis(Axis).TileAxis;
    Map.Axes.push_back(Axis);
    Map.Box.push_back(TileAxis < 0 ? 1 : boxOf(*Tile, copiersOf(Access))[TileAxis]);
  }
  append_range(Map.Sliced, slicedAxes(Access));
  Map.HasWidePieces = Tile->arrangement() == Arrangement::WidePieces;
  if (Tile->arrangement() == Arrangement::Bulk) {
    Map.Element = MapElement::Words;
    Map.Box.front() /= TensorMap::WordBytes;
  }
  return Map;
}

/// The i32 coordinates of the box at `Start` in an access's tile, in the order of the tensor map.
/// Those that are far outside the view are brought nearer.
static SmallVector<Value *> boxCoordinates(Emitter &E, const AccessOp &Access,
                                           ArrayRef<Value *> Start) {
  Value *Outside = E.getInt64(TensorMap::ExtentLimit);
  SmallVector<Value *> Coordinates(Access.rank());
  for (const auto [Index, Axis] : enumerate(Access.axes())) {
    const int64_t Length = Axis.TileAxis < 0 ? 1 : movedShape(Access)[Axis.TileAxis];
    Value *At = E.clamp(Axis.Offset, E.getInt64(-Length), Outside);
    Value *Touches = Index == 0 ? Access.mask() : E.getTrue();
    if (!Axis.isWhole(Access.view(), Index)) {
      Touches = E.both(Touches, E.CreateICmpSLT(At, Axis.End));
      if (!isa<Constant>(Axis.Begin) || !cast<Constant>(Axis.Begin)->isNullValue())
        Touches = E.both(Touches, E.CreateICmpSGE(At, Axis.Begin));
    }
    if (Axis.TileAxis >= 0 && !Axis.isWhole(Access.view(), Index)) {
      // See `TensorMap::Sliced`.
      Value *Extent = E.CreateExtractValue(E.Views[Access.view()->argument()], 1 + Index);
      At = E.CreateAdd(At, E.CreateSub(Extent, Axis.End));
      const unsigned Step = Index + 1 == Access.rank() ? VectorBytes / elementBytes(Access) : 1;
      Coordinates.push_back(
          E.CreateTrunc(E.CreateUDiv(Axis.End, E.getInt64(Step)), E.getInt32Ty()));
    }
    At = E.CreateTrunc(E.CreateSelect(Touches, At, Outside), E.getInt32Ty());
    Coordinates[Access.rank() - 1 - Index] =
        Axis.TileAxis < 0 ? At : E.plus(At, Start[Axis.TileAxis]);
  }
  return Coordinates;
}

/// A block's shared addresses are also valid in its cluster, so they need no conversion.
static Value *reinterpret(Emitter &E, Value *Pointer, unsigned Space) {
  return E.CreateIntToPtr(E.CreatePtrToInt(Pointer, E.getInt32Ty()), E.getPtrTy(Space));
}

static void copyBox(Emitter &E, const CopyOp &Copy, Value *To, ArrayRef<Value *> Start) {
  const bool Shares = Multicast.isOn(Copy);
  const bool ForPair = isPaired(*Copy.getFunction()) && Delegated.isOn(*Copy.slot()->ring());
  Value *Barrier = fullBarrier(E, *Copy.slot());
  // The intrinsic wants a pointer of this block's, though a pair may name either's barrier.
  if (ForPair)
    Barrier = reinterpret(E, inBlock(E, Barrier, E.getInt32(0)), Emitter::SharedSpace);

  // On sm_120 the form for clusters is a slow call, even within one block.
  const bool InCluster =
      Shares || ForPair || !Target::of(*Copy.getFunction()).has(Feature::CopiesWithinBlock);
  SmallVector<Value *> Arguments = {InCluster ? reinterpret(E, To, Emitter::ClusterSpace) : To,
                                    Barrier, E.TensorMaps[&Copy]};
  SmallVector<Value *> Coordinates = boxCoordinates(E, Copy, Start);
  if (sharedType(Copy.slot())->arrangement() == Arrangement::Bulk)
    Coordinates[0] = E.CreateAShr(Coordinates[0], Log2_32(TensorMap::WordBytes));
  append_range(Arguments, Coordinates);
  Value *NoHint = E.getInt64(0);
  if (InCluster)
    Arguments.append({E.getInt16(maskTrailingOnes<uint16_t>(clusterBlocks(Copy))), NoHint,
                      E.getInt1(Shares), E.getFalse(), E.getInt32(ForPair ? 2 : 0)});
  else
    Arguments.append({NoHint, E.getFalse()});
  const std::string Name = formatv("llvm.nvvm.cp.async.bulk.tensor.g2s.{0}tile.{1}d",
                                   InCluster ? "" : "cta.", Coordinates.size());
  E.CreateIntrinsic(Intrinsic::lookupIntrinsicID(Name), Arguments);
}

static void copyByEngine(Emitter &E, const CopyOp &Copy, const SharedTile &Into) {
  const Shape Box = boxOf(*Into.Type, copiersOf(Copy));
  Shape Part(Into.Type->shape());
  if (Part.size() > 2) {
    for (Point At(Part.size()); At.back() < Part.back(); At.back() += Box.back())
      copyBox(E, Copy, E.sharedAt(Into.Offset, Into.Type->offset(At)),
              map_to_vector(At, [&](unsigned X) -> Value * { return E.getInt32(X); }));
    return;
  }
  Point Skip(2);
  Value *Rank = E.getInt32(0);
  if (const unsigned Outer = 1 - Into.Type->inner(); Multicast.isOn(Copy)) {
    Skip[Outer] = Part[Outer] /= copiersOf(Copy);
    Rank = pairRank(E);
  }
  auto Skipped = [&](unsigned Amount) { return E.CreateMul(Rank, E.getInt32(Amount)); };
  for (unsigned Row = 0; Row < Part[0]; Row += Box[0])
    for (unsigned Column = 0; Column < Part[1]; Column += Box[1])
      copyBox(E, Copy,
              E.sharedAt(E.plus(Into.Offset, Skipped(Into.Type->offset(Skip))),
                         Into.Type->offset({Row, Column})),
              {E.plus(Skipped(Skip[0]), Row), E.plus(Skipped(Skip[1]), Column)});
}

/// Starts `cp.async`s. One that is told to read fewer bytes writes zeros for the rest.
static void copyByThreads(Emitter &E, const AccessOp &Fetch, const SharedTile &Into,
                          unsigned Warps) {
  const ArrayRef<unsigned> Extents = Into.Type->shape();
  const Layout Held = copyLayout(Fetch, Warps);
  const Fragment Part(Held, Extents);
  const SharedAddresses Addresses(E, Into, Held);
  GlobalAccess Access(E, Fetch, Part);
  const unsigned Bytes = Access.Run * elementBytes(Fetch);
  assert(Access.Run == vectorRun(Fetch) && "the indices of a copy differ within a run");
  Access.forEachPartialRun([&](const Point &Register, Value *From, Value *Touched) {
    E.ptx(formatv("@$0 cp.async.{0}.shared.global [$1], [$2], {1}, $3;",
                  Bytes == VectorBytes ? "cg" : "ca", Bytes),
          {},
          {E.both(E.isFirstReplica(Held), E.isInside(Held, Extents, Register)),
           Addresses.of(Register), From, Touched});
  });
}

void lowerCopy(Emitter &E, const CopyOp &Copy) {
  const SharedTile &Into = E.SharedTiles.at(Copy.slot());
  CopyingWarps.isOn(Copy) ? copyByThreads(E, Copy, Into, CopyingWarps.of(Copy))
                          : copyByEngine(E, Copy, Into);
}

/// Loops over a shared tile in bands of rows, to pass it through few registers: a product's sums
/// have most of them. Calls back with an empty fragment, its band, and where in the tile that is.
static void
forEachBand(Emitter &E, unsigned Run, const SharedTile &Tile, unsigned Warps,
            function_ref<void(Fragment &, const SharedTile &, ArrayRef<Value *>)> Visit) {
  // `mma.sync` needs registers for its operands too, which leaves room for fewer vectors.
  const bool IsWide = Run * bytesOf(Tile.Type->element()) == VectorBytes;
  const unsigned AccessesInFlight = IsWide && !E.Machine.has(Feature::WarpgroupProducts) ? 4 : 8;
  const unsigned Inner = Tile.Type->inner(), Outer = Inner == 0 ? 1 : 0;
  Shape Band(Tile.Type->shape());
  const unsigned Rows = Band[Outer], RowSize = product_of(Band) / Rows;
  // A band is a whole number of the swizzle's periods.
  Band[Outer] =
      std::clamp(bit_floor(AccessesInFlight * Run * WarpSize * Warps / RowSize),
                 RowSize == Band[Inner] ? std::min(8U, evenPart(Rows)) : 1U, evenPart(Rows));
  Point Step(Band.size());
  Step[Outer] = Band[Outer];
  E.repeat(Rows / Band[Outer], {}, [&](Value *Index) {
    auto Times = [&](unsigned Amount) { return E.CreateMul(Index, E.getInt32(Amount)); };
    Fragment Part(Layout::coalesced(Band, Inner, Run, Warps), Band);
    Visit(Part, {Tile.Type, E.plus(Tile.Offset, Times(Tile.Type->offset(Step)))},
          map_to_vector(Step, Times));
  });
}

void lowerFetch(Emitter &E, const FetchOp &Fetch, const SharedTile &Into) {
  assert(!RoundsToTf32.isOn(Fetch) && "only the copy engine rounds");
  // Many narrow copies would be much code, so a matrix of them passes through registers in a loop.
  if (canCopyAsynchronously(Fetch) &&
      (movesWholeVectors(Fetch) || !isDense(Fetch) || Into.Type->shape().size() < 2 ||
       Into.Type->arrangement() == Arrangement::Scales)) {
    copyByThreads(E, Fetch, Into, E.Warps);
    E.CreateIntrinsic(Intrinsic::nvvm_cp_async_wait_all, {});
    return;
  }
  auto Pass = [&](unsigned Run, auto Load) {
    forEachBand(E, Run, Into, E.Warps,
                [&](Fragment &Part, const SharedTile &Band, ArrayRef<Value *> Shift) {
                  Load(E, Fetch, Part, Shift);
                  writeShared(E, Band, Part);
                });
  };
  if (!Realigned.isOn(Fetch) || movesWholeVectors(Fetch))
    return Pass(vectorRun(Fetch), loadGlobal);
  Value *IsWide = canRealign(E, Fetch);
  E.when(IsWide, [&] { Pass(VectorBytes / elementBytes(Fetch), loadRealigned); });
  E.when(E.CreateNot(IsWide), [&] { Pass(vectorRun(Fetch), loadGlobal); });
}

void awaitStagedStores(Emitter &E, unsigned Count) {
  // Only the elected lane has any, but the others lose nothing by asking.
  E.CreateIntrinsic(Intrinsic::nvvm_cp_async_bulk_wait_group_read, {E.getInt32(Count)});
}

static void storeByEngine(Emitter &E, const AccessOp &Store, const SharedTile &From,
                          ArrayRef<Value *> Start) {
  E.CreateIntrinsic(Intrinsic::nvvm_fence_proxy_async_shared_cta, {});
  E.syncWarp();
  SmallVector<Value *> Inputs = {E.elect(), E.TensorMaps[&Store], E.sharedAt(From.Offset)};
  for (Value *Coordinate : boxCoordinates(E, Store, Start)) {
    Inputs.push_back(Coordinate);
    Inputs[0] = E.both(Inputs[0], E.CreateIsNotNeg(Coordinate));
  }
  // With no branch between the pieces, the work on one can overlap the waits of another.
  const unsigned Rank = Inputs.size() - 3;
  const bool Adds = isa<AtomicOp>(Store);
  E.ptx(formatv("@$0 cp{0}.async.bulk.tensor.{1}d.global.shared::cta{2}.tile.bulk_group [$1, {3}], "
                "[$2];",
                Adds ? ".reduce" : "", Rank, Adds ? ".add" : "", Emitter::operandList(3, Rank)),
        {}, Inputs);
  E.CreateIntrinsic(Intrinsic::nvvm_cp_async_bulk_commit_group, {});
}

void lowerStagedStore(Emitter &E, const AccessOp &Store) {
  Fragment Whole = E.fragment(Store.operand(2));
  SharedType *Type = pieceOf(Store);
  const ArrayRef<unsigned> Size = Type->shape();
  const bool ByEngine = isStagedBy(Store, Mover::CopyEngine);
  const unsigned Buffers = ByEngine ? 2 : 1;
  Value *Own =
      E.plus(E.CreateMul(E.Warp, E.getInt32(Buffers * StagingBytes)), SharedOffset.of(Store));

  // A ragged variant asks nothing of a product's result, which may be aligned all the same.
  const bool MayBeAligned =
      isRagged(*Store.getFunction()) && viewRun(Store) == 1 && alignedRun(Store) > 1;
  Value *IsAligned = MayBeAligned ? hasAlignedRows(E, Store) : E.getFalse();
  // LLVM would sink the last steps of each piece past the branches, and keep all their inputs
  // alive.
  if (MayBeAligned)
    updateWords(E, Whole, Type->inner(),
                std::min(Whole.Held.run(Type->inner()), Size[Type->inner()]),
                [&](MutableArrayRef<Value *> Words) {
                  for (Value *&Word : Words)
                    E.ptx("", Word, {});
                });

  unsigned Turn = 0;
  for (const Point &Corner : Whole.Points) {
    if (any_of(zip(Corner, Size), [](auto Each) { return std::get<0>(Each) % std::get<1>(Each); }))
      continue;
    Fragment Piece(Whole.Held.lanes(), Size);
    for (auto [Register, Element] : zip(Piece.Points, Piece.Values))
      Element = Whole.at(shifted(Register, Corner));
    SmallVector<Value *, 4> Start;
    for (const auto [Axis, At] : enumerate(Corner))
      Start.push_back(E.plus(E.origin(Whole.Held.warps(), Axis), At));
    const SharedTile Buffer = {Type, E.plus(Own, Turn % Buffers * StagingBytes)};

    // The first wait frees both buffers, so the second piece needs none.
    if (ByEngine && Turn != 1)
      awaitStagedStores(E, Turn == 0 ? 0 : 1);
    if (!ByEngine || Turn != 1)
      E.syncWarp();
    writeShared(E, Buffer, Piece);
    ++Turn;
    if (ByEngine) {
      storeByEngine(E, Store, Buffer, Start);
      continue;
    }
    E.syncWarp();
    auto Pass = [&](unsigned Run, auto Write) {
      forEachBand(E, Run, Buffer, 1,
                  [&](Fragment &Part, const SharedTile &Band, ArrayRef<Value *> Shift) {
                    readShared(E, Band, Part);
                    SmallVector<Value *, 4> Sum;
                    for (const auto [Own, By] : zip(Start, Shift))
                      Sum.push_back(E.plus(Own, By));
                    Write(E, cast<StoreOp>(Store), Part, Sum);
                  });
    };
    E.updateWhen(IsAligned, {}, [&] { Pass(alignedRun(Store), storeAligned); });
    E.updateWhen(E.CreateNot(IsAligned), {}, [&] { Pass(vectorRun(Store), storeGlobal); });
  }
}

} // namespace tilec
