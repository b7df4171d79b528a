super::rules! {
    "Any format";

    UNREADABLE "unreadable" Error NoRepair
        "A part of the object cannot be decoded, so a runtime cannot decode it either."
        "Build or fetch the file again. The message gives the offset of the damage."
        evidence "Run under HIP 6.3, which refuses an entry that is no object, and metadata that is cut short. Not \
         tried with other runtimes.";
    BLANK_FILE "blank-file" Error NoRepair
        "A file is named as a code object for some GPU, but is empty, all zeros or a Git LFS pointer, or cannot be \
         unpacked. The program that picks it by that name cannot load it."
        "Build or fetch the file again. For a pointer, run `git lfs pull`."
        evidence "Run under HIP 6.3, which aborts on a file of zeros.";
    UNREAD_CODE "unread-code" Warning NoRepair
        "A file holds GPU code in a form that hsaco does not read, such as MIOpen's `.kdb`, or is named like \
         code and cannot be unpacked. If `--gpu` or `--deny` \
         would have judged that code and no error is found, the exit status is 2."
        "Check that code by other means. `--allow unread-code` lets it pass.";
    NOT_SEARCHED "not-searched" Note NoRepair
        "A file was not searched for GPU code, since it is too large, or packed in a form that hsaco does not unpack."
        "`--scan` searches a file of any size. Unpack a packed one.";
    DUPLICATE_KERNEL "duplicate-kernel" Error NoRepair
        "Two kernels of one object have the same name. The runtime finds kernels by name, and keeps only one of them. \
         An entry that merely repeats another is a warning."
        "Rename one of them, or remove the repeated entry with `hsaco edit`."
        evidence "Run under HIP 6.3, which launches the later kernel in place of the earlier.";
    ARGUMENT_OVERLAP "argument-overlap" Error NoRepair
        "Two arguments share bytes of the argument block, so the runtime overwrites one with the other."
        "Correct `.offset` or `.size` to what the code reads."
        evidence "Run under HIP 6.3: the kernel gets a wrong pointer.";
    ARGUMENT_OUTSIDE_SEGMENT "argument-outside-segment" Error
        Repair("Takes the size from the descriptor, if the argument fits in that.")
        "An argument ends past `.kernarg_segment_size`. The runtime copies only that many bytes, so the kernel reads \
         something else."
        "Raise `.kernarg_segment_size` with `hsaco set`, or correct the argument."
        evidence "Run under HIP 6.3: the kernel gets a wrong pointer.";
    REQUIRED_WORKGROUP_SIZE "required-workgroup-size" Error NoRepair
        "No launch can have `.reqd_workgroup_size`: a dimension is 0, it exceeds `.max_flat_workgroup_size`, or such \
         a workgroup needs more VGPRs than a compute unit has. A first dimension of 0 is a warning: it turns the \
         requirement off."
        "Set the sizes that the code is built for, or build it with fewer registers."
        evidence "Run under HIP 6.3, which puts the size into the dispatch packet unchecked. Read in CLR's \
         `cl_execute.cpp`: OpenCL refuses any other size. The limit on VGPRs is worked out from LLVM's tables, and \
         was not run.";
    DENIED "denied" Error NoRepair
        "With `--deny`: the condition holds for this kernel."
        "Change the kernel. `hsaco show` says what limits its occupancy."
        evidence "Nobody but you: it is your own condition.";
    NOT_JUDGED "not-judged" Warning NoRepair
        "A gate cannot judge something: a value that it needs is missing or only a bound, a link in a folder cannot \
         be followed, or a catalogue of Tensile's is in an unknown form. Unless an error is found, the exit status is 2."
        "Give the launch, or let the condition deal with such kernels, as in `!uses_dynamic_stack && …` or \
         `FIELD!=null && …`. `--allow not-judged` lets them pass, also in `diff`.";
}
