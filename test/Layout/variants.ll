; RUN: %opt -passes=tile-variants -S %s | FileCheck %s
; RUN: sed 's/sm_80/sm_75/' %s | not %opt -passes=tile-variants -S 2>&1 | FileCheck %s --check-prefix=OLD
; RUN: sed 's/%c, i32 3/%c, i32 0/' %s | not %opt -passes=tile-variants -S 2>&1 | FileCheck %s --check-prefix=UNOWNED

; The fast variant assumes alignment of the large views, and not of the small one between them.
; CHECK-LABEL: define void @kernel()
; CHECK-NEXT: llvm.trap
; CHECK: define void @"kernel$fast"() [[FAST:#[0-9]+]]
; CHECK: define void @"kernel$ragged16"() [[WIDE:#[0-9]+]]
; CHECK: define void @"kernel$ragged8"() [[NARROW:#[0-9]+]]
; CHECK-NOT: ragged4
; CHECK: define void @"kernel$general"() [[GENERAL:#[0-9]+]]
; CHECK: attributes [[FAST]] = { "target-cpu"="sm_80" "tile-aligned"="0,2" "tile-kernel"
; CHECK: attributes [[WIDE]] = { "target-cpu"="sm_80" "tile-aligned"="0,2" {{.*}} "tile-ragged"="4"
; CHECK: attributes [[NARROW]] = { "target-cpu"="sm_80" "tile-aligned"="0,2" {{.*}} "tile-ragged"="2"
; CHECK: attributes [[GENERAL]] = { "target-cpu"="sm_80" "tile-fallback" "tile-kernel"
; OLD: need --cuda-gpu-arch=sm_80 or later, not sm_75
; UNOWNED: this write has no owner

%view = type target("tile.view", float, 2)
%tile = type target("tile", float, 64, 64)
%row = type target("tile", float, 1, 64)

define void @kernel() "tile-kernel" "target-cpu"="sm_80" {
  %a = call %view (...) @tile.view.view(i32 0) #1
  %a0 = call i64 (...) @tile.extent.i64(%view %a, i32 0) #1
  %a1 = call i64 (...) @tile.extent.i64(%view %a, i32 1) #1
  %bias = call %view (...) @tile.view.view(i32 1) #1
  %bias0 = call i64 (...) @tile.extent.i64(%view %bias, i32 0) #1
  %bias1 = call i64 (...) @tile.extent.i64(%view %bias, i32 1) #1
  %c = call %view (...) @tile.view.view(i32 2) #1
  %c0 = call i64 (...) @tile.extent.i64(%view %c, i32 0) #1
  %c1 = call i64 (...) @tile.extent.i64(%view %c, i32 1) #1
  %x = call %tile (...) @tile.load.tile(%view %a, i32 0, float 0.0, i1 true) #2 [ "axis"(i32 0, i64 0, i64 %a0, i64 0), "axis"(i32 1, i64 0, i64 %a1, i64 0) ]
  %y = call %row (...) @tile.load.row(%view %bias, i32 0, float 0.0, i1 true) #2 [ "axis"(i32 0, i64 0, i64 %bias0, i64 0), "axis"(i32 1, i64 0, i64 %bias1, i64 0) ]
  call void (...) @tile.store(%view %c, i32 3, %tile %x, i1 true) [ "axis"(i32 0, i64 0, i64 %c0, i64 0), "axis"(i32 1, i64 0, i64 %c1, i64 0) ]
  ret void
}

declare %view @tile.view.view(...)
declare i64 @tile.extent.i64(...)
declare %tile @tile.load.tile(...)
declare %row @tile.load.row(...)
declare void @tile.store(...)

attributes #1 = { nounwind willreturn memory(none) }
attributes #2 = { nounwind willreturn memory(inaccessiblemem: read) }
