//===- Copies.cpp - Arguments that a trial may overwrite ------------------===//

#include "Tune/Copies.h"
#include "Runtime/Overlap.h"
#include "Runtime/Target.h"
#include "Tune/Device.h"
#include "tile/tensor.h"

#include <algorithm>
#include <new>

using namespace tilec;

/// Allocations start at multiples of this, and nothing depends on a coarser alignment.
static constexpr size_t Alignment = 256;

namespace {
/// The bytes from `Begin` up to `End`, and the views that lie in them.
struct Group {
  uintptr_t Begin, End;
  std::vector<const KernelArgument *> Views;
};
} // namespace

/// Views whose spans meet, directly or through others, form a group.
static std::vector<Group> groupViews(const LaunchRecord &Record, const void *const *Parameters) {
  std::vector<Group> Singles, Groups;
  for (const KernelArgument &Argument : Record.Arguments) {
    const ViewArgument View(Argument, Parameters);
    if (!Argument.Rank || View.empty())
      continue;
    const auto [First, Last] = spanOf(View);
    if (First < 0 || Last >= INT64_MAX)
      throw tile::error("'" + Argument.Name + "' reaches outside all memory");
    Singles.push_back(
        {static_cast<uintptr_t>(First), static_cast<uintptr_t>(Last) + 1, {&Argument}});
  }
  std::ranges::sort(Singles, {}, &Group::Begin);
  for (const Group &Single : Singles) {
    if (Groups.empty() || Single.Begin >= Groups.back().End)
      Groups.push_back({Single.Begin, Single.End, {}});
    Groups.back().End = std::max(Groups.back().End, Single.End);
    Groups.back().Views.push_back(Single.Views.front());
  }
  return Groups;
}

Copies::Copies(const LaunchRecord &Record, const tile::detail::tuning_request &Request) {
  for (const size_t Bytes : Request.parameter_bytes) {
    Memory.emplace_back(operator new(Bytes, std::align_val_t{Alignment}), [](void *Parameter) {
      operator delete(Parameter, std::align_val_t{Alignment});
    });
    Parameters.push_back(
        std::memcpy(Memory.back().get(), Request.parameters[Parameters.size()], Bytes));
  }

  for (const auto &[Begin, End, Views] : groupViews(Record, Request.parameters)) {
    if (std::ranges::none_of(Views, &KernelArgument::Writable))
      continue;
    const size_t Skew = Begin % Alignment, Bytes = End - Begin;
    Memory.emplace_back(allocateBytes(Skew + Bytes, nullptr), tile::detail::release);
    char *Copy = static_cast<char *>(Memory.back().get()) + Skew;
    Regions.push_back({reinterpret_cast<const char *>(Begin), Copy, Bytes});
    for (const KernelArgument *View : Views) {
      const char *Moved = Copy + (ViewArgument(*View, Request.parameters).address() - Begin);
      std::memcpy(static_cast<char *>(Parameters[View->Parameter]) + View->Offset,
                  static_cast<const void *>(&Moved), sizeof Moved);
    }
  }
}

void Copies::refresh(tile::stream_t Stream) const {
  for (const Region &Each : Regions)
    copyOnStream(Each.Copy, Each.Original, Each.Bytes, Stream);
}
