; A graphics pipeline with a vertex and a pixel stage, and a compute stage, for PAL metadata.
define amdgpu_vs float @vertex(float %x) {
  %y = fmul float %x, %x
  ret float %y
}

define amdgpu_ps float @pixel(float %x, float %y) {
  %z = fadd float %x, %y
  ret float %z
}

@tile = internal addrspace(3) global [256 x i32] poison

define amdgpu_cs void @compute(i32 %i) {
  %slot = getelementptr [256 x i32], ptr addrspace(3) @tile, i32 0, i32 %i
  store volatile i32 %i, ptr addrspace(3) %slot
  ret void
}
