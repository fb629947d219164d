//===- List.h - Lists of views ------------------------------------*- C++ -*-===//
//
// What a launch needs to know of a list is worked out once, when the list is made. A launch then
// compares two lists in one pass over their sorted spans.
//
//===----------------------------------------------------------------------===//

#ifndef CLANG_TILE_RUNTIME_LIST_H
#define CLANG_TILE_RUNTIME_LIST_H

#include "Record/Range.h"
#include "Runtime/Alignment.h"
#include "tile/list.h"

#include <span>

namespace tilec {

/// Two entries that share memory. A view that is no list counts as a list of itself.
struct Meeting {
  int64_t First = 0, Second = 0;
  /// False if the search gave up there, because too many entries lie between each other's elements.
  bool IsCertain = true;
};

class List : public clang_tile::detail::list_head {
public:
  static constexpr int64_t MostEntries = 1 << 20;

  struct Span {
    Range Bytes;
    int64_t Entry;
  };

  /// From the words of each view. Throws `tile::error`.
  List(const void *Views, int64_t Count, unsigned Rank, unsigned ElementBytes);
  List(const List &) = delete;

  /// The record behind an argument that is a list, and is not empty.
  static const List &of(const ViewArgument &Argument) {
    return static_cast<const List &>(*reinterpret_cast<const list_head *>(Argument.address()));
  }

  /// Writes the words of the argument that stands for this list.
  void describe(void *Argument) const;

  ViewArgument operator[](int64_t Index) const {
    return {&Rows[Index * (1 + 2 * Rank)], Rank, ElementBytes};
  }
  std::span<const int64_t> words() const { return Rows; }
  /// Those of the entries that have elements, by their first bytes.
  std::span<const Span> spans() const { return Spans; }
  Range hull() const { return Hull; }
  /// Two entries that share memory, or twice one whose strides fold it onto itself.
  const std::optional<Meeting> &fold() const { return Fold; }
  /// What all entries have along their last axis.
  ViewAlignment alignment() const { return Aligned; }

private:
  int64_t Count;
  unsigned Rank, ElementBytes;
  std::vector<int64_t> Rows, Longest;
  std::vector<Span> Spans;
  Range Hull = {0, 0};
  std::optional<Meeting> Fold;
  ViewAlignment Aligned;
  std::shared_ptr<void> Table;
};

/// Either may be a list, and neither is empty.
std::optional<Meeting> findMeeting(const ViewArgument &A, const ViewArgument &B);

/// Calls `Visit(entry, number)` for each entry that has elements, or for a view that has some.
template <class Visitor> void forEachEntry(const ViewArgument &Argument, Visitor Visit) {
  if (Argument.empty())
    return;
  if (!Argument.isList())
    return Visit(Argument, 0);
  const List &All = List::of(Argument);
  for (int64_t Number = 0; Number < Argument.extent(0); ++Number)
    if (!All[Number].empty())
      Visit(All[Number], Number);
}

} // namespace tilec

#endif // CLANG_TILE_RUNTIME_LIST_H
