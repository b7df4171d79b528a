//! One pass of changes to the metadata, the descriptors, the names and the target.

use foldhash::HashMap;
use hsaco_note::{Dump, Path, Value};
use hsaco_target::TargetId;

use super::Kernels;
use super::assign::{Assigner, Input};
use super::key::TypedKey;
use super::schema::Schema;
use crate::object::draft::Draft;
use crate::object::merge;
use crate::object::outline::Detail;
use crate::support::error::{Result, error};
use crate::support::message::suggestion;
use crate::{CodeObject, Error, Format, Kernel};

#[derive(Clone, Debug)]
pub(super) enum Revision {
    Assign(Kernels, String, Input),
    Apply(Vec<Dump>),
    Rename(String, String),
    Retarget(TargetId),
}

impl Revision {
    /// Whether the next one can share a pass. After any other it must see the object anew.
    pub(super) fn combines_with(&self, next: &Self) -> bool {
        let keeps_numbers = |key| !TypedKey::parse(key).is_ok_and(|key| key.can_move_kernels());
        [self, next].into_iter().all(|it| matches!(it, Self::Assign(_, key, _) if keeps_numbers(key)))
    }

    /// Whether it neither reads nor changes any `.args`, and leaves each kernel where it is.
    fn leaves_arguments(&self) -> bool {
        match self {
            Self::Assign(_, _, Input::Unset) | Self::Apply(_) | Self::Rename(..) => false,
            Self::Assign(_, key, _) => TypedKey::parse(key).is_ok_and(|key| key.is_figure()),
            Self::Retarget(_) => true,
        }
    }
}

pub(super) fn run(object: &CodeObject, revisions: &[Revision], create: bool) -> Result<Vec<u8>> {
    let (backend, kernels) = (&*object.backend, object.readable_kernels());
    let keeps_arguments = object.format() == Format::Hsa && revisions.iter().all(Revision::leaves_arguments);
    let detail = if keeps_arguments { Detail::Outline } else { Detail::Whole };
    let mut draft = Draft::new(backend.documents(), &kernels, detail).map_err(|error| error.at("metadata"))?;
    let old = std::mem::take(&mut draft.old);
    let (schema, homes, names) = (Schema::new(backend, &old, create), backend.homes(&old), Names::new(&kernels));
    let assigner = Assigner { object, schema: &schema, homes: &homes };
    let mut dumps = &[][..];
    for revision in revisions {
        match revision {
            Revision::Assign(chosen, key, input) => assigner.assign(&mut draft, &names.numbers(chosen)?, key, input)?,
            Revision::Apply(documents) => {
                dumps = documents;
                apply(&mut draft, documents, backend.documents().len())?;
            }
            Revision::Rename(old, new) if old != new && names.numbers.contains_key(new.as_str()) => {
                return Err(error!(Invalid, "there is already a kernel named {new}"));
            }
            Revision::Rename(old, new) => {
                draft.names.extend(names.find(old)?.iter().map(|&number| (number, new.clone())))
            }
            Revision::Retarget(target) => draft.target = Some(target.clone()),
        }
    }
    let locate = |error: Error| match error.path.as_ref().and_then(|path| line(dumps, path)) {
        Some(line) => error.at(format_args!("line {line} of the dump")),
        None => error,
    };
    schema.validate(&draft.document).map_err(locate)?;
    draft.old = old;
    backend.write(draft).map_err(locate)
}

/// The numbers of the kernels, by name.
struct Names<'a> {
    numbers: HashMap<&'a str, Vec<usize>>,
    count: usize,
}

impl<'a> Names<'a> {
    fn new(kernels: &'a [Kernel]) -> Self {
        let mut numbers = HashMap::<_, Vec<_>>::default();
        kernels.iter().enumerate().for_each(|(number, kernel)| numbers.entry(kernel.name()).or_default().push(number));
        Self { numbers, count: kernels.len() }
    }

    fn find(&self, name: &str) -> Result<&[usize]> {
        let missing =
            || error!(Invalid, "there is no kernel named {name}{}", suggestion(name, self.numbers.keys().copied()));
        self.numbers.get(name).map(Vec::as_slice).ok_or_else(missing)
    }

    fn numbers(&self, chosen: &Kernels) -> Result<Vec<usize>> {
        let Kernels::Named(names) = chosen else { return Ok((0..self.count).collect()) };
        let mut numbers = names.iter().map(|name| self.find(name)).collect::<Result<Vec<_>>>()?.concat();
        numbers.sort_unstable();
        numbers.dedup();
        Ok(numbers)
    }
}

fn apply(draft: &mut Draft, dumps: &[Dump], note_count: usize) -> Result<()> {
    match dumps {
        _ if note_count == 0 => return Err(error!(Unsupported, "the object has no metadata to change")),
        [] => return Err(error!(Invalid, "the dump holds no document")),
        [only] => draft.document = only.value().restored_from(&draft.document),
        _ if dumps.len() == note_count => {
            draft.parts = dumps.iter().zip(&draft.parts).map(|(dump, old)| dump.value().restored_from(old)).collect();
            draft.document = merge::merge(&draft.parts);
        }
        _ => return Err(error!(Invalid, "the dump has {} documents, but the object has {note_count}", dumps.len())),
    }
    Ok(())
}

/// The line of a path of the merged document, in the dump that it came from.
fn line(dumps: &[Dump], path: &Path) -> Option<usize> {
    use hsaco_note::Step;
    let [list, Step::Index(index), rest @ ..] = path.steps() else {
        return dumps.iter().find(|dump| dump.value().at(path).is_some()).or(dumps.first())?.line(path);
    };
    let (list, mut index) = (Path::default().join(list.clone()), *index);
    for dump in dumps {
        let count = dump.value().at(&list).map_or(&[][..], Value::items).len();
        if index < count {
            return dump.line(&list.join(index).steps().iter().chain(rest).cloned().collect());
        }
        index -= count;
    }
    None
}
