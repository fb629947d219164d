; RUN: %opt -passes=tile-lower -S %s | FileCheck %s

; CHECK: @"kernel$tile_record" = {{.*}}kernel$fast\22,\22TensorMaps\22:[],\22Threads\22:32
; CHECK: define ptx_kernel void @"kernel$fast"([5 x i64] %0, [5 x i64] %1, [6 x i32] %2)
; One guarded load of 16 bytes, a tree over its four elements, and five shuffles over the lanes.
; CHECK: ld.global.v4.b32
; CHECK-COUNT-3: fadd float
; CHECK-COUNT-5: @llvm.nvvm.shfl.sync.bfly.i32
; CHECK-NOT: call{{.*}}shfl
; CHECK: st.global.b32
; CHECK-NOT: call{{.*}}@tile.
; CHECK: "nvvm.maxntid"="32"

target triple = "nvptx64-nvidia-cuda"

%view = type target("tile.view", float, 2)
%row = type target("tile", float, target("tile.b2b3b4b5b6"), 1, 128)
%one = type target("tile", float, target("tile._____"), 1, 1)

define float @add(float %x, float %y) {
  %sum = fadd float %x, %y
  ret float %sum
}

define ptx_kernel void @kernel() {
  unreachable
}

define void @"kernel$fast"() #0 !tile.record !0 {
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

attributes #0 = { "tile-kernel" "tile-origin"="kernel" "target-cpu"="sm_80" "tile-aligned"="0" "tile-warps"="1" }
!0 = !{!"{\22Arguments\22:[{\22Bytes\22:4,\22Rank\22:2},{\22Bytes\22:4,\22Rank\22:2}]}"}

declare %view @tile.view.view(...)
declare i64 @tile.extent.i64(...)
declare %row @tile.load.row(...)
declare %one @tile.reduce.one(...)
declare void @tile.store(...)

attributes #1 = { nounwind willreturn memory(none) }
attributes #2 = { nounwind willreturn memory(inaccessiblemem: read) }
