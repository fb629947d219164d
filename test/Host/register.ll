; On the CPU target a kernel announces its record at start-up, once however often the stage runs.
; RUN: %opt -passes='tile-host,tile-host,default<O2>' -S "%s" | FileCheck "%s"

; CHECK: @record = {{.*}}\22Name\22:\22add\22
; CHECK: @llvm.global_ctors = appending global [1 x {{.*}} { i32 100, ptr @tile.register,
; CHECK: define linkonce_odr void @add()
; CHECK: define internal void @tile.register()
; CHECK-NEXT: call void @__tile_register_kernel(ptr nonnull @add, ptr nonnull @record)
; CHECK-NEXT: ret void

define linkonce_odr void @add() !tile.record !0 {
  ret void
}

!0 = !{!"{\22Name\22:\22add\22}"}
