super::rules! {
    "A given GPU, launch or ROCm release";

    GPU_NO_CODE "gpu-no-code" Error NoRepair
        "With `--gpu`: a bundle or object has no code for the processor or its generic target. HIP answers \
         \"invalid device function\" or \"no kernel image is available\". Code that only some releases find is a \
         warning, and an error under the `--rocm` of the others."
        "Build with `--offload-arch`, or use `hsaco retarget -t OLD --to NEW` where the message names code that runs \
         unchanged. `--add` keeps the old code too."
        evidence "Run under HIP 6.3, which launches nothing. Generic code and kpack archives that only some releases \
         find are in the manual's table of releases.";
    GPU_FEATURE "gpu-feature" Error NoRepair
        "With `--gpu`: there is code for the processor, but only for the other setting of `xnack` or `sramecc`."
        "Build for the processor without features, which runs either way. `HSA_XNACK=0` or `1` switches `xnack` on \
         devices that allow it."
        evidence "Run under HIP 6.3 for each feature. It launches nothing.";
    GPU_MODE "gpu-mode" Warning NoRepair
        "With `--gpu`: the target id leaves `xnack` or `sramecc` open, and the code loads under only one setting."
        "Pass the full id that `rocminfo` prints, such as `amdgcn-amd-amdhsa--gfx90a:sramecc+:xnack-`.";
    GPU_UNLINKED "gpu-unlinked" Error NoRepair
        "With `--gpu`: the object for this device is relocatable, and the loader refuses it."
        "Link it with `ld.lld -shared`."
        evidence "Run under HIP 6.3 and 7.2, which refuse the object.";
    GPU_MISSING_KERNEL "gpu-missing-kernel" Warning NoRepair
        "With `--gpu`: the host binary names a kernel that its bundle has for other targets, but not for this one. \
         HIP aborts if the program launches it there. All instances of a template make one finding."
        "Compile the kernel for every target, if need be with an empty body, or launch it only where it exists."
        evidence "Run under HIP 6.3, which launches the other kernels, and aborts on this one.";
    GPU_MISSING_VARIABLE "gpu-missing-variable" Warning NoRepair
        "With `--gpu`: the host binary names a variable that its bundle has for other targets, but not for this one. \
         Or an x86-64 host registers one that no target has. HIP aborts if the program asks for it there."
        "Define the variable for every target."
        evidence "Run under HIP 6.3 and 7.2, which abort in `hipGetSymbolAddress`.";
    GPU_MISSING_FILE "gpu-missing-file" Warning NoRepair
        "With `--gpu`: in a set of files that are named after their GPUs, another GPU has a file that this one \
         lacks."
        "Nothing, if the program never asks for it on this GPU. Else build it, or use `hsaco retarget --add`.";
    TENSILE_MISSING_FILE "tensile-missing-file" Error NoRepair
        "With `--gpu`: a folder of Tensile's lacks the GPU's master catalogue, or a catalogue or a code object that \
         this leads to. Or hipBLASLt's `_Mapping` file or ExtOp catalogue is missing, or has no entry for the GPU. The \
         library aborts, crashes or fails the call when it needs that file."
        "Install the missing file. If another GPU's code runs unchanged, `hsaco retarget --add` writes all of them."
        evidence "Run with rocBLAS 7.2, whose `sgemm` fails without the master, its own catalogue or its code object. \
         Run with hipBLASLt 7.1.1, whose softmax aborts without the ExtOp catalogue or the GPU's entry and fails \
         without the code object, and whose `getAlgosFromIndex` fails without the `_Mapping` file. For the rest: read \
         in Tensile's and TensileLite's source, and not run.";
    TENSILE_MISSING_KERNEL "tensile-missing-kernel" Error NoRepair
        "With `--gpu`: one of Tensile's catalogues names a kernel that its code object lacks. The call that chooses \
         it fails."
        "Take the catalogue and the code object from the same build."
        evidence "Run with rocBLAS 7.2, which fails the call.";
    TENSILE_DAMAGED "tensile-damaged" Error NoRepair
        "With `--gpu`: a catalogue of Tensile's that the GPU needs is blank or cut short, or cannot be unpacked."
        "Install the file again."
        evidence "Run with rocBLAS 7.2, which crashes on one that is cut short, and with hipBLASLt 7.1.1, whose \
         `getAlgosFromIndex` fails on an empty `_Mapping` file.";
    GPU_SPIRV "gpu-spirv" Note NoRepair
        "With `--gpu`: only SPIR-V matches, which HIP or Intel's driver compiles while it loads the code."
        "Build with `--offload-arch` to save that time.";
    LAUNCH_LDS "launch-lds" Error NoRepair
        "With `--dynamic-lds`, or Triton's JSON file beside the object: the kernel's LDS and what the launch adds are \
         more than a workgroup can have."
        "Launch it with less, or use smaller tiles or fewer stages."
        evidence "Read in CLR, which answers \"No local memory available\", and in Triton's `compiler.py`, which \
         raises `OutOfResources`. Not run.";
    LAUNCH_WORKGROUP_SIZE "launch-workgroup-size" Error NoRepair
        "With `--workgroup-size`, or Triton's JSON file: the size is above `.max_flat_workgroup_size`, is not \
         `.reqd_workgroup_size`, or needs more VGPRs than a compute unit has."
        "Launch it with a size that it is built for, or build it with other launch bounds."
        evidence "Read in CLR's `hip_module.cpp`, which answers \"larger than launch bounds\". For a required size \
         and for VGPRs, see `required-workgroup-size`. Not run.";
    KPACK_MISSING "kpack-missing" Warning NoRepair
        "kpack has moved a library's GPU code to archives, and none is on its search path. With `--gpu`, that is \
         `gpu-no-code`."
        "Install the package with the code for your GPU. For a wheel, check that one in the same command.";
    ROCM_VERSION "rocm-version" Error
        Repair("Converts code object v3 to v4, and v6 to v5 if nothing in it needs v6. Gives a compressed bundle a \
         form that the release reads.")
        "With `--rocm`: the release does not take the code object version, the processor, a kernel's hidden \
         argument or stack, the triple, the compressed bundle, SPIR-V or the kpack archive. Without it, a warning: \
         a host binary has compressed bundles, but is linked to HIP 5 or earlier."
        "Use the release or the compiler option that the message names. No tool can convert between v4 and v5: their \
         hidden arguments differ, and are built into the code."
        evidence "The manual's table of releases says for each row whether it was run or read.";
}
