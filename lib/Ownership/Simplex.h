//===- Simplex.h - Linear inequalities over the integers ----------*- C++ -*-===//
//
// Each monomial counts as a variable of its own. The candidate solution is always the origin, so a
// row `P >= 0` is broken when its constant is negative. To mend it, a new variable s >= 0 takes P's
// value and replaces one of P's variables everywhere. A broken row that no variable can raise is a
// contradiction.
//
// All variables, old and new, are integers. So every row may be rounded, which finds most of the
// contradictions that only integers have.
//
//===----------------------------------------------------------------------===//

#ifndef CLANG_TILE_OWNERSHIP_SIMPLEX_H
#define CLANG_TILE_OWNERSHIP_SIMPLEX_H

#include "Ownership/Polynomial.h"

#include "llvm/ADT/ArrayRef.h"

namespace tilec::ownership {

class Simplex {
public:
  /// Adds `P >= 0` for each polynomial. True only if all the rows so far have no solution.
  bool addRefutes(llvm::ArrayRef<Polynomial> Added, int64_t &Budget);
  /// The same, without keeping them.
  bool wouldRefute(llvm::ArrayRef<Polynomial> Added, int64_t &Budget) const;

private:
  struct Row {
    Polynomial Value;
    /// The variable that will stand for it.
    Monomial Name;
  };
  /// An equation that eliminates a variable.
  struct Change {
    Polynomial Zero;
    Monomial Column;
  };

  std::vector<Row> rewrite(llvm::ArrayRef<Polynomial> Added, int64_t &Budget) const;
  static bool mend(std::vector<Row> &Rows, std::vector<Change> &Changes, int64_t &Budget);

  std::vector<Row> Rows;
  std::vector<Change> Changes;
  unsigned Names = 0;
};

} // namespace tilec::ownership

#endif // CLANG_TILE_OWNERSHIP_SIMPLEX_H
