//===- Alignment.cpp - In what steps a view can be moved ------------------===//

#include "Runtime/Alignment.h"
#include "Runtime/List.h"

namespace tilec {

ViewAlignment ViewAlignment::of(const ViewArgument &View, unsigned Inner) {
  constexpr ViewAlignment None = {.Starts = 1};
  if (View.isList())
    return View.empty()               ? ViewAlignment()
           : Inner + 1 == View.rank() ? List::of(View).alignment()
                                      : None;
  const auto InBytes = [&](uint64_t Elements) { return Elements * View.elementBytes(); };
  ViewAlignment Found = {View.address(), InBytes(View.extent(Inner))};
  for (unsigned Axis = 0; Axis < View.rank(); ++Axis) {
    if (View.extent(Axis) == 1)
      continue;
    const int64_t Stride = View.stride(Axis);
    if (Axis == Inner ? Stride != 1 : Stride < 0)
      return None;
    Found.Starts |= Axis == Inner ? 0 : InBytes(Stride);
  }
  return Found;
}

} // namespace tilec
