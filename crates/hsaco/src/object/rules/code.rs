super::rules! {
    "Instructions, with `--code`";

    CODE_REGISTER "code-register" Error
        Repair("Raises the count to what the instructions use, if all of them were seen and the GPU has so many.")
        "An instruction names a register that the descriptor does not allocate. It is a warning where the hardware \
         rounds the allocation up far enough."
        "Raise `.amdhsa_next_free_vgpr` or `.amdhsa_next_free_sgpr`, or use `hsaco set` on `.vgpr_count` or `.sgpr_count`."
        evidence "Read in AMD's ISA manual, under Out-of-Range behavior: such a source reads register 0, and such a \
         result is not written.";
    CODE_COUNT "code-count" Note
        Repair("Raises the count to what the instructions use, if all of them were seen.")
        "An instruction names a register beyond the metadata's count, but within the allocation. The kernel runs, and \
         tools show too small a count."
        "Correct the count with `hsaco set`.";
    CODE_SCRATCH "code-scratch" Error NoRepair
        "An instruction uses scratch, and the kernel gets none. It is a warning if a branch can avoid the instruction."
        "Set `.amdhsa_private_segment_fixed_size` and `.private_segment_fixed_size`, and enable the private segment."
        evidence "A launch gets as much scratch as the kernel states, so the instruction reaches memory that is not the \
         wave's. What the hardware then does has not been tried.";
    CODE_LDS "code-lds" Warning NoRepair
        "An instruction uses LDS, and the kernel has neither a fixed size nor an argument for a dynamic one. That is \
         right only if every launch adds LDS."
        "Set `.group_segment_fixed_size`, or pass the size at launch and tell `check` with `--dynamic-lds`.";
    CODE_ENTRY_REGISTER "code-entry-register" Error NoRepair
        "The kernel uses a register that it has not written and has not asked to get at entry, or takes one value at \
         entry for another. It is an error if every run takes an address from it, and else a warning."
        "Enable the values that the code expects and no others before them, as with \
         `.amdhsa_user_sgpr_kernarg_segment_ptr 1`. `hsaco show` says where each arrives."
        evidence "Read in AMD's description of the ABI: a value that is not enabled gets no register, and moves \
         those after it. Run under HIP on the simulated GPU with a pointer that has moved.";
    CODE_ARGUMENT "code-argument" Error NoRepair
        "The kernel uses a word from beyond its argument block. It is a warning if a branch can avoid the load, and for \
         an address that has only half of an argument."
        "Correct the offset of the load, or list every argument in `.args` and raise `.kernarg_segment_size`."
        evidence "Run under HIP on the simulated GPU: the kernel does not get the value that the caller passed.";
    CODE_PRELOAD "code-preload" Error NoRepair
        "The kernel asks for preloaded arguments, and cannot start 256 bytes into its code, where firmware that \
         preloads starts it."
        "Start the code with a prologue of 256 bytes that only loads those arguments, or preload none."
        evidence "Read in AMD's description of the ABI, under Preloaded Kernel Arguments. The simulated GPU follows it.";
    CODE_WAVE_SIZE "code-wave-size" Error
        Repair("Gives the kernel the wave size of its code.")
        "The code masks 32 lanes, and the descriptor starts waves of 64, so the upper lanes run every branch. It is a \
         warning the other way round, and if a workgroup has at most 32 work-items."
        "Give the kernel the wave size of its code, as with `hsaco set FILE -k KERNEL .wavefront_size=32 --code`."
        evidence "Run under HIP on the simulated GPU: lanes 32 to 63 store what the code masks off.";
    CODE_END "code-end" Error NoRepair
        "The kernel has no `s_endpgm`, so the wave runs whatever follows it. It is a warning if only some paths do."
        "End each path with `s_endpgm`."
        evidence "Read in AMD's ISA manual: it is `s_endpgm` that ends a wave. Not run.";
    CODE_INSTRUCTION "code-instruction" Error NoRepair
        "The kernel comes to bytes that are an instruction of a related processor, and not of its own. It is a warning if \
         LLVM knows them for none."
        "Build it for this processor. If LLVM is older than the compiler, try a newer one."
        evidence "Run with LLVM's disassembler for both processors. What the hardware then does has not been tried.";
    CODE_NOT_ALL_SEEN "code-not-all-seen" Note NoRepair
        "The kernel indexes registers at run time, or jumps where the code does not say. What `--code` finds is then a \
         lower bound."
        "Check those registers and functions by other means.";
}
