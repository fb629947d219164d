//===- List.cpp - Lists of views ------------------------------------------===//

#include "Runtime/List.h"
#include "Runtime/Admission.h"
#include "Runtime/Overlap.h"
#include "Runtime/Target.h"

#include <algorithm>

namespace tilec {

namespace {
/// One side of a sweep through memory.
struct Side {
  Side(const List &All) : All(&All), Ahead(All.spans()) {}
  Side(const ViewArgument &View) : View(&View) {
    if (View.isList()) {
      Ahead = (All = &List::of(View))->spans();
    } else {
      Only = {spanOf(View), 0};
      Ahead = {&Only, 1};
    }
  }

  ViewArgument operator[](int64_t Entry) const { return All ? (*All)[Entry] : *View; }

  const List *All = nullptr;
  const ViewArgument *View = nullptr;
  List::Span Only = {};
  /// The spans that the sweep has yet to reach, and those that it may still be in.
  std::span<const List::Span> Ahead;
  std::vector<const List::Span *> Open;
};
} // namespace

/// Compares the entries whose spans meet. The two sides may be one.
static std::optional<Meeting> sweep(Side &A, Side &B) {
  // Spans of separate arrays never meet, so only slices that interleave use this up.
  size_t Comparisons = (1 << 16) + 16 * (A.Ahead.size() + B.Ahead.size());
  while (!A.Ahead.empty() || !B.Ahead.empty()) {
    const bool FromA =
        B.Ahead.empty() || (!A.Ahead.empty() && A.Ahead[0].Bytes.Low < B.Ahead[0].Bytes.Low);
    Side &Own = FromA ? A : B, &Other = FromA ? B : A;
    const List::Span &Next = Own.Ahead.front();
    Own.Ahead = Own.Ahead.subspan(1);
    std::erase_if(Other.Open, [&](const auto *Old) { return Old->Bytes.High < Next.Bytes.Low; });
    for (const List::Span *Old : Other.Open)
      if (--Comparisons == 0 || overlap(Own[Next.Entry], Other[Old->Entry]))
        return Meeting{(FromA ? Next : *Old).Entry, (FromA ? *Old : Next).Entry, Comparisons != 0};
    Own.Open.push_back(&Next);
  }
  return std::nullopt;
}

std::optional<Meeting> findMeeting(const ViewArgument &A, const ViewArgument &B) {
  Side First(A), Second(B);
  return sweep(First, Second);
}

List::List(const void *Views, int64_t Count, unsigned Rank, unsigned ElementBytes)
    : list_head(), Count(Count), Rank(Rank), ElementBytes(ElementBytes), Longest(Rank) {
  if (Count > MostEntries)
    throw tile::error("a list has at most " + std::to_string(MostEntries) + " views, not " +
                      std::to_string(Count));
  if (Count == 0)
    return;
  Rows.resize(Count * (1 + 2 * Rank));
  std::memcpy(Rows.data(), Views, Rows.size() * sizeof(int64_t));
  rows = Rows.data();

  for (int64_t Entry = 0; Entry < Count; ++Entry) {
    const ViewArgument View = (*this)[Entry];
    const std::string Name = "list[" + std::to_string(Entry) + "]";
    if (const std::optional<std::string> Why = whyInvalid(View, Name))
      throw tile::error(*Why);
    for (unsigned Axis = 0; Axis < Rank; ++Axis)
      Longest[Axis] = std::max(Longest[Axis], View.extent(Axis));
    if (View.empty())
      continue;
    const Range Bytes = spanOf(View);
    if (!Range::ofUnsigned(63).contains(Bytes))
      throw tile::error("the extents and strides of '" + Name + "' reach beyond all addresses");
    Spans.push_back({Bytes, Entry});
    Hull.High = std::max(Hull.High, Bytes.High);
    Aligned.include(ViewAlignment::of(View, Rank - 1));
    if (!Fold && folds(View))
      Fold = {Entry, Entry};
  }
  std::ranges::sort(Spans, {},
                    [](const Span &Each) { return std::pair(Each.Bytes.Low, Each.Entry); });
  Hull.Low = Spans.empty() ? 0 : Spans.front().Bytes.Low;
  if (Side All(*this); !Fold)
    Fold = sweep(All, All);
  Table = {allocateBytes(Rows.size() * sizeof(int64_t), Rows.data()), tile::detail::release};
}

void List::describe(void *Argument) const {
  std::vector<int64_t> Words = {reinterpret_cast<int64_t>(static_cast<const list_head *>(this)),
                                Count};
  Words.insert(Words.end(), Longest.begin(), Longest.end());
  Words.push_back(reinterpret_cast<int64_t>(Table.get()));
  Words.resize(Words.size() + Rank);
  std::memcpy(Argument, Words.data(), Words.size() * sizeof(int64_t));
}

} // namespace tilec

clang_tile::detail::list_head *clang_tile::detail::make_list(const void *Views, int64_t Count,
                                                             int Rank, size_t ElementBytes,
                                                             void *Words) {
  auto *Made = new tilec::List(Views, Count, Rank, ElementBytes);
  Made->describe(Words);
  return Made;
}

void clang_tile::detail::free_list(list_head *List) noexcept {
  delete static_cast<tilec::List *>(List);
}
