super::rules! {
    "PAL, zebin and AMDIL";

    COPIES_DISAGREE "copies-disagree" Error
        Repair("Gives all copies of a size or a register count the larger value.")
        "Two copies of one fact differ, or a register allocates less than the metadata says the code uses. Each part of \
         the driver reads its own copy."
        "Set the common key with `hsaco set`, which writes every copy."
        evidence "Read in PAL's `gfx9AbiToPipelineRegisters.h`, which builds registers from the keys, and in CLR's \
         former `gpukernel.cpp`, which takes AMDIL's sizes from the header. Not run, and for zebin by its \
         specification alone.";
    IMPOSSIBLE_SIZE "impossible-size" Error NoRepair
        "The workgroup, the sub-group, the local memory or a register count is one that the device cannot provide."
        "Set the value that the code is built for."
        evidence "Run under `ocloc validate`, which refuses another SIMD size. The other limits are the hardware's, \
         and no tool checks them. Not run.";
    PAL_MISSING_ENTRY "pal-missing-entry" Error NoRepair
        "Neither the entry point of a hardware stage nor its usual name, such as `_amdgpu_cs_main`, is a symbol, so its \
         code cannot be found."
        "Correct `.entry_point_symbol`, or `.entry_point` where that is the only name."
        evidence "Read in PAL: `pipelineAbiReader.cpp` and `pipeline.cpp` find a stage's code by these two names \
         alone.";
    ZE_INFO_INVALID "ze-info-invalid" Error NoRepair
        "`.ze_info` lacks a required key, has a value of the wrong type or size or an unknown choice, binds an \
         argument that is no pointer, or has a major version other than 1. An unknown choice in a version after 1.73 \
         is a warning."
        "Correct it with `hsaco edit`."
        evidence "Run under `ocloc validate`, which has the decoder of Intel's runtime, and refuses each kind of \
         error. A missing `grf_count` is against the specification alone, and is a warning.";
    ZE_INFO_UNKNOWN_KEY "ze-info-unknown-key" Warning NoRepair
        "`.ze_info` has a key that Intel's runtime does not know, as of version 1.73. Runtimes from August 2024 on \
         refuse the file for it, and older ones pass over it."
        "Remove the key with `hsaco set --unset`, unless the runtime in use is new enough to know it."
        evidence "Read in compute-runtime's `zeinfo_decoder.cpp`. ocloc 22.43 only warns.";
    ZEBIN_MISSING_CODE "zebin-missing-code" Error NoRepair
        "A kernel of `.ze_info` has no section `.text.NAME`. Intel's runtime refuses the whole file."
        "Restore the kernel's name, or remove its entry."
        evidence "Run under `ocloc validate`, which refuses the file.";
    ZEBIN_UNDESCRIBED_CODE "zebin-undescribed-code" Warning NoRepair
        "A section `.text.NAME` has no kernel in `.ze_info`, so it cannot be launched."
        "Restore the kernel's entry, or build the file again.";
    AMDIL_BAD_RECORD "amdil-bad-record" Error NoRepair
        "A line of a known kind lacks a field, or has text where a number belongs."
        "Correct the line with `hsaco edit`."
        evidence "Read in CLR's former `gpukernel.cpp`, which gives up on the kernel.";
    AMDIL_COMPILER_ERROR "amdil-compiler-error" Error NoRepair
        "The compiler left an `;error` line: it could not compile the kernel correctly."
        "Correct the source and build it again."
        evidence "The compiler's own word that the code is wrong. Read in CLR's former `gpukernel.cpp`: the runtime \
         does not stop at the line.";
}
