#include "Machine/Clock.h"

namespace tilec::sim {

void View::join(const View &Other) {
  const size_t Count = Other.Times.size();
  if (Times.size() < Count)
    Times.resize(Count);
  for (size_t A = 0; A < Count; ++A)
    Times[A] = std::max(Times[A], Other.Times[A]);
}

void Clock::join(const Clock &Other, bool Relaxed) {
  Ordered.join(Other.Ordered);
  Visible.join(Relaxed ? Other.Fenced : Other.Visible);
  AsyncShared.join(Other.AsyncShared);
  AsyncGlobal.join(Other.AsyncGlobal);
  TensorBefore.join(Other.TensorBefore);
}

} // namespace tilec::sim
