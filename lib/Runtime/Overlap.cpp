//===- Overlap.cpp - Whether views share memory ---------------------------===//

#include "Runtime/Overlap.h"
#include "Runtime/List.h"

#include <algorithm>
#include <map>
#include <numeric>

namespace tilec {

namespace {
/// Sums of multiples of steps, each step taken up to some number of times.
class Sums {
public:
  void add(Integer Step, Integer Times) {
    if (Step != 0 && Times != 0)
      Steps[Step] += Times;
  }

  /// Whether some sum lies in the range.
  bool reach(const Range &Target) {
    Levels.clear();
    Level Below;
    for (const auto &[Step, Times] : Steps) {
      Levels.push_back({Step, Times, Below.MostBelow + Below.Step * Below.Times,
                        std::gcd(Below.Divisor, static_cast<uint64_t>(Step))});
      Below = Levels.back();
    }
    return reach(Target, Levels.size());
  }

private:
  struct Level {
    Integer Step = 0, Times = 0;
    /// The largest sum of the smaller steps; what divides them and this one.
    Integer MostBelow = 0;
    uint64_t Divisor = 0;
  };

  /// Tries the multiples of the largest step that leave a remainder within the others' reach.
  bool reach(const Range &Target, size_t Count) {
    if (Count == 0)
      return Target.contains(0);
    const Level &Top = Levels[Count - 1];
    if (floorDivide(Target.High, Top.Divisor) * Top.Divisor < Target.Low)
      return false;
    const Integer First = std::max<Integer>(-floorDivide(Top.MostBelow - Target.Low, Top.Step), 0);
    const Integer Last = std::min(floorDivide(Target.High, Top.Step), Top.Times);
    for (Integer Times = First; Times <= Last; ++Times)
      if (--Patience < 0 ||
          reach({Target.Low - Times * Top.Step, Target.High - Times * Top.Step}, Count - 1))
        return true;
    return false;
  }

  std::map<Integer, Integer> Steps;
  std::vector<Level> Levels;
  int Patience = 1 << 18;
};
} // namespace

Range spanOf(const ViewArgument &View) {
  if (View.isList())
    return List::of(View).hull();
  Range Span = {0, 0};
  for (unsigned Axis = 0; Axis < View.rank(); ++Axis) {
    const Integer Reach = Integer{View.stride(Axis)} * (View.extent(Axis) - 1);
    (Reach < 0 ? Span.Low : Span.High) += std::clamp(Reach, -powerOfTwo(64), powerOfTwo(64));
  }
  return {View.address() + Span.Low * View.elementBytes(),
          View.address() + (Span.High + 1) * View.elementBytes() - 1};
}

bool folds(const ViewArgument &View) {
  if (View.isList())
    return List::of(View).fold().has_value();
  const auto Step = [&](unsigned Axis) { return magnitude(View.stride(Axis)); };
  for (unsigned Axis = 0; Axis < View.rank(); ++Axis) {
    if (View.extent(Axis) == 1)
      continue;
    // Can the axes with smaller strides make up for one or more steps along this one?
    const auto IsInner = [&](unsigned Other) {
      return std::pair(Step(Other), Other) < std::pair(Step(Axis), Axis);
    };
    Integer Inner = 0;
    for (unsigned Other = 0; Other < View.rank(); ++Other)
      Inner += IsInner(Other) ? Step(Other) * (View.extent(Other) - 1) : 0;
    if (Inner < Step(Axis))
      continue;
    Sums Moves;
    Moves.add(Step(Axis), View.extent(Axis) - 2);
    for (unsigned Other = 0; Other < View.rank(); ++Other)
      Moves.add(Step(Other), IsInner(Other) ? 2 * Integer{View.extent(Other) - 1} : 0);
    if (Moves.reach(Range::point(Inner - Step(Axis))))
      return true;
  }
  return false;
}

bool overlap(const ViewArgument &A, const ViewArgument &B) {
  if (A.isList() || B.isList())
    return findMeeting(A, B).has_value();
  // Going up from the start of one and down from the end of the other, do two elements meet?
  const Integer Distance = spanOf(B).High - spanOf(A).Low;
  Sums Moves;
  for (const ViewArgument *View : {&A, &B})
    for (unsigned Axis = 0; Axis < View->rank(); ++Axis)
      Moves.add(magnitude(View->stride(Axis)) * View->elementBytes(), View->extent(Axis) - 1);
  return Moves.reach({Distance - (A.elementBytes() - 1) - (B.elementBytes() - 1), Distance});
}

bool identical(const ViewArgument &A, const ViewArgument &B) {
  if (A.rank() != B.rank() || A.elementBytes() != B.elementBytes() || A.isList() != B.isList())
    return false;
  if (A.isList())
    return std::ranges::equal(List::of(A).words(), List::of(B).words());
  if (A.address() != B.address())
    return false;
  for (unsigned Axis = 0; Axis < A.rank(); ++Axis)
    if (A.extent(Axis) != B.extent(Axis) ||
        (A.extent(Axis) > 1 && A.stride(Axis) != B.stride(Axis)))
      return false;
  return true;
}

} // namespace tilec
