super::rules! {
    "HSA: notes and metadata";

    NOTE_MISMATCH "note-mismatch" Warning NoRepair
        "PT_NOTE and the note section hold different metadata. The runtime reads the segment and `llvm-readelf` the \
         section, so what you see is not what runs."
        "Start from the original file and change it with `hsaco set` or `hsaco apply`, which update both.";
    NOTE_NOT_LOADED "note-not-loaded" Warning NoRepair
        "The metadata is in no PT_NOTE and its section is not allocated. It works until `llvm-strip` deletes it."
        "Link again, or do not strip the file.";
    NOTE_ALIGNMENT "note-alignment" Error
        Repair("Pads the records, and sets the alignment to 4.")
        "The notes are not padded as their section or segment says, so comgr and `llvm-readelf` misread them. An \
         alignment other than 0, 1 or 4 is a warning, and where comgr reads it an error from `--rocm 6.3` on."
        "Pad each record to 4 bytes, and set `p_align` and `sh_addralign` to 4."
        evidence "Run under HIP 6.3, which refuses the object. comgr 5.2.3 takes it.";
    NOTE_OWNER "note-owner" Error
        Repair("Writes the owner with one NUL.")
        "A note's owner does not end in exactly one NUL, so the runtime does not find the note."
        "Write a name size of 7 for `AMDGPU`, and 4 for `AMD`."
        evidence "Run under HIP 6.3, which refuses the object.";
    NOTE_DROPPED "note-dropped" Error
        Repair("Merges the notes, unless one printf id has two meanings, or no note has the `amdhsa.version` that \
         belongs to the ELF header.")
        "lld leaves one metadata note for each input. comgr silently drops a later one, kernels included, if its \
         `amdhsa.version` differs, if both have `amdhsa.printf`, or if either lacks `amdhsa.kernels`. Of v2 metadata \
         it reads only the first note. Newer releases merge equal printf lists, so those are a warning, and an error \
         up to `--rocm 7.2`."
        "Build all inputs for one code object version, and keep the kernels that call printf in one of them."
        evidence "Run under HIP 6.3 and 7.2, which crash when asked for the kernel. The conditions: read in \
         `comgr-metadata.cpp`.";
    V2_NOTES "v2-notes" Error NoRepair
        "The loader takes the version and the target of a v2 object from the last note section, and they are not there."
        "Keep all notes in one section."
        evidence "Run under ROCr 6.3, which refuses the object. Which section counts: read in its \
         `amd_elf_image.cpp`.";
    NO_METADATA "no-metadata" Error NoRepair
        "The object has kernels but no metadata. HIP and OpenCL refuse it; only a plain HSA client can run it. \
         For v2 it is a warning, and an error from `--rocm 3.1` on."
        "Add an `.amdgpu_metadata` block to the assembly source."
        evidence "Run under HIP 6.3, which refuses the object.";
    METADATA_ENCODING "metadata-encoding" Error NoRepair
        "The metadata has a repeated key, a list or a map as a key, or a binary or extension value. comgr rejects all of it, or crashes. \
         Lists or maps that lie deeper than hsaco reads are a warning."
        "Remove the value with `hsaco edit`."
        evidence "Run under HIP 6.3, which refuses the object.";
    METADATA_VERSION "metadata-version" Error NoRepair
        "`amdhsa.version` is none of 1.0, 1.1 and 1.2, so HIP and OpenCL refuse the object."
        "Set it to 1.0 for code object v3, 1.1 for v4, and 1.2 from v5 on."
        evidence "Run under HIP 6.3, which crashes.";
    VERSION_MISMATCH "version-mismatch" Note NoRepair
        "`amdhsa.version` belongs to another code object version than the ELF header. Assembly libraries ship like \
         this, and load."
        "Set it to 1.0 for code object v3, 1.1 for v4, and 1.2 from v5 on.";
    NO_TARGET_KEY "no-target-key" Note
        Repair("Adds the target of the ELF header.")
        "The specification requires `amdhsa.target` from v4 on. Runtimes read the target from the ELF header."
        "Add it with `hsaco set`.";
    TARGET_MISMATCH "target-mismatch" Warning NoRepair
        "`amdhsa.target` and the ELF header name different targets. Runtimes go by the header."
        "Change a target with `hsaco retarget`, which updates every copy.";
    MISSING_KEY "missing-key" Error NoRepair
        "A key is missing without which the runtime refuses the module or cannot pass the arguments. A missing \
         `.value_kind` is a warning, since it means `by_value`. So is a missing `SymbolName` in v2, which is an error \
         from `--rocm 3.1` on."
        "Add it with `hsaco set`."
        evidence "Run under HIP 6.3 without each key: it refuses the object, or the kernel faults. `SymbolName`: \
         read in CLR's `devkernel.cpp`.";
    INCOMPLETE_METADATA "incomplete-metadata" Warning NoRepair
        "A key that the specification requires is missing. The runtime takes it as 0, and LLVM calls the metadata \
         invalid."
        "Add it with `hsaco set`.";
    KEY_TYPE "key-type" Error NoRepair
        "The runtime needs this key, and cannot read a value of this type."
        "Give it a value of the right type with `hsaco set`."
        evidence "Run under HIP 6.3: it refuses the object, or the kernel faults.";
    LOOSE_TYPE "loose-type" Warning NoRepair
        "A value has another type than the specification says. Launches work, as comgr hands out every scalar as \
         text and the runtime skips what it cannot read."
        "Give it a value of the right type with `hsaco set`.";
    UNKNOWN_KEY "unknown-key" Note NoRepair
        "The specification does not have this key. Runtimes skip it."
        "Correct it if it is misspelt.";
    UNKNOWN_CHOICE "unknown-choice" Warning NoRepair
        "The specification does not have this value for the key. `.value_type` is exempt, since nothing reads it."
        "Correct it if it is misspelt.";
    HIDDEN_ARGUMENT "hidden-argument" Warning NoRepair
        "A hidden argument has no `.value_kind`, or one that is not known. HIP takes it for an argument that the \
         caller passes, and reads past the end of the caller's list. It is an error under every `--rocm` that hsaco \
         knows."
        "Correct `.value_kind`, or use the runtime that came with the compiler."
        evidence "Run under HIP 6.3 and 7.2, which crash at the launch.";
    PRINTF_RECORD "printf-record" Error NoRepair
        "A record of `amdhsa.printf` is not `id:count:size:...:format`, so the runtime cannot format that call."
        "Correct it with `hsaco edit`."
        evidence "Run under HIP 6.3, which crashes on a count that is no number. Read in CLR's `devkernel.cpp`: it \
         drops a record that is too short.";
    KERNARG_ALIGNMENT "kernarg-alignment" Error NoRepair
        "`.kernarg_segment_align` is 1 MiB or more, which puts the block outside HIP's pool. One that is merely no \
         power of two is a warning, since HIP aligns the block to at least 128 bytes anyway."
        "Set it to the largest alignment among the arguments."
        evidence "Run under HIP 6.3 and 7.2, which crash at the launch.";
    MAX_WORKGROUP_SIZE "max-workgroup-size" Error NoRepair
        "`.max_flat_workgroup_size` is 0, for which the runtime refuses the whole module. More than the 1024 that the \
         hardware can launch is a warning."
        "Set it to the largest workgroup that the code is built for."
        evidence "Run under HIP 6.3, which refuses 0 and runs a kernel with 2048.";
}
