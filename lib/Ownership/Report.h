//===- Report.h - Findings in words -------------------------------*- C++ -*-===//

#ifndef CLANG_TILE_OWNERSHIP_REPORT_H
#define CLANG_TILE_OWNERSHIP_REPORT_H

#include "Ownership/Subject.h"

namespace tilec::ownership {

void report(const Finding &F, const Subject &S);

} // namespace tilec::ownership

#endif // CLANG_TILE_OWNERSHIP_REPORT_H
