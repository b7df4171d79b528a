//! Merging, encoding, keys and arguments.

use hsaco::note::Value;

use crate::damage::*;
use crate::{errors, fires, object, rules, sound, tells_apart};

/// The first kernel in one note, and the others in a second.
fn in_two_notes(first: impl FnOnce(&mut Value), second: impl FnOnce(&mut Value)) -> [Vec<u8>; 2] {
    let [mut a, mut b] = [document(&sound()), document(&sound())];
    list(&mut a, "amdhsa.kernels").truncate(1);
    list(&mut b, "amdhsa.kernels").remove(0);
    first(&mut a);
    second(&mut b);
    [a.to_msgpack(), b.to_msgpack()]
}

#[test]
fn notes_that_comgr_drops() {
    let linked = |[a, b]: [Vec<u8>; 2]| with_notes(&sound(), &[&a, &b]);
    tells_apart("note-dropped", &object("two-notes.hsaco"), &object("mixed-versions.hsaco"), "amdhsa.version differs");

    let printf = |root: &mut Value| root.insert("amdhsa.printf", yaml("['1:0:hello']"));
    let both = linked(in_two_notes(printf, printf));
    tells_apart("note-dropped", &linked(in_two_notes(|_| {}, printf)), &both, "amdhsa.printf too");
    assert_eq!(hsaco::CodeObject::parse(&both).unwrap().kernels().flatten().count(), 3);

    assert_eq!([None, Some("7.3")].map(|rocm| errors(&both, rocm).len()), [0, 0], "today's comgr merges them");
    assert_eq!(errors(&both, Some("7.2")), ["note-dropped"; 2]);
    let other = |root: &mut Value| root.insert("amdhsa.printf", yaml("['1:0:goodbye']"));
    assert_eq!(errors(&linked(in_two_notes(printf, other)), None), ["note-dropped"; 2]);

    let no_kernels = linked(in_two_notes(|root| drop(root.remove("amdhsa.kernels")), |_| {}));
    fires("note-dropped", &no_kernels, "lacks amdhsa.kernels");

    let minor_as = |encoding: &[u8]| {
        let [a, b] = in_two_notes(|_| {}, |_| {});
        assert!(b.ends_with(b"amdhsa.version\x92\x01\x02"));
        linked([a, [&b[..b.len() - 1], encoding].concat()])
    };
    tells_apart("note-dropped", &minor_as(b"\xcc\x02"), &minor_as(b"\xd0\x02"), "encoding");
}

#[test]
fn encodings_that_comgr_rejects() {
    let twice =
        |key: &str| with_kernel(&sound(), |it| it.as_map_mut().unwrap().extend(vec![(key.into(), 3u32.into()); 2]));
    fires("metadata-encoding", &twice(".vgpr_count"), ".vgpr_count is there twice");
    fires("metadata-encoding", &twice(".vendor"), ".vendor is there twice");
    fires("metadata-encoding", &with_key(&sound(), ".vendor", Value::Bytes(vec![1])), "a binary value");
    fires("metadata-encoding", &with_key(&sound(), ".language", Value::Ext(1, vec![1])), "an extension value");
    let nested = Value::Array(vec![Value::map([("a", Value::Nil), ("a", Value::Nil)])]);
    fires("metadata-encoding", &with_key(&sound(), ".vendor", nested), "a repeated key");
    assert_eq!(rules(&with_key(&sound(), ".vendor", yaml("[null, 1.5]"))), ["unknown-key"]);
}

#[test]
fn root_keys() {
    let with = |key: &str, value: &str| with_root(&sound(), |root| root.insert(key, yaml(value)));
    fires("metadata-version", &with("amdhsa.version", "[2, 0]"), "is 2.0");
    fires("version-mismatch", &object("handwritten.hsaco"), "is 1.0, but code object v5 has 1.2");
    fires("no-target-key", &object("handwritten.hsaco"), "amdhsa.target is missing");
    fires("target-mismatch", &with("amdhsa.target", "amdgcn-amd-amdhsa--gfx90a"), "says gfx90a:xnack-");
    fires("missing-key", &with_root(&sound(), |root| drop(root.remove("amdhsa.version"))), "amdhsa.version");
    tells_apart("printf-record", &object("v5-printf.o"), &with("amdhsa.printf", "['1:2:4:%d']"), "printf[0]");
}

#[test]
fn kernel_keys() {
    let without = |key: &str| with_kernel(&sound(), |kernel| drop(kernel.remove(key)));
    fires("missing-key", &without(".symbol"), ".symbol is missing");
    fires("missing-key", &without(".max_flat_workgroup_size"), ".max_flat_workgroup_size is missing");
    assert_eq!(rules(&without(".sgpr_count")), ["incomplete-metadata"]);
    assert_eq!(rules(&without(".vgpr_spill_count")), [""; 0]);
    fires("key-type", &with_key(&sound(), ".max_flat_workgroup_size", "many"), "must be a whole number");
    fires("key-type", &with_key(&sound(), ".args", 7u32), "must be a list of maps");
    fires("key-type", &with_root(&sound(), |root| list(root, "amdhsa.kernels").push(7u32.into())), "amdhsa.kernels[3]");
    let spilled = with_root(&sound(), |root| list(root, "amdhsa.kernels").extend(vec![7u32.into(); 100]));
    assert_eq!(rules(&spilled), ["key-type"]);
    assert_eq!(rules(&with_key(&sound(), ".max_flat_workgroup_size", "64")), ["loose-type"]);
    assert_eq!(rules(&with_key(&sound(), ".group_segment_fixed_size", "256")), ["loose-type"]);
    fires("loose-type", &with_key(&sound(), ".language_version", yaml("[2]")), "a list of 2");
    fires("kernarg-alignment", &with_key(&sound(), ".kernarg_segment_align", 12u32), "is 12");
    fires("duplicate-kernel", &with_key(&sound(), ".name", "gather"), "same name");
}

#[test]
fn workgroup_sizes() {
    let at_most = |size: u32| with_key(&sound(), ".max_flat_workgroup_size", size);
    tells_apart("max-workgroup-size", &at_most(1024), &at_most(1025), "is 1025");
    fires("max-workgroup-size", &at_most(0), "is 0");
    tells_apart("required-workgroup-size", &at_most(64), &at_most(63), "is 64 work-items");
    let required = |size| with_key(&sound(), ".reqd_workgroup_size", yaml(size));
    tells_apart("required-workgroup-size", &required("[0, 0, 0]"), &required("[64, 0, 1]"), "has a 0");
}

#[test]
fn arguments() {
    let second = |change: &dyn Fn(&mut Value)| with_kernel(&sound(), |kernel| change(&mut list(kernel, ".args")[1]));
    let at = |offset: u64| second(&|argument| argument.insert(".offset", offset));
    tells_apart("argument-overlap", &at(8), &at(7), ".args[1] (bytes 7..11) overlaps .args[0] (bytes 0..8)");
    tells_apart("argument-outside-segment", &at(8), &at(1 << 20), ".args[1] ends at byte 1048580");
    fires("argument-outside-segment", &at(u64::MAX), ".args[1]");
    fires("missing-key", &second(&|argument| drop(argument.remove(".size"))), ".args[1].size is missing");
    fires("unknown-choice", &second(&|argument| argument.insert(".value_kind", "hidden_new")), "hidden_new");
    fires("unknown-key", &second(&|argument| argument.insert(".colour", "red")), ".args[1].colour");
    assert_eq!(rules(&with_kernel(&sound(), |kernel| list(kernel, ".args").reverse())), [""; 0]);
}

/// Compilers cut the block of hidden arguments after the last one that the kernel reads.
#[test]
fn segment_may_end_inside_the_hidden_block() {
    let hidden = yaml("{.offset: 16, .size: 4, .value_kind: hidden_block_count_x}");
    let short = with_kernel(&sound(), |kernel| {
        list(kernel, ".args").splice(2.., [hidden]);
        kernel.insert(".kernarg_segment_size", 20u32);
    });
    assert_eq!(rules(&with_u32(&short, descriptor(&short, "reverse") + 8, 20)), [""; 0]);
}
