//! Why `check` may find an error in a file that HIP takes. The probe launches kernels, and does not run them.

use std::process::Command;

use hsaco::check::Found;
use hsaco::{Files, Selection};
use hsaco_test_support::Scratch;

use crate::Case;

/// `check` ends with 2, and so passes nothing.
pub(crate) const NOT_CHECKED: &str = "check cannot read the file, and says so";

const WRONG_ARGUMENTS: &str = "HIP does not check where it puts an argument, and the kernel reads other bytes";
const FOR_THE_GPU: &str = "HIP does not look at the descriptor, and the GPU would misbehave";
const WRONG_ADDRESS: &str = "the loader does not check an address, and hands out or writes to other memory";
const TWO_SIZES: &str = "HIP reads a size from the metadata and plain HSA clients from the descriptor: one is wrong";
const OTHER_KERNEL: &str = "HIP launches another kernel of that name";
const FOR_LLVM: &str = "HIP does not read that part of the ELF file, and LLVM's tools refuse it";
const LLVM_AGREES: &str = "HIP makes do with a part that LLVM's own tools cannot read either";
const NOT_ASKED_FOR: &str = "the probe does not ask for that name, and HIP would not find it";
const BY_CHANCE: &str = "the runtime goes past the end of a table or a buffer, and survives by chance";
const ONE_WORK_ITEM: &str = "HIP reads the limit as 1, which is all that the probe launches";
const NOT_APPLIED: &str = "the loader passes over that section, and leaves the pointer null";
const NOT_READ: &str = "HIP does not read that key, and comgr crashes for a caller that does";
const FIRST_DIGIT: &str = "HIP reads only the first digit of a version";
const UP_TO_A_NUL: &str = "HIP reads a name only up to a NUL";
const OTHER_GPU: &str = "the error is in the code for another GPU";

/// A rule, a part of its message, and the reason.
const REASONS: &[(&str, &str, &str)] = &[
    ("argument-outside-segment", "", WRONG_ARGUMENTS),
    ("argument-overlap", "", WRONG_ARGUMENTS),
    ("key-type", ".args must", WRONG_ARGUMENTS),
    ("key-type", "].offset", WRONG_ARGUMENTS),
    ("key-type", "].size", WRONG_ARGUMENTS),
    ("key-type", ".kernarg_segment_size", WRONG_ARGUMENTS),
    ("missing-key", "].offset", WRONG_ARGUMENTS),
    ("missing-key", "].size", WRONG_ARGUMENTS),
    ("missing-key", ".kernarg_segment_size", WRONG_ARGUMENTS),
    ("descriptor-address", "", FOR_THE_GPU),
    ("dynamic-stack", "", FOR_THE_GPU),
    ("entry-point", "", FOR_THE_GPU),
    ("entry-sgprs", "", FOR_THE_GPU),
    ("hardware-limit", "", FOR_THE_GPU),
    ("user-sgpr-count", "", FOR_THE_GPU),
    ("vgpr-count", "", FOR_THE_GPU),
    ("load-segments", "program headers runs into", BY_CHANCE),
    ("load-segments", "", WRONG_ADDRESS),
    ("relocation", "in no PT_LOAD", WRONG_ADDRESS),
    ("unreadable", "outside its section", WRONG_ADDRESS),
    ("variable-address", "", WRONG_ADDRESS),
    ("key-type", "_segment_fixed_size", TWO_SIZES),
    ("segment-size-mismatch", "", TWO_SIZES),
    ("duplicate-kernel", "", OTHER_KERNEL),
    ("implied-size", "but the contents end", FOR_LLVM),
    ("metadata-version", "amdhsa.version is 1", FIRST_DIGIT),
    ("key-type", "amdhsa.version must be a list of 2 whole numbers, not [1", FIRST_DIGIT),
    ("section-table", "holds the names of the sections", FOR_LLVM),
    ("section-table", "past the end of the file", FOR_LLVM),
    ("unreadable", "has entries of", FOR_LLVM),
    ("relocation", "has entries of", FOR_LLVM),
    ("unreadable", "ends inside an entry", FOR_LLVM),
    ("relocation", "ends inside an entry", FOR_LLVM),
    ("relocation", "is not a symbol table", FOR_LLVM),
    ("relocation", "has no addend", NOT_APPLIED),
    ("relocation", "finds none to apply", NOT_APPLIED),
    ("section-table", "names no s", BY_CHANCE),
    ("bundle-target", "its object is for gfx900", OTHER_GPU),
    ("metadata-encoding", "holds a binary value", NOT_READ),
    ("relocation", "there is no symbol", BY_CHANCE),
    ("kernarg-alignment", "", BY_CHANCE),
    ("implied-size", "takes the object for", BY_CHANCE),
    ("unreadable", "past the end of the file", FOR_LLVM),
    ("unreadable", "notes: ", FOR_LLVM),
    ("key-type", ".max_flat_workgroup_size", ONE_WORK_ITEM),
];

pub(crate) fn of(found: &Found, case: &Case) -> Option<&'static str> {
    if case.is_for_other_gpu {
        return Some(OTHER_GPU);
    }
    let finding = &found.finding;
    if case.label.contains(r".kd\u0000") && ["missing-descriptor", "undescribed-kernel"].contains(&finding.rule) {
        return Some(UP_TO_A_NUL);
    }
    let is_asked_for =
        ["primes", "first_prime", "counter"].iter().any(|name| finding.message.contains(&format!(" {name} ")));
    if finding.message.starts_with("the variable ") && finding.message.contains(".dynsym") && !is_asked_for {
        return Some(NOT_ASKED_FOR);
    }
    REASONS.iter().find(|(rule, phrase, _)| *rule == finding.rule && finding.message.contains(phrase)).map(|row| row.2)
}

/// For an object that `check` calls unreadable in a way that has no row above.
pub(crate) fn by_asking_llvm(found: &Found, file: &[u8]) -> Option<&'static str> {
    let number = found.object.filter(|_| found.finding.rule == "unreadable")?;
    let files = Files::from_bytes(file.to_vec()).select(&Selection::new().objects([number])).ok()?;
    let scratch = Scratch::default();
    files.walk(|object| Ok(scratch.write("object", object.bytes())), |_| Ok(())).ok()?;
    let complains = |[tool, option]: [&str; 2]| {
        let output = Command::new(tool).arg(option).arg(scratch.path("object")).output().expect("LLVM 22 is installed");
        !output.status.success() || !output.stderr.is_empty()
    };
    [["llvm-readelf-22", "--all"], ["llvm-objdump-22", "--syms"]].into_iter().any(complains).then_some(LLVM_AGREES)
}
