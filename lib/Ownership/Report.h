//===- Report.h - Findings in words -------------------------------*- C++ -*-===//

#ifndef CLANG_TILE_OWNERSHIP_REPORT_H
#define CLANG_TILE_OWNERSHIP_REPORT_H

#include "Ownership/Subject.h"

namespace tilec::ownership {

/// "file.cu:12", or nothing if that is unknown.
std::string lineOf(const llvm::Instruction &At);

void report(const Finding &F, const Subject &S);

} // namespace tilec::ownership

#endif // CLANG_TILE_OWNERSHIP_REPORT_H
