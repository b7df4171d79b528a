//! Code objects of any format, however damaged.

use hsaco::diff::Gates;
use hsaco::note::{Dump, Value};
use hsaco::{CodeObject, Edit, Kernel, Kernels, check};

use crate::choice;
use crate::reading::strict;

/// A key, a value to give it, and how a kernel reports it.
type Fact = (&'static str, &'static str, fn(&Kernel) -> Value);

const FACTS: [Fact; 6] = [
    (".group_segment_fixed_size", "32768", |kernel| kernel.group_segment_fixed_size().into()),
    (".private_segment_fixed_size", "65536", |kernel| kernel.private_segment_fixed_size().into()),
    (".sgpr_count", "96", |kernel| kernel.sgpr_count().into()),
    (".vgpr_count", "256", |kernel| kernel.vgpr_count().into()),
    (".reqd_workgroup_size", "[8,4,2]", |kernel| kernel.reqd_workgroup_size().map(Value::from_iter).into()),
    (".vec_type_hint", "a_type_with_a_long_name", |kernel| {
        kernel.metadata().and_then(|metadata| metadata.vec_type_hint()).as_deref().into()
    }),
];

/// The input as one code object: it is read, checked, and changed in one of several ways.
pub fn object(input: &[u8]) {
    let Ok(object) = CodeObject::parse(input) else { return };
    read(&object);
    let (choice, mut edit) = (choice(input), Edit::new(input));
    let first = object.kernels().flatten().next().map(|kernel| kernel.name().to_owned()).unwrap_or_default();
    match choice % 12 {
        number @ 0..6 => return set(&object, number),
        6 | 7 => return apply_unchanged(&object, choice % 2 == 0),
        8 => edit.rename(&first, "a_name_that_is_longer_than_the_old_one"),
        9 => edit.retarget("gfx1031".parse().unwrap()),
        10 => edit.add_note("fuzz", 1, &[7; 999]).merge_notes(),
        _ => edit.set(first.as_str(), "rsrc1.enable_ieee_mode", 0u32).remove_notes(&[0]),
    };
    if edit.force(true).save().is_ok() {
        read(&CodeObject::parse(edit.bytes()).expect("what we write, we read back"));
    }
}

/// Asks for everything that a command shows.
pub(crate) fn read(object: &CodeObject) {
    check::object(object);
    for kernel in object.kernels().flatten() {
        _ = (kernel.occupancy(), kernel.next_occupancy_step(), kernel.entry_registers(), kernel.printf().count());
    }
    let files = strict().open_bytes(object.bytes().to_vec());
    if let Ok(comparison) = files.diff(&files, &Gates::new()) {
        assert_eq!(comparison.rows().next(), None, "an object does not differ from itself");
    }
}

fn apply_unchanged(object: &CodeObject, as_yaml: bool) {
    let Ok(Some(document)) = object.metadata() else { return };
    let mut text = Vec::new();
    if if as_yaml { document.write_yaml(&mut text) } else { document.write_json(&mut text) }.is_err() {
        return;
    }
    let mut edit = Edit::new(object.bytes());
    let Ok(dumps) = Dump::from_text(str::from_utf8(&text).unwrap()) else { return };
    let changes = edit.apply(dumps).force(true).save();
    assert!(edit.bytes() == object.bytes(), "no edit, same bytes: {changes:?}");
}

fn set(old: &CodeObject, number: usize) {
    let (key, text, _) = FACTS[number];
    let mut edit = Edit::new(old.bytes());
    if edit.set_text(Kernels::All, key, text).save().is_err() {
        return assert!(edit.bytes() == old.bytes(), "a refused edit changes nothing");
    }
    let new = CodeObject::parse(edit.bytes()).expect("what we write, we read back");
    let [before, after] = [old, &new].map(|object| object.kernels().flatten().collect::<Vec<_>>());
    assert!(before.iter().map(Kernel::name).eq(after.iter().map(Kernel::name)), "the kernels stay");
    // A kernel without metadata reports what its descriptor allocates, which is coarser.
    for (before, after) in before.iter().zip(&after).filter(|(before, _)| before.metadata().is_some()) {
        for (other, _, report) in FACTS {
            let expected = if other == key { Value::from_yaml(text).unwrap() } else { report(before) };
            assert_eq!(report(after), expected, "{other} of {}, after setting {key}", before.name());
        }
    }
}
