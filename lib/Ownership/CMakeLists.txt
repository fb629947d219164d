tile_add_stage(TileOwnership
  Algebra.cpp
  Conditions.cpp
  Control.cpp
  Encoder.cpp
  Interpreter.cpp
  Ownership.cpp
  Polynomial.cpp
  Prover.cpp
  Reader.cpp
  Report.cpp
  Solver.cpp
  Subject.cpp
  Term.cpp
  Witness.cpp
)

# The copy of Z3 that LLVM itself is linked with.
find_library(TILE_Z3_LIBRARY z3 REQUIRED)
target_link_libraries(TileOwnership PUBLIC ${TILE_Z3_LIBRARY})
