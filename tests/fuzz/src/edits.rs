//! Whole edits of valid objects.

use std::num::NonZero;

use arbitrary::{Arbitrary, Result, Unstructured};
use hsaco::check::{self, Severity};
use hsaco::descriptor::Field;
use hsaco::note::{Fields, Scope, Value};
use hsaco::target::{Processor, TargetId};
use hsaco::{CodeObject, Edit, Kernel};
use hsaco_elf::Elf;
use hsaco_sample::Sample;

use crate::writing::Request;
use crate::{objects, reading};

#[derive(Debug)]
enum Step {
    Set(String, String),
    Unset(String),
    Rename(String),
    Retarget(TargetId),
    AddNote(usize),
    MergeNotes,
}

fn key(input: &mut Unstructured) -> Result<String> {
    Ok(match input.int_in_range(0..=7)? {
        0..3 => input.choose(Scope::Kernel.keys())?.name().into(),
        3 => format!(".args[{}]{}", input.int_in_range(0..=3)?, input.choose(Scope::Argument.keys())?.name()),
        4 => {
            (*input.choose(&[".args[+]", ".args[+1]", ".args[0]", "amdhsa.printf[+]", "lines[+]", "lines[1]"])?).into()
        }
        5 | 6 => input.choose(Field::all())?.key().into(),
        _ => text(input)?,
    })
}

fn text(input: &mut Unstructured) -> Result<String> {
    let length = input.int_in_range(0..=40)?.min(input.len());
    Ok(String::from_utf8_lossy(input.bytes(length)?).into())
}

fn value(input: &mut Unstructured) -> Result<String> {
    Ok(match input.int_in_range(0..=7)? {
        0..3 => (u64::from(u8::arbitrary(input)?) << input.choose(&[0, 0, 4, 8, 24, 56])?).to_string(),
        3 => (*input.choose(&["true", "false", "[64,1,1]", "{.size: 4, .value_kind: by_value}", "by_value"])?).into(),
        4 => "long ".repeat(input.int_in_range(1..=2000)?),
        _ => text(input)?,
    })
}

impl Arbitrary<'_> for Step {
    fn arbitrary(input: &mut Unstructured) -> Result<Self> {
        Ok(match input.int_in_range(0..=11)? {
            0..7 => Self::Set(key(input)?, value(input)?),
            7 => Self::Unset(key(input)?),
            8 => Self::Rename(value(input)?),
            9 => Self::Retarget(input.choose(Processor::all())?.into()),
            10 => Self::AddNote(input.int_in_range(0..=9000)?),
            _ => Self::MergeNotes,
        })
    }
}

/// The input chooses a few changes to one kernel, and the valid file that they are made in: a sample, or one of
/// `other_formats`.
pub fn edits(input: &[u8], other_formats: &[Vec<u8>]) {
    let input = &mut Unstructured::new(input);
    let Ok([flags, number, other]) = <[u8; 3]>::arbitrary(input) else { return };
    let steps: Vec<_> = (0..=flags % 4).filter_map(|_| Step::arbitrary(input).ok()).collect();
    let file = match other_formats.get(usize::from(other % 32)) {
        Some(file) => file.clone(),
        None => Sample::arbitrary(input).unwrap().bytes,
    };
    let options = hsaco::Options::new().threads(NonZero::<usize>::MIN);
    let first = |file: &[u8]| reading::objects(&options.open_bytes(file.to_vec())).unwrap().swap_remove(0);
    let Some(edited) = edit(&first(&file), number.into(), &steps, flags & 4 != 0) else { return };
    // A bundle refuses a second entry for one target.
    if let Ok(rewritten) = Request::replace(0, &edited).unwrap().apply(&options, &file) {
        assert!(first(&rewritten) == edited, "the container holds the edited object");
    }
}

fn edit(bytes: &[u8], number: usize, steps: &[Step], force: bool) -> Option<Vec<u8>> {
    let old = CodeObject::parse(bytes).unwrap();
    let before: Vec<_> = old.kernels().map(|kernel| kernel.unwrap()).collect();
    let number = number.checked_rem(before.len())?;
    let (name, mut edit) = (before[number].name(), Edit::new(bytes));
    for step in steps {
        match step {
            Step::Set(key, value) => edit.set_text(name, key, value),
            Step::Unset(key) => edit.unset(name, key),
            Step::Rename(new) => edit.rename(name, new),
            Step::Retarget(target) => edit.retarget(target.clone()),
            Step::AddNote(size) => edit.add_note("fuzz", 1, &vec![7; *size]),
            Step::MergeNotes => edit.merge_notes(),
        };
    }
    let changes = edit.force(force).create(force).save().ok()?;
    let new = CodeObject::parse(edit.bytes()).expect("what we write, we read back");
    assert!(!changes.is_empty() || edit.bytes() == bytes || force, "every change is reported: {steps:?}");
    if force {
        objects::read(&new);
        return Some(edit.bytes().into());
    }
    let errors = |object| check::object(object).iter().filter(|it| it.severity == Severity::Error).count();
    assert!(errors(&new) <= errors(&old), "only a forced edit adds an error: {steps:?}");
    assert_eq!(code(&old), code(&new), "the code stays, at its address: {steps:?}");

    // The root's keys and the target belong to every kernel.
    let is_shared = |step: &Step| match step {
        Step::Set(key, _) | Step::Unset(key) => !key.starts_with(['.', 'k', 'r']) || key.starts_with("kernels"),
        step => matches!(step, Step::Retarget(_)),
    };
    if !steps.iter().any(is_shared) {
        let after: Vec<_> = new.kernels().map(|kernel| kernel.unwrap()).collect();
        let others = |kernels: &[Kernel]| {
            kernels
                .iter()
                .enumerate()
                .filter(|(other, _)| *other != number)
                .map(|(_, it)| facts(it))
                .collect::<Vec<_>>()
        };
        assert_eq!(others(&before), others(&after), "an edit changes only the kernel that it names: {steps:?}");
    }
    Some(edit.bytes().into())
}

fn facts(kernel: &Kernel) -> (Option<Value>, Vec<i128>) {
    let metadata = kernel.metadata().map(|metadata| metadata.node().to_value().unwrap());
    (metadata, kernel.descriptor_fields().into_iter().map(|(_, value)| value).collect())
}

/// The address and contents of `.text`, unless descriptors or AMDIL's notes lie in it.
fn code<'a>(object: &CodeObject<'a>) -> Option<(u64, &'a [u8])> {
    let elf = Elf::parse(object.bytes()).unwrap();
    let text = elf
        .section_by_name(".text")
        .filter(|_| object.version() != Some(2) && object.format() != hsaco::Format::Amdil)?;
    Some((text.address, elf.section_data(text).unwrap()))
}
