; The stage alone: it tags accesses, takes `require` out, and writes the record.
; RUN: %opt -passes=tile-ownership -S %s | FileCheck %s

; CHECK-LABEL: define void @scale(
; CHECK-NOT: tile.require
; The tags are 2 for a piece, 3 for disjoint, 4 for atomic and 1 for unchecked.
; CHECK: %own = {{.*}} @tile.load.8xi32({{.*}} %in, i32 2,
; CHECK: %next = {{.*}} @tile.load.8xi32({{.*}} %halo, i32 0,
; CHECK: @tile.store({{.*}} %out, i32 2,
; CHECK: @tile.store({{.*}} %flags, i32 3,
; CHECK: @tile.atomic.i32({{.*}} %count, i32 4,
; CHECK: @tile.store({{.*}} %count, i32 1,

; `in` may be `out`. `halo` may be `count`, since nothing reads its first tile. No others may.
; RUN: %opt -passes=tile-ownership,tile-print-record -disable-output %s | tr -d ' \n' \
; RUN:   | FileCheck %s --check-prefix=RECORD
; RECORD: "Message":"therequirementout.extent(0)==in.extent(0)doesnothold"
; RECORD-SAME: "NeedsGrid":false
; RECORD-SAME: "MayAlias":{{\[\[}}0,2],[1,4]]

%view = type target("tile.view", i32, 1)
%tile = type target("tile", i32, 8)
%deal = type target("tile.partition")

define void @scale() "tile-kernel" !tile.record !0 {
entry:
  %in = call %view (...) @tile.view.v1i32(i32 0)
  %halo = call %view (...) @tile.view.v1i32(i32 1)
  %out = call %view (...) @tile.view.v1i32(i32 2)
  %flags = call %view (...) @tile.view.v1i32(i32 3)
  %count = call %view (...) @tile.view.v1i32(i32 4)
  %in.end = call i64 (...) @tile.extent.i64(%view %in, i32 0)
  %halo.end = call i64 (...) @tile.extent.i64(%view %halo, i32 0)
  %out.end = call i64 (...) @tile.extent.i64(%view %out, i32 0)
  %flags.end = call i64 (...) @tile.extent.i64(%view %flags, i32 0)
  %count.end = call i64 (...) @tile.extent.i64(%view %count, i32 0)
  %alike = icmp eq i64 %out.end, %in.end
  call void (...) @tile.require(i1 %alike)
  %tiles = udiv i64 %out.end, 8
  %deal = call %deal (...) @tile.partition.partition(i64 %tiles)
  br label %head

head:
  %turn = phi i64 [ 0, %entry ], [ %turn.next, %body ]
  %more = call i1 (...) @tile.has_piece.i1(%deal %deal, i64 %turn)
  br i1 %more, label %body, label %done

body:
  %piece = call i64 (...) @tile.piece_index.i64(%deal %deal, i64 %turn, i32 0)
  %at = mul i64 %piece, 8
  %after = add i64 %at, 8
  %own = call %tile (...) @tile.load.8xi32(%view %in, i32 0, i32 0, i1 true) [ "axis"(i32 0, i64 0, i64 %in.end, i64 %at) ]
  %next = call %tile (...) @tile.load.8xi32(%view %halo, i32 0, i32 0, i1 true) [ "axis"(i32 0, i64 0, i64 %halo.end, i64 %after) ]
  call void (...) @tile.store(%view %out, i32 0, %tile %own, i1 true) [ "axis"(i32 0, i64 0, i64 %out.end, i64 %at) ]
  call void (...) @tile.store(%view %flags, i32 0, i32 1, i1 true) [ "axis"(i32 -1, i64 0, i64 %flags.end, i64 %piece) ]
  %old = call i32 (...) @tile.atomic.i32(%view %count, i32 0, i32 1, i1 true, i32 0, i32 0, i32 1) [ "axis"(i32 -1, i64 0, i64 %count.end, i64 0) ]
  call void (...) @tile.store(%view %count, i32 1, %tile %next, i1 true) [ "axis"(i32 0, i64 0, i64 %count.end, i64 0) ]
  %turn.next = add i64 %turn, 1
  br label %head

done:
  ret void
}

declare %view @tile.view.v1i32(...) memory(none)
declare i64 @tile.extent.i64(...) memory(none)
declare void @tile.require(...)
declare %deal @tile.partition.partition(...) memory(none)
declare i1 @tile.has_piece.i1(...) memory(none)
declare i64 @tile.piece_index.i64(...) memory(none)
declare %tile @tile.load.8xi32(...)
declare void @tile.store(...)
declare i32 @tile.atomic.i32(...)

!0 = !{!"{\22Arguments\22: [{\22Name\22: \22in\22, \22Rank\22: 1}, {\22Name\22: \22halo\22, \22Rank\22: 1}, {\22Name\22: \22out\22, \22Rank\22: 1}, {\22Name\22: \22flags\22, \22Rank\22: 1}, {\22Name\22: \22count\22, \22Rank\22: 1}]}"}
