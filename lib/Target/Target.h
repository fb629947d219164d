//===- Target.h - What a GPU offers -----------------------------*- C++ -*-===//
//
// A target is a list of limits and of engines. The stages are the same for all.
//
//===----------------------------------------------------------------------===//

#ifndef CLANG_TILE_TARGET_TARGET_H
#define CLANG_TILE_TARGET_TARGET_H

#include "Layout/SharedType.h"

#include <array>

namespace tilec {

class Emitter;
struct Fragment;
struct Target;

/// One way to multiply matrices. Side 0 is the factor a, and side 1 is b.
class Engine {
public:
  virtual ~Engine() = default;

  /// The instruction's name.
  virtual llvm::StringRef name() const = 0;
  virtual bool accepts(const MmaOp &Product, const Target &Machine, unsigned Warps) const = 0;
  /// The multiples to which M, N and K must be padded.
  virtual std::array<unsigned, 3> granule(const MmaOp &Product) const = 0;
  /// With `WholeRows`, a warp should hold whole rows, because another product will take them.
  virtual Layout accumulator(const MmaOp &Product, unsigned Warps, bool WholeRows) const = 0;
  /// The layout in which a can come from registers, if it can.
  virtual std::optional<Layout> registerFactor(const MmaOp &Product, const Layout &Sum) const = 0;
  /// How a factor must lie in shared memory: with this inner axis, if the engine can read that.
  virtual SharedType *sharedFactor(const TileType *Factor, unsigned Side, unsigned Inner) const = 0;
  /// The layout in which it wants a factor's scales.
  virtual Layout scaleLayout(unsigned Side, const Layout &Sum) const { return Sum; }
  /// Whether it works in the background, and reads shared memory through the asynchronous proxy.
  virtual bool isAsynchronous() const { return false; }

  virtual Fragment multiply(Emitter &E, const MmaOp &Product) const = 0;
  /// For asynchronous engines: `ThrottleOp` and `SettleOp`.
  virtual void throttle(Emitter &E, unsigned Count) const {}
  virtual void settle(Emitter &E, Fragment &Sum) const {}
};

struct Target {
  static constexpr unsigned OldestSm = 80;

  llvm::StringRef Name;
  unsigned Sm = 0;
  /// Whether the code is for this architecture alone, as the `a` of sm_90a says.
  bool IsSpecific = false;

  static Target of(const llvm::Function &Kernel);

  /// The most shared memory that a block can have.
  unsigned sharedBytes() const;
  /// TMA, and with it `stmatrix`, `elect` and `griddepcontrol`.
  bool hasCopyEngine() const { return Sm >= 90; }
  bool canTradeRegisters() const { return Sm >= 90 && IsSpecific; }
  bool hasWarpgroupProducts() const { return Sm == 90 && IsSpecific; }
  bool hasTensorMemory() const { return Sm >= 100 && Sm < 120 && IsSpecific; }

  /// The best engine that accepts a product; null if none does.
  const Engine *choose(const MmaOp &Product, unsigned Warps) const;
};

/// The registers that each thread has at the start, if a warpgroup of helpers joins the workers.
unsigned registerShare(unsigned Warps, unsigned Occupancy);
/// What a thread needs beside the sums of one instruction.
inline constexpr unsigned SpareRegisters = 32;

/// The choice, kept on the operation.
const Engine &engineOf(const MmaOp &Product);
void setEngine(MmaOp &Product, const Engine &Chosen);

/// Whether an operation is a product that reads shared memory in the background.
bool isAsynchronousProduct(const llvm::Instruction &Op);

/// The name of a format in PTX.
llvm::StringRef ptxName(Format Operand);

const Engine &scalarEngine();
const Engine &warpEngine();
const Engine &warpgroupEngine();
const Engine &tensorEngine();

} // namespace tilec

#endif // CLANG_TILE_TARGET_TARGET_H
