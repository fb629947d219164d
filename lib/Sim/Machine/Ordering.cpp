// The clocks of a warp's lanes. Lanes share one clock until some of them synchronise alone.
#include "Machine/Machine.h"

namespace tilec::sim {

Actor Warp::actor(unsigned Lane) const {
  const Knowledge *K = Clocks.data();
  while (!(K->Members & laneBit(Lane)))
    ++K;
  const Stamp Self = {Threads, laneBit(Lane), Now};
  return {this, Current, &K->Known, Self, Self};
}

Warp::Issue Warp::issue(unsigned Lane) {
  Issue Result = {actor(Lane), nullptr};
  Result.Kept = std::make_shared<Clock>(*Result.Who.Knows);
  Result.Who.Knows = Result.Kept.get();
  ++Now;
  return Result;
}

/// Makes every clock belong wholly to `M` or not at all. Lanes that have exited go along.
void Warp::separate(Mask M) {
  for (size_t I = 0, Count = Clocks.size(); I < Count; ++I) {
    const Mask Inside = Clocks[I].Members & M;
    if (Inside && (Clocks[I].Members & Live & ~M)) {
      Clocks[I].Members &= ~M;
      Clocks.push_back({Inside, Clocks[I].Known});
    }
  }
}

void Warp::update(Mask M, const std::function<void(Clock &)> &Change) {
  separate(M);
  for (Knowledge &K : Clocks)
    if (K.Members & M)
      Change(K.Known);
}

void Warp::release(Mask M, Clock &Into, bool Relaxed) {
  for (const Knowledge &K : Clocks)
    if (K.Members & M)
      Into.join(K.Known, Relaxed);
  Into.Ordered.learn(Threads, M, Now);
  if (!Relaxed)
    Into.Visible.learn(Threads, M, Now);
  ++Now;
}

void Warp::acquire(Mask M, const Clock &From) {
  update(M, [&](Clock &Known) { Known.join(From); });
}

void Warp::fence(Mask M, View Clock::*Into) {
  update(M, [&](Clock &Known) {
    (Known.*Into).join(Known.Visible);
    (Known.*Into).learn(Threads, M, Now);
  });
  ++Now;
}

void Warp::synchronize(Mask M) {
  M |= ~Live;
  separate(M);
  Knowledge *Merged = nullptr;
  for (Knowledge &K : Clocks) {
    if (!(K.Members & M))
      continue;
    if (!Merged) {
      Merged = &K;
      continue;
    }
    Merged->Members |= std::exchange(K.Members, 0);
    Merged->Known.join(K.Known);
    Merged->Known.TensorAfter.join(K.Known.TensorAfter);
    Merged->Known.Fenced.join(K.Known.Fenced);
  }
  if (Merged)
    Merged->Known.learn(Threads, M, Now++);
  std::erase_if(Clocks, [](const Knowledge &K) { return !K.Members; });
}

} // namespace tilec::sim
