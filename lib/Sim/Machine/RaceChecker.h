// Remembers the latest accesses to each byte that a cluster touches, and reports an access that
// conflicts with one that its clock does not know of. It finds a race whichever side ran first.
#pragma once

#include "Machine/Clock.h"

#include <memory>
#include <unordered_map>

namespace tilec::sim {

struct Instruction;
class Warp;

enum class Space : u8 {
  Generic,
  Global,
  Shared,
  SharedCluster,
  Local,
  Parameter,
  Constant,
  Tensor
};

enum class Use : u8 {
  Read,
  ReadOnlyCache, ///< ld.global.nc, which may miss any write of the same kernel.
  StrongRead,    ///< Strong accesses (atomic, volatile, relaxed) do not race with each other.
  StrongWrite,
  Rewrite, ///< A write of the value that is there. Threads may share one such instruction.
  Write,
  Retire, ///< The memory goes away, so every access must be over.
};
constexpr bool writes(Use U) { return U >= Use::StrongWrite; }

/// How an access travels to memory.
enum class Path : u8 {
  Thread,    ///< An ordinary access.
  AsyncCopy, ///< cp.async, tcgen05.ld and tcgen05.st: asynchronous, in no other proxy.
  AsyncProxy ///< Bulk copies and tensor-core operations.
};

/// An action of one or more neighbouring agents.
struct Stamp {
  Agent First = 0;
  Mask Which = 1;
  Time When = 0;
};

/// Who makes an access.
struct Actor {
  const Warp *Issuer;
  const Instruction *At;
  const Clock *Knows;
  Stamp Thread; ///< The issuing thread, which knows its own past.
  Stamp Done;   ///< What others must know of to follow this access.
  Path Via = Path::Thread;
  bool LeavesTrace = true; ///< If not, the access is checked but not remembered.

  /// The same issuer's asynchronous operation.
  Actor async(Path P, Stamp Completion) const { return {Issuer, At, Knows, Thread, Completion, P}; }
};

class RaceChecker {
public:
  /// `Address` is a host address, or any other number that names the location.
  void access(const Actor &Who, Use How, Space Where, u64 Address, u64 Bytes);

private:
  static constexpr u64 GranuleBytes = 16, PageGranules = 256;

  /// A past access to some bytes of a granule, in a list.
  struct Record {
    u32 Next;
    Stamp Done;
    const Instruction *At;
    u16 Bytes;
    u16 WarpIndex;
    Use How;
    Path Via;
  };
  using Page = std::array<u32, PageGranules>;

  u32 &listOf(u64 Granule);
  void accessGranule(const Actor &Who, Use How, Space Where, u64 Granule, u16 Bytes);
  static void check(const Actor &Who, Use How, Space Where, u64 Granule, const Record &Past);
  [[noreturn]] static void report(const char *Problem, const Actor &Who, Use How, Space Where,
                                  u64 Granule, const Record &Past);

  std::unordered_map<u64, Page> Pages;
  std::array<std::pair<u64, Page *>, 64> RecentPages = {};
  std::vector<Record> Records = {{}}; ///< Index 0 ends a list.
  u32 FreeRecords = 0;
};

} // namespace tilec::sim
