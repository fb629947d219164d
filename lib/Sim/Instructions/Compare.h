// What integer and floating `setp` and `set` share.
#pragma once

#include "Instructions/Decoder.h"

namespace tilec::sim {

/// How two values compare.
enum Relation : u8 { Less, Equal, Greater, Unordered };

/// Fills a row with the relation of the operands in each lane, for one element of a packed type.
using Comparer = std::function<void(const Row &A, const Row &B, unsigned Element, Row &Relations)>;

/// `setp`, or `set` if there is a `Result` type.
Action decodeComparison(Decoder &D, std::optional<Type> Result, Type Source, Comparer Compare);

} // namespace tilec::sim
