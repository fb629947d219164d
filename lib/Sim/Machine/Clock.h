// Vector clocks: what a thread knows to have happened.
//
// An *agent* is something whose actions are numbered in order: a thread, a thread's cp.async
// copies, a warp's wgmma operations, the copies that complete on one mbarrier. A clock holds, for
// each agent, the number of its latest action that is known. Synchronisation joins clocks.
//
// Knowing of an action is not always enough. A wgmma may read a thread's store only if a proxy
// fence lies between them. So a clock has several *views*, and a fence copies one into another.
#pragma once

#include "Support.h"

#include <algorithm>
#include <array>
#include <vector>

namespace tilec::sim {

using Agent = u32;
using Time = u32;

/// The kernel before this one, under programmatic dependent launch. It ends at time 1.
constexpr Agent EarlierKernel = 0;

class View {
public:
  Time operator[](Agent A) const { return A < Times.size() ? Times[A] : 0; }

  /// Learns of the agents `First + Lane`, for each of the lanes.
  void learn(Agent First, Mask Which, Time T) {
    if (const size_t Needed = First + std::bit_width(Which); Times.size() < Needed)
      Times.resize(Needed);
    for (const unsigned Lane : Lanes{Which})
      Times[First + Lane] = std::max(Times[First + Lane], T);
  }
  void join(const View &Other);

private:
  std::vector<Time> Times;
};

struct Clock {
  // These views travel with synchronisation.
  View Ordered;      ///< Actions that are over.
  View Visible;      ///< Writes that ordinary accesses see.
  View AsyncShared;  ///< Accesses to shared memory that the async proxy follows.
  View AsyncGlobal;  ///< The same for global memory.
  View TensorBefore; ///< tcgen05 operations behind a tcgen05.fence::before_thread_sync.
  // These stay with the thread.
  View TensorAfter; ///< tcgen05 operations that this thread's next ones follow.
  View Fenced;      ///< Writes behind a memory fence, which even a relaxed arrival publishes.

  void learn(Agent First, Mask Which, Time T) {
    Ordered.learn(First, Which, T);
    Visible.learn(First, Which, T);
  }
  /// Takes in what another thread has published.
  void join(const Clock &Other, bool Relaxed = false);
};

} // namespace tilec::sim
