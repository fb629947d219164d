; RUN: %opt -passes=tile-memory -S %s | FileCheck %s -DSTAGES=4
; RUN: sed 's/sm_90a/sm_120a/' %s | %opt -passes=tile-memory -S | FileCheck %s -DSTAGES=2
; RUN: sed 's/"tile-kernel"/& "tile-occupancy"="2"/' %s | %opt -passes=tile-memory -S | FileCheck %s -DSTAGES=2
; RUN: sed 's/"tile-kernel"/& "tile-stages"="5"/' %s | not %opt -passes=tile-memory -S 2>&1 | FileCheck %s --check-prefix=FULL

; A ring is as deep as the target has room for, unless the user names a depth.
; CHECK: "offset"="0" "stages"="[[STAGES]]"
; FULL: needs 245840 bytes of shared memory, and a block on sm_90a can have 232448; ask for fewer stages

%ring = type target("tile.ring")

define void @kernel() "tile-kernel" "target-cpu"="sm_90a" "tile-warps"="8" {
  %ring = call %ring (...) @tile.ring.ring(i32 1, i32 49152, i32 49152, i32 2, i32 8)
  ret void
}

declare %ring @tile.ring.ring(...)

attributes #1 = { nounwind willreturn memory(none) }
attributes #2 = { nounwind willreturn memory(inaccessiblemem: read) }
