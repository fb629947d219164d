//===- Remedy.h - A requirement that would mend a proof -----------*- C++ -*-===//

#ifndef CLANG_TILE_OWNERSHIP_REMEDY_H
#define CLANG_TILE_OWNERSHIP_REMEDY_H

#include "Ownership/Finding.h"
#include "Ownership/Term.h"

namespace tilec::ownership {

/// Conditions on a launch that are worth trying as a requirement, likeliest first. They are made of
/// the terms of a failed question, and rule out the launch of its example, if it has one.
TermList suggestRequirements(Terms &T, const TermSet &Parts, const std::array<bool, 3> &LiveAxes,
                             const std::optional<Witness> &Example);

bool mentionsGrid(const Term *X);

} // namespace tilec::ownership

#endif // CLANG_TILE_OWNERSHIP_REMEDY_H
