//! What old compilers, libraries and hand-written emitters produce.

use hsaco::note::{NoteKind, Value, v2};
use hsaco::{CodeObject, Edit, Kernel};

use crate::damage::*;
use crate::{errors, fires, object, rules, sound};

fn first_kernel<T>(bytes: &[u8], read: impl FnOnce(&Kernel) -> T) -> T {
    read(&CodeObject::parse(bytes).unwrap().kernels().next().unwrap().unwrap())
}

#[test]
fn an_empty_kernel_may_start_where_the_code_ends() {
    let (good, text) = (sound(), section(&sound(), ".text"));
    // Ends the code at its last function that is a kernel, as if that had no instructions.
    let (entry, start) = symbol(&good, "names");
    let cut = with_u64(&good, text.header + 32, start - symbol(&good, "reverse").1);
    let empty = with_u64(&cut, entry + 16, 0);
    assert_eq!(CodeObject::parse(&empty).unwrap().kernels().last().unwrap().unwrap().code_size(), Some(0));
    assert_eq!(rules(&empty), [""; 0]);
    fires("entry-point", &cut, "outside the code");
}

#[test]
fn an_empty_kernel_does_not_own_the_code_that_follows_it() {
    let good = sound();
    let sizes = |bytes: &[u8]| -> Vec<_> {
        CodeObject::parse(bytes).unwrap().kernels().map(|kernel| kernel.unwrap().code_size()).collect()
    };
    // Gives the second kernel's function the address of the first, whose size becomes 0.
    let ((first, start), (second, _)) = (symbol(&good, "reverse"), symbol(&good, "gather"));
    let shared = with_u64(&with_u64(&good, second + 8, start), first + 16, 0);
    assert_ne!(sizes(&good)[0], Some(0));
    assert_eq!(sizes(&shared)[0], Some(0));
}

#[test]
fn what_libraries_write_is_no_finding() {
    for value_type in ["bf16", "void", "fp8"] {
        let typed = with_kernel(&sound(), |kernel| list(kernel, ".args")[0].insert(".value_type", value_type));
        assert_eq!(rules(&typed), [""; 0], "{value_type}");
    }
    assert_eq!(rules(&with_key(&sound(), ".gfx1250_revision", "B0")), [""; 0]);
    let trap_handler = with_bits(&sound(), descriptor(&sound(), "reverse") + 52, (6, 1), 1);
    assert_eq!(rules(&trap_handler), [""; 0]);
}

#[test]
fn a_forgotten_abi_version_is_one_error() {
    for name in ["v3-gfx900.hsaco", "v4-gfx906.hsaco", "v5-gfx90a.hsaco", "v5-gfx1030.hsaco"] {
        let (good, bad) = (object(name), patched(&object(name), 8, &[0]));
        fires("elf-header", &bad, "the header and the metadata contradict each other");
        fires("elf-header", &bad, &format!("which needs {}", good[8]));
        assert_eq!(rules(&bad), [vec!["elf-header"], rules(&good)].concat(), "{name}");
        assert_eq!(first_kernel(&bad, |it| it.descriptor()), first_kernel(&good, |it| it.descriptor()));
    }
}

fn v2() -> Vec<u8> {
    object("v2-gfx803.hsaco")
}

/// Changes the metadata of every kernel of a v2 object, and not the descriptors.
fn with_v2_kernels(bytes: &[u8], change: impl Fn(&mut Value)) -> Vec<u8> {
    let mut root = document(bytes);
    list(&mut root, "Kernels").iter_mut().for_each(change);
    let notes = CodeObject::parse(bytes).unwrap().notes().unwrap();
    let records = notes.iter().flatten().flat_map(|note| match note.kind() {
        Some(NoteKind::MetadataV2) => note.with_data(&v2::to_yaml(&root).unwrap()),
        _ => note.bytes().to_vec(),
    });
    with_section(bytes, ".note", records.collect())
}

fn properties(kernel: &mut Value) -> &mut Value {
    kernel.get_mut("CodeProps").unwrap()
}

/// The keys are those of LLVM 5's `AMDGPUCodeObjectMetadata.h`.
fn early() -> Vec<u8> {
    with_v2_kernels(&v2(), |kernel| {
        kernel.remove("SymbolName");
        let exponents = "{KernargSegmentAlign: 4, GroupSegmentAlign: 4, PrivateSegmentAlign: 4, WavefrontSize: 6}";
        let later = std::mem::replace(properties(kernel), yaml(exponents));
        for (early, name) in [
            ("KernargSegmentSize", "KernargSegmentSize"),
            ("WorkgroupGroupSegmentSize", "GroupSegmentFixedSize"),
            ("WorkitemPrivateSegmentSize", "PrivateSegmentFixedSize"),
            ("WavefrontNumSGPRs", "NumSGPRs"),
            ("WorkitemNumVGPRs", "NumVGPRs"),
        ] {
            if let Some(value) = later.get(name).filter(|value| value.as_u64() != Some(0)) {
                properties(kernel).insert(early, value.clone());
            }
        }
    })
}

fn figures(bytes: &[u8]) -> Vec<[Option<u64>; 6]> {
    let of = |it: Kernel| {
        let (lds, scratch) = (it.group_segment_fixed_size(), it.private_segment_fixed_size());
        [it.vgpr_count(), it.sgpr_count(), lds, scratch, it.kernarg_segment_size(), it.wavefront_size()]
    };
    CodeObject::parse(bytes).unwrap().kernels().map(Result::unwrap).map(of).collect()
}

#[test]
fn early_v2_metadata_gives_the_same_figures() {
    assert_eq!(figures(&early()), figures(&v2()));
    assert_eq!(first_kernel(&early(), |it| it.metadata().unwrap().kernarg_segment_align()), Some(16));
    assert_eq!(rules(&early()), ["old-version", "missing-key", "missing-key", "missing-key"]);
    assert_eq!([None, Some("1.6"), Some("5.7")].map(|rocm| errors(&early(), rocm).len()), [0, 0, 3]);
}

#[test]
fn v2_figures_that_are_left_out_come_from_the_descriptor() {
    let bare = with_v2_kernels(&v2(), |kernel| *properties(kernel) = yaml("{WavefrontSize: 6}"));
    // The descriptor allocates VGPRs in fours and SGPRs in eights.
    let rounded = |[vgprs, sgprs, rest @ ..]: [Option<u64>; 6]| {
        [&[vgprs.map(|it| it.next_multiple_of(4)), sgprs.map(|it| it.next_multiple_of(8))], &rest[..]].concat()
    };
    assert_eq!(figures(&bare).concat(), figures(&v2()).into_iter().flat_map(rounded).collect::<Vec<_>>());
}

#[test]
fn edits_keep_the_early_spelling() {
    let edited = |assignments: &[(&str, &str)]| {
        let bytes = early();
        let mut edit = Edit::new(&bytes);
        assignments.iter().for_each(|(key, value)| _ = edit.set_text("reverse", key, value));
        edit.finish()
    };
    let by_keys = [(".vgpr_count", "40"), (".group_segment_fixed_size", "512"), (".kernarg_segment_align", "64")];
    let by_keys = edited(&by_keys).unwrap();
    let mut root = document(&by_keys);
    let stored = properties(&mut list(&mut root, "Kernels")[0]);
    let keys = ["WorkitemNumVGPRs", "WorkgroupGroupSegmentSize", "KernargSegmentAlign", "NumVGPRs"];
    assert_eq!(keys.map(|key| stored.get(key).and_then(Value::as_u64)), [Some(40), Some(512), Some(6), None]);
    let fields = [
        ("kd.workitem_vgpr_count", "40"),
        ("kd.workgroup_group_segment_byte_size", "512"),
        ("kd.kernarg_segment_alignment", "6"),
    ];
    assert_eq!(edited(&fields).unwrap(), by_keys);
    assert_eq!(edited(&[(".wavefront_size", "64")]).unwrap(), early());
    assert!(edited(&[(".kernarg_segment_align", "3")]).unwrap_err().to_string().contains("no power of two"));
}

#[test]
fn early_kernels_are_told_apart_by_their_names() {
    let bytes = early();
    let mut root = document(&bytes);
    list(&mut root, "Kernels").swap(0, 1);
    let mut edit = Edit::new(&bytes);
    edit.apply(hsaco::note::Dump::from_text(&root.to_string()).unwrap()).save().unwrap();
    let edited = edit.finish().unwrap();
    assert_eq!(symbol(&edited, "reverse").1, symbol(&bytes, "reverse").1);
    assert_eq!(figures(&edited)[1], figures(&bytes)[0]);
}

#[test]
fn the_loader_takes_local_kernels_of_v2() {
    const LOCAL_HSA_KERNEL: u8 = 0x0a;
    assert_eq!(rules(&patched(&v2(), symbol(&v2(), "reverse").0 + 4, &[LOCAL_HSA_KERNEL])), ["old-version"]);
}

#[test]
fn sizes_in_v2_metadata_count_only_for_later_releases() {
    let with = |key: &'static str, size: u32| with_v2_kernels(&v2(), |kernel| properties(kernel).insert(key, size));
    let no_lds = with("GroupSegmentFixedSize", 0);
    assert_eq!(rules(&no_lds), ["old-version", "segment-size-mismatch"]);
    assert_eq!([None, Some("2.0"), Some("5.7")].map(|rocm| errors(&no_lds, rocm).len()), [0, 0, 1]);
    assert_eq!(errors(&with("KernargSegmentSize", 4096), Some("5.7")), [""; 0]);

    let hidden = yaml("{Size: 8, Align: 8, ValueKind: HiddenGlobalOffsetX}");
    let listed = with_v2_kernels(&v2(), |kernel| list(kernel, "Args").extend(vec![hidden.clone(); 9]));
    assert_eq!(rules(&listed), ["old-version"], "hidden arguments need no room");

    let bytes = v2();
    let mut edit = Edit::new(&bytes);
    edit.set_text("reverse", ".group_segment_fixed_size", "512");
    edit.set_text("reverse", "kd.workgroup_group_segment_byte_size", "1024");
    assert!(edit.save().unwrap_err().to_string().contains("segment-size-mismatch"), "no edit may add such a fault");
}
