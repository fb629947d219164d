; RUN: %opt -passes=tile-layout -S %s | FileCheck %s

%view = type target("tile.view", float, 2)
%square = type target("tile", float, 64, 64)
%row = type target("tile", float, 1, 2048)
%one = type target("tile", float, 1, 1)

; Each thread gets 16 bytes. The warps' partial sums meet in shared memory.
; CHECK-LABEL: @row_sum()
; CHECK: @tile.load.1x2048xf32b2b3b4b5b6b7b8(
; CHECK: @tile.reduce.1x4xf32_____b0b1(
; CHECK: @tile.share.
; CHECK: @tile.read.1x4xf32_______(
; CHECK: @tile.reduce.1x1xf32_______(
define void @row_sum() #0 {
  %a = call %view (...) @tile.view.view(i32 0) #1
  %a0 = call i64 (...) @tile.extent.i64(%view %a, i32 0) #1
  %a1 = call i64 (...) @tile.extent.i64(%view %a, i32 1) #1
  %c = call %view (...) @tile.view.view(i32 1) #1
  %c0 = call i64 (...) @tile.extent.i64(%view %c, i32 0) #1
  %c1 = call i64 (...) @tile.extent.i64(%view %c, i32 1) #1
  %x = call %row (...) @tile.load.row(%view %a, i32 0, float 0.0, i1 true) #2 [ "axis"(i32 0, i64 0, i64 %a0, i64 0), "axis"(i32 1, i64 0, i64 %a1, i64 0) ]
  %sum = call %one (...) @tile.reduce.one(ptr @add, i32 1, %row %x, float 0.0) #1
  call void (...) @tile.store(%view %c, i32 3, %one %sum, i1 true) [ "axis"(i32 0, i64 0, i64 %c0, i64 0), "axis"(i32 1, i64 0, i64 %c1, i64 0) ]
  ret void
}

; The permutation becomes part of the load. Both accesses run along memory, with one change between.
; CHECK-LABEL: @transpose()
; CHECK-NOT: @tile.permute
; CHECK: @tile.load.64x64xf32a2a3a4a5b{{.*}} [ "axis"(i32 1,
; CHECK-NEXT: @tile.share.
; CHECK-NEXT: @tile.read.64x64xf32b2b3b4b5a
; CHECK-NEXT: @tile.store
define void @transpose() #0 {
  %a = call %view (...) @tile.view.view(i32 0) #1
  %a0 = call i64 (...) @tile.extent.i64(%view %a, i32 0) #1
  %a1 = call i64 (...) @tile.extent.i64(%view %a, i32 1) #1
  %c = call %view (...) @tile.view.view(i32 1) #1
  %c0 = call i64 (...) @tile.extent.i64(%view %c, i32 0) #1
  %c1 = call i64 (...) @tile.extent.i64(%view %c, i32 1) #1
  %x = call %square (...) @tile.load.square(%view %a, i32 0, float 0.0, i1 true) #2 [ "axis"(i32 0, i64 0, i64 %a0, i64 0), "axis"(i32 1, i64 0, i64 %a1, i64 0) ]
  %y = call %square (...) @tile.permute.square(%square %x, i32 1, i32 0) #1
  call void (...) @tile.store(%view %c, i32 3, %square %y, i1 true) [ "axis"(i32 0, i64 0, i64 %c0, i64 0), "axis"(i32 1, i64 0, i64 %c1, i64 0) ]
  ret void
}

define float @add(float %x, float %y) {
  %sum = fadd float %x, %y
  ret float %sum
}

attributes #0 = { "tile-kernel" "target-cpu"="sm_80" "tile-aligned"="0,1" }

declare %view @tile.view.view(...)
declare i64 @tile.extent.i64(...)
declare %row @tile.load.row(...)
declare %one @tile.reduce.one(...)
declare void @tile.store(...)
declare %square @tile.load.square(...)
declare %square @tile.permute.square(...)

attributes #1 = { nounwind willreturn memory(none) }
attributes #2 = { nounwind willreturn memory(inaccessiblemem: read) }
