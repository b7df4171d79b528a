super::rules! {
    "HSA: symbols and descriptors";

    STRIPPED "stripped" Error
        Repair("Rebuilds `.symtab` and `.strtab` from `.dynsym`, which has all that the loader needs.")
        "`.symtab` or `.strtab` is gone. The loader reports success but finds no kernels, and HIP refuses the object."
        "Strip with `llvm-strip --strip-debug` at most."
        evidence "Run under HIP 6.3, which crashes without `.symtab` and refuses the object without `.strtab`.";
    MISSING_DESCRIPTOR "missing-descriptor" Error NoRepair
        "A kernel's `.symbol` is no global descriptor symbol of `.symtab`. One such kernel fails the whole module."
        "Correct `.symbol`, or make the symbol global. `hsaco rename` changes every copy of a name."
        evidence "Run under HIP 6.3, which refuses the object.";
    UNDESCRIBED_KERNEL "undescribed-kernel" Warning NoRepair
        "No kernel of the metadata names this descriptor, so only a plain HSA client can launch it. With `--rocm` it \
         is an error."
        "Add the kernel to the metadata."
        evidence "Run under HIP 6.3 and 7.2, which crash when asked for the kernel.";
    MISSING_FUNCTION "missing-function" Warning NoRepair
        "No global function has the kernel's `.name`, so `hipModuleGetFunction` does not find it. With `--rocm` it is \
         an error."
        "Give the function and the kernel one name, and make the function global."
        evidence "Run under HIP 6.3 and 7.2, which crash when asked for the function's name.";
    UNEXPORTED_SYMBOL "unexported-symbol" Warning NoRepair
        "`.dynsym` cannot be read, or lacks a kernel's function or a global variable of `.symtab`. HIP does not find \
         it in a module. With `--rocm` it is an error, except in a host binary, which registers its names itself."
        "Link again with `ld.lld -shared`."
        evidence "Run under HIP 6.3 and 7.2, which answer `hipErrorNotFound`, or refuse the module.";
    UNREGISTERED_VARIABLE "unregistered-variable" Warning NoRepair
        "A variable of `.dynsym` is no global variable of `.symtab`, so the loader has no address for it. With \
         `--rocm` it is an error."
        "Link again, and do not strip or localise the symbol."
        evidence "Run under HIP 6.3 and 7.2, which crash when asked for the variable.";
    VARIABLE_ADDRESS "variable-address" Error NoRepair
        "A global variable has no section, lies outside its section, is not loaded at its address, or asks for an \
         alignment of 4 GiB. The loader crashes, or the host reads and writes other memory than the variable's. It also \
         refuses a symbol that has the type of a v2 kernel and no room for one."
        "Link again. A tool that moves a section must also move its symbols and its segment."
        evidence "Run under HIP 6.3 and 7.2, which crash without a section or a segment. That the address goes \
         unchecked: read in ROCr's `executable.cpp`.";
    DUPLICATE_SYMBOL "duplicate-symbol" Error NoRepair
        "Two global variables or descriptors have one name. The loader refuses the object."
        "Rename one of them."
        evidence "Run under HIP 6.3, which refuses the object.";
    UNDEFINED_SYMBOL "undefined-symbol" Error NoRepair
        "The object needs a symbol that it does not define. Unless a plain HSA client defines it first, the loader \
         refuses the object or leaves the code a null address."
        "Link the object or device library that defines it."
        evidence "Run under HIP 6.3, which crashes on an undefined variable. Relocations: read in ROCr's \
         `executable.cpp`.";
    RELOCATION "relocation" Error NoRepair
        "The loader cannot apply a dynamic relocation: it knows only RELA entries of the types ABS32, ABS32_LO, \
         ABS32_HI, ABS64 and RELATIVE64, inside a PT_LOAD, and with a symbol that it can read."
        "Link again with `ld.lld -shared`."
        evidence "Run under HIP 6.3, which refuses another type. The list of types: read in ROCr's \
         `executable.cpp`.";
    DESCRIPTOR_ADDRESS "descriptor-address" Error NoRepair
        "The GPU cannot read the descriptor: its address is not aligned, or no PT_LOAD puts its bytes there."
        "Put `.p2align 6` before `.amdhsa_kernel`, in `.rodata`."
        evidence "Read in LLVM's AMDGPUUsage: the command processor needs the alignment. ROCr's `executable.cpp` \
         loads nothing but PT_LOADs.";
    ENTRY_POINT "entry-point" Error NoRepair
        "The descriptor's entry is not a multiple of 256, or is not in the loaded code. The GPU would run other bytes. \
         A kernel without instructions may start where the code ends."
        "Put `.p2align 8` before the kernel, or correct `kd.kernel_code_entry_byte_offset`."
        evidence "Run under HIP 6.3, which launches it unchecked, so the simulated GPU faults. The alignment: read \
         in AMDGPUUsage.";
    ENTRY_SYMBOL "entry-symbol" Warning NoRepair
        "No function symbol starts at the descriptor's entry, which may point into the middle of other code."
        "Correct `kd.kernel_code_entry_byte_offset`, or give the kernel `.type NAME,@function`.";
    SEGMENT_SIZE_MISMATCH "segment-size-mismatch" Error
        Repair("Gives both copies the larger size, if the GPU can provide it.")
        "The metadata and the descriptor give different sizes for LDS, scratch or the arguments. HIP goes by the \
         metadata and plain HSA clients by the descriptor, so one of them gives the kernel too little. In code object \
         v2, whose runtimes read only the descriptor, it is a warning; too little in the metadata is an error from \
         `--rocm 3.1` on. LDS that only the metadata states is a warning too."
        "Set the key with `hsaco set`, which changes both copies."
        evidence "Run under HIP 6.3: sizes that are too small in the metadata give wrong numbers or a fault. Read in \
         ROCr's `executable.cpp`: plain HSA clients get the descriptor's. CLR's history dates its change from the one \
         to the other.";
    VGPR_COUNT "vgpr-count" Error
        Repair("Allocates as many as the metadata says, if the GPU has them.")
        "`.vgpr_count` says that the code uses more registers than the descriptor allocates. Those past the \
         allocation do not hold what is written to them."
        "Set `.vgpr_count` with `hsaco set`, which changes both copies."
        evidence "Run under HIP 6.3, which launches it unchecked, so the simulated GPU faults. That the descriptor \
         decides: read in AMDGPUUsage.";
    SGPR_COUNT "sgpr-count" Warning
        Repair("Allocates as many as the metadata says, if the GPU has them.")
        "`.sgpr_count` is more than the descriptor allocates. That is harmless only if the metadata overstates it, \
         as it does in some shipped assembly."
        "Set `.sgpr_count` with `hsaco set`, which changes both copies.";
    DYNAMIC_STACK "dynamic-stack" Error
        Repair("Sets the descriptor's bit.")
        "The metadata says that the kernel has a dynamic stack, and the descriptor does not. HIP goes by the \
         descriptor, and reserves no stack."
        "Set `.uses_dynamic_stack` with `hsaco set`, which changes both copies."
        evidence "Read in CLR: `rockernel.cpp` asks the loader for the descriptor's bit, and `rocvirtual.cpp` adds a \
         stack only then.";
    STACK_UNKNOWN "stack-unknown" Warning NoRepair
        "The kernel has a dynamic stack: it recurses, calls through a pointer or uses `alloca`. HIP gives each \
         work-item its fixed size or 1,024 bytes, whichever is more, and nothing detects an overflow."
        "Call `hipDeviceSetLimit(hipLimitStackSize, …)` with what the deepest call needs, or make the calls direct.";
    MODE_MISMATCH "mode-mismatch" Warning
        Repair("Gives both copies a dynamic stack, and the wave size that the GPU has or, with `--code`, the \
         instructions show. Otherwise either copy may be right, and the message names the `set` for each.")
        "The metadata and the descriptor disagree on the wave size, WGP mode or dynamic stack. The descriptor decides \
         how the kernel runs, so queries and tools give wrong answers."
        "For the wave size, first ask `hsaco check --code` which one the code is built for. Otherwise set the key to \
         the descriptor's value with `hsaco set`.";
    WAVE_SIZE "wave-size" Error NoRepair
        "The descriptor asks for a wave size that the processor does not have."
        "Build the code for this processor."
        evidence "The hardware, by LLVM's description of the processor. Not run.";
    USER_SGPR_COUNT "user-sgpr-count" Error NoRepair
        "`rsrc2.user_sgpr_count` is less than the enabled values and preloaded arguments need, or more than the \
         hardware fills. The kernel would start with wrong values in its registers."
        "Set it to at least the number that the message gives."
        evidence "Run under HIP 6.3, which launches it unchecked, so the simulated GPU faults. The order of the \
         registers: read in AMDGPUUsage.";
    ENTRY_SGPRS "entry-sgprs" Error
        Repair("Allocates the SGPRs that are filled.")
        "The preloaded arguments reach past the SGPRs that the descriptor allocates. The firmware writes them all the \
         same, into the registers of another wave."
        "Raise `.sgpr_count` with `hsaco set`, to at least the number that the message gives."
        evidence "The firmware, by LLVM's fix for the same bug in its own output \
         (https://github.com/llvm/llvm-project/pull/104743). Not run.";
    KERNARG_PRELOAD "kernarg-preload" Warning NoRepair
        "The preloaded arguments reach past the argument block, or the code ends before the point, 256 bytes in, \
         where firmware that preloads starts it."
        "Shorten `kd.kernarg_preload_spec_length`, or start the code with a 256-byte prologue.";
    SCRATCH_DISABLED "scratch-disabled" Warning NoRepair
        "The kernel asks for scratch, but `rsrc2.enable_private_segment` is 0, so the code cannot reach it."
        "Enable it if the code uses scratch, or set `.private_segment_fixed_size` to 0.";
    HARDWARE_LIMIT "hardware-limit" Error NoRepair
        "The kernel asks for more registers, LDS or scratch than the processor has, or places its AGPRs outside its \
         registers. The assembler accepts that; a launch fails."
        "Use less, or build for another processor."
        evidence "Run under HIP 6.3, which refuses to launch with too much LDS. Registers and scratch: the hardware, \
         by the limits that LLVM compiles to.";
    WORKGROUP_FIT "workgroup-fit" Warning NoRepair
        "The largest workgroup that the metadata allows needs more VGPRs than a compute unit has. Only smaller \
         launches work."
        "Lower `.max_flat_workgroup_size`.";
    RESERVED_BITS "reserved-bits" Warning NoRepair
        "The descriptor sets a reserved bit, or a field that must be 0 on this processor. The SGPR count from gfx10 \
         on and `rsrc2.enable_trap_handler` are exempt: older compilers wrote them, to no effect."
        "Clear a field with `hsaco set`.";
}
