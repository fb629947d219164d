//===- Checks.cpp - What a launch must satisfy ----------------------------===//

#include "Record/LaunchRecord.h"

namespace tilec {

std::string nameOf(const Expression &Input, const LaunchRecord &Record) {
  if (Input.Op == Operator::Blocks)
    return "num_blocks(" + std::to_string(Input.Operands[0]) + ")";
  const std::string &Name = Record.Arguments[Input.Operands[0]].Name;
  if (Input.Op == Operator::Scalar)
    return Name;
  return Name + (Input.Op == Operator::Extent ? ".extent(" : ".stride(") +
         std::to_string(Input.Operands[1]) + ")";
}

} // namespace tilec
