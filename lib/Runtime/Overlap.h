//===- Overlap.h - Whether views share memory ---------------------*- C++ -*-===//
//
// The answers are exact, so slices that interleave in one allocation are told apart. For strides so
// irregular that the search is cut short, the answer is yes. No view here is empty, and
// any may be a list.
//
//===----------------------------------------------------------------------===//

#ifndef CLANG_TILE_RUNTIME_OVERLAP_H
#define CLANG_TILE_RUNTIME_OVERLAP_H

#include "Record/Range.h"
#include "Runtime/Arguments.h"

namespace tilec {

/// The addresses of a view's first and last byte. They lie outside 64 bits if they would wrap.
Range spanOf(const ViewArgument &View);

/// Whether two of the view's indices name the same element.
bool folds(const ViewArgument &View);

bool overlap(const ViewArgument &A, const ViewArgument &B);

/// Whether each index names the same memory in both.
bool identical(const ViewArgument &A, const ViewArgument &B);

} // namespace tilec

#endif // CLANG_TILE_RUNTIME_OVERLAP_H
