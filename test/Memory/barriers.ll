; RUN: %opt -passes=tile-memory -S %s | FileCheck %s

%view = type target("tile.view", float, 2)
%rows = type target("tile", float, target("tile.b0b1b2b3b4a0a1"), 32, 32)
%columns = type target("tile", float, target("tile.a0a1a2a3a4b0b1"), 32, 32)
%shared = type target("tile.shared", float, 1, 128, 32, 32)

; A buffer is reused once it is dead, after a barrier for those still reading it.
; CHECK-LABEL: @reuse()
; CHECK: @tile.share.{{.*}} [[PLACE:#[0-9]+]]
; CHECK-NEXT: @tile.barrier
; CHECK-NEXT: @tile.read.
; CHECK-NEXT: @tile.barrier
; CHECK-NEXT: @tile.share.{{.*}} [[PLACE]]
define void @reuse() #0 {
  %x = call %rows (...) @tile.splat.rows(float 1.0) #1
  %s = call %shared (...) @tile.share.shared(%rows %x) #2
  %y = call %columns (...) @tile.read.columns(%shared %s) #2
  %t = call %shared (...) @tile.share.shared(%columns %y) #2
  ret void
}

; Program order needs a barrier only where another thread may touch the element.
; CHECK-LABEL: @order()
; CHECK: %same =
; CHECK-NEXT: @tile.store
; CHECK-NEXT: %other_view =
; CHECK-NEXT: @tile.barrier
; CHECK-NEXT: %other_layout =
; CHECK-NEXT: @tile.barrier
; CHECK-NEXT: @tile.store
; CHECK-NEXT: @tile.barrier
; CHECK-NEXT: %shifted =
define void @order() #0 {
  %a = call %view (...) @tile.view.view(i32 0) #1
  %a0 = call i64 (...) @tile.extent.i64(%view %a, i32 0) #1
  %a1 = call i64 (...) @tile.extent.i64(%view %a, i32 1) #1
  %b = call %view (...) @tile.view.view(i32 1) #1
  %b0 = call i64 (...) @tile.extent.i64(%view %b, i32 0) #1
  %b1 = call i64 (...) @tile.extent.i64(%view %b, i32 1) #1
  %same = call %rows (...) @tile.load.rows(%view %a, i32 0, float 0.0, i1 true) #2 [ "axis"(i32 0, i64 0, i64 %a0, i64 0), "axis"(i32 1, i64 0, i64 %a1, i64 0) ]
  call void (...) @tile.store(%view %a, i32 3, %rows %same, i1 true) [ "axis"(i32 0, i64 0, i64 %a0, i64 32), "axis"(i32 1, i64 0, i64 %a1, i64 0) ]
  %other_view = call %columns (...) @tile.load.columns(%view %b, i32 0, float 0.0, i1 true) #2 [ "axis"(i32 0, i64 0, i64 %b0, i64 0), "axis"(i32 1, i64 0, i64 %b1, i64 0) ]
  %other_layout = call %columns (...) @tile.load.columns(%view %a, i32 0, float 0.0, i1 true) #2 [ "axis"(i32 0, i64 0, i64 %a0, i64 0), "axis"(i32 1, i64 0, i64 %a1, i64 0) ]
  call void (...) @tile.store(%view %a, i32 3, %rows %same, i1 true) [ "axis"(i32 0, i64 0, i64 %a0, i64 0), "axis"(i32 1, i64 0, i64 %a1, i64 0) ]
  %shifted = call %rows (...) @tile.load.rows(%view %a, i32 0, float 0.0, i1 true) #2 [ "axis"(i32 0, i64 0, i64 %a0, i64 0), "axis"(i32 1, i64 0, i64 %a1, i64 1) ]
  ret void
}

attributes #0 = { "tile-kernel" "target-cpu"="sm_80" "tile-warps"="4" }

declare %rows @tile.splat.rows(...)
declare %shared @tile.share.shared(...)
declare %columns @tile.read.columns(...)
declare %view @tile.view.view(...)
declare i64 @tile.extent.i64(...)
declare %rows @tile.load.rows(...)
declare void @tile.store(...)
declare %columns @tile.load.columns(...)

attributes #1 = { nounwind willreturn memory(none) }
attributes #2 = { nounwind willreturn memory(inaccessiblemem: read) }
