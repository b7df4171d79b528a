super::rules! {
    "A given GPU or ROCm release";

    GPU_NO_CODE "gpu-no-code" Error
        "With `--gpu`: a bundle or object has no code for the processor or its generic target. HIP answers \
         \"invalid device function\" or \"no kernel image is available\"."
        "Build with `--offload-arch`, or use `hsaco retarget` where the message names code that runs unchanged.";
    GPU_FEATURE "gpu-feature" Error
        "With `--gpu`: there is code for the processor, but only for the other setting of `xnack` or `sramecc`."
        "Build for the processor without features, which runs either way. `HSA_XNACK=0` or `1` switches `xnack` on \
         devices that allow it.";
    GPU_MODE "gpu-mode" Warning
        "With `--gpu`: the target id leaves `xnack` or `sramecc` open, and the code loads under only one setting."
        "Pass the full id that `rocminfo` prints, such as `amdgcn-amd-amdhsa--gfx90a:sramecc+:xnack-`.";
    GPU_SPIRV "gpu-spirv" Note
        "With `--gpu`: only SPIR-V matches, which HIP or Intel's driver compiles while it loads the code."
        "Build with `--offload-arch` to save that time.";
    ROCM_VERSION "rocm-version" Error
        "With `--rocm`: the release cannot read the code object version, the generic target or the compressed \
         bundle."
        "Use the release or the compiler option that the message names.";
}
