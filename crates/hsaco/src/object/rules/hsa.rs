super::rules! {
    "HSA: header and layout";

    ELF_HEADER "elf-header" Error NoRepair
        "The runtime refuses the ELF header: its class, version, OS ABI, type or processor is not that of a code object, \
         or it says v2 of an object with later metadata."
        "Build for the triple `amdgcn-amd-amdhsa` with `-mcpu`, and link with `ld.lld -shared`. EI_ABIVERSION is the \
         code object version less 2."
        evidence "Run under HIP 6.3, which refuses the object. The class: read in ROCr's `amd_hsa_code.cpp`.";
    UNLINKED "unlinked" Note NoRepair
        "The object is relocatable. That is fine for a linker, but the loader refuses it: see `gpu-unlinked`."
        "Link it with `ld.lld -shared` before loading it.";
    OLD_VERSION "old-version" Warning NoRepair
        "The code object version is 3 or lower. HIP 6.3 finds no kernel in a module of v2, and HIP 7.2 refuses v2 and v3."
        "Build with `-mcode-object-version=5`.";
    UNKNOWN_VERSION "unknown-version" Warning NoRepair
        "The code object version is above 6. A loader refuses a version that it does not know."
        "Update hsaco if the object comes from a newer compiler.";
    UNKNOWN_PROCESSOR "unknown-processor" Warning NoRepair
        "The processor is not in hsaco's table, so hardware limits and most descriptor fields go unchecked."
        "Update hsaco if the object comes from a newer compiler.";
    TARGET_FEATURE "target-feature" Error NoRepair
        "e_flags set `xnack` or `sramecc` for a processor that lacks it, so no device matches."
        "Drop the feature with `hsaco retarget --force`."
        evidence "Run under HIP 6.3, which refuses the object.";
    FIXED_XNACK "fixed-xnack" Warning NoRepair
        "e_flags say `xnack+` for gfx12-5-generic, which has no such setting, as some snapshots of LLVM write them. \
         Runtimes differ: some pass over the flag, and others look for a target with `:xnack+` and refuse the object."
        "Use the runtime that came with the compiler, or build with one that does not set the flag, such as LLVM 23."
        evidence "Read in ROCm's pull requests rocm-systems#11737 and llvm-project#4534.";
    GENERIC_VERSION "generic-version" Error NoRepair
        "The loader takes a generic target only from code object v6 on, and only with a generic version of 1 or more \
         in the top byte of e_flags."
        "Build with `-mcode-object-version=6`."
        evidence "Read in ROCr: `amd_hsa_code.cpp` takes the generic version only from v6, and `isa.cpp` matches no \
         device without one.";
    NO_SECTION_HEADERS "no-section-headers" Error NoRepair
        "The object has no section header table. The loader needs one."
        "Do not use `--strip-sections`. `llvm-strip --strip-debug` is harmless."
        evidence "Run under HIP 6.3, which refuses the object.";
    SECTION_TABLE "section-table" Error NoRepair
        "A section header is blank, runs past the end of the file, or names a section that is not there or is of the \
         wrong type. The loader follows it unchecked."
        "Link again. A tool that removes or reorders sections must also renumber `sh_link` and `sh_info`."
        evidence "Run under HIP 6.3 and 7.2, which crash on a blank header and on a wrong link. LLVM's tools refuse \
         a section that leaves the file.";
    IMPLIED_SIZE "implied-size" Error NoRepair
        "HIP and the loader work out an object's size as the end of whatever starts last, a section or the section \
         header table. Here that cuts off bytes that they need, or lies past the end of the file."
        "Write the section header table last."
        evidence "Run under HIP 6.3, which refuses the object. The rule is that of `getElfSize` in CLR's \
         `elf.cpp`.";
    LOAD_SEGMENTS "load-segments" Error NoRepair
        "The loader allocates up to the end of the last PT_LOAD and copies each one in. It fails or crashes if there \
         is none, or if they descend, overlap or leave the file. A first one at another address than 0 is a warning, \
         and an error from `--rocm 7.2` on."
        "Link again, or sort the program headers by address."
        evidence "Run under HIP 6.3, which refuses an object with none, and crashes when they descend. The rest: \
         read in ROCr's `executable.cpp`.";
    SPARSE_IMAGE "sparse-image" Warning NoRepair
        "Segments lie more than 64 MiB apart. The loader allocates the gap too, in GPU memory."
        "Give the segments neighbouring addresses.";
    MESA_LINKED "mesa-linked" Error NoRepair
        "Mesa links shaders itself. It refuses sections that have addresses, and relocations with addends."
        "Hand it the compiler's output for the triple `amdgcn-mesa-mesa3d`, unlinked."
        evidence "Read in Mesa's `ac_rtld.c`, which refuses both.";
}
