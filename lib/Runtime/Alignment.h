//===- Alignment.h - In what steps a view can be moved ----------*- C++ -*-===//

#ifndef CLANG_TILE_RUNTIME_ALIGNMENT_H
#define CLANG_TILE_RUNTIME_ALIGNMENT_H

#include "Runtime/Arguments.h"

namespace tilec {

/// What `AlignedView` asks about. A power of two divides several numbers if it divides their
/// bitwise or, so that is all that is kept of them.
struct ViewAlignment {
  /// The address and the other axes' strides, in bytes. Odd if rows are not contiguous.
  uint64_t Starts = 0;
  uint64_t RowBytes = 0;

  /// The view may be empty, or a list.
  static ViewAlignment of(const ViewArgument &View, unsigned Inner);

  void include(const ViewAlignment &Other) {
    Starts |= Other.Starts;
    RowBytes |= Other.RowBytes;
  }
  bool allows(unsigned Bytes, bool Ragged = false) const {
    return ((Starts | (Ragged ? 0 : RowBytes)) & (Bytes - 1)) == 0;
  }
};

} // namespace tilec

#endif // CLANG_TILE_RUNTIME_ALIGNMENT_H
