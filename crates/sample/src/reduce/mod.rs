//! Shrinking a file by its structure.

mod outline;
mod reduction;
mod relink;

use std::collections::HashSet;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use hsaco::CodeObject;
use hsaco::note::Value;
use hsaco_elf::Elf;
use hsaco_elf::abi::{SHT_PROGBITS, SHT_RELR};

use self::outline::{Outline, Piece};
pub use self::reduction::Reduction;
pub(crate) use self::reduction::remains;
use self::relink::Relinked;
use crate::parts::{Home, Payload};
use crate::{layers, tree};

/// A piece is thinned in at most so many slices. The next round slices what is left of it.
const SLICES: usize = 16;
/// A text of the metadata that is no longer stays whole.
const SHORT_TEXT: usize = 64;

/// Shrinks a file while `is_interesting` holds, which it must for `file` itself. Its error ends the work.
///
/// Containers go first, then objects, kernels, code, sections, notes, and the arguments and keys of the metadata.
/// That repeats until nothing more can go. Where damage or a container keeps the file from being linked anew, headers
/// and runs of bytes are then cut out of it as it is. No step leaves an object less readable than it was.
///
/// ```
/// let sample = hsaco_sample::Sampler::new().kernels(12..=12).sample(3)?;
/// let name = &sample.objects[0].kernels[5].name;
/// let has_it = |file: &[u8]| {
///     Ok::<_, hsaco::Error>(hsaco::CodeObject::parse(file)?.kernels().flatten().any(|kernel| kernel.name() == name))
/// };
/// let small = hsaco_sample::reduce(&sample.bytes, has_it)?;
/// assert_eq!(hsaco::CodeObject::parse(&small)?.kernels().count(), 1);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn reduce<E>(file: &[u8], mut is_interesting: impl FnMut(&[u8]) -> Result<bool, E>) -> Result<Vec<u8>, E> {
    // Each round ends with steps that the last has tried already, and a step back to an earlier file would be a cycle.
    let mut tried = HashSet::new();
    let mut ask_once = |candidate: &[u8]| {
        let is_new = tried.insert(BuildHasherDefault::<DefaultHasher>::new().hash_one(candidate));
        Ok(is_new && is_interesting(candidate)?)
    };
    let mut subject = Subject::new(file.to_vec(), &mut ask_once);
    subject.shrink(|subject| subject.unwrap().and_then(|()| subject.shrink_objects()))?;
    Ok(if subject.bytes.len() > file.len() { file.to_vec() } else { subject.bytes })
}

/// Only the steps of [`reduce`] that leave whole objects: containers go, and then kernels, by a new link.
pub(crate) fn with_fewer_kernels<E>(
    file: &[u8],
    mut is_interesting: impl FnMut(&[u8]) -> Result<bool, E>,
) -> Result<Vec<u8>, E> {
    let mut subject = Subject::new(file.to_vec(), &mut is_interesting);
    subject.unwrap()?;
    subject.drop_kernels()?;
    Ok(subject.bytes)
}

/// A file or an object, as small as it has become.
struct Subject<'a, E> {
    bytes: Vec<u8>,
    is_interesting: &'a mut dyn FnMut(&[u8]) -> Result<bool, E>,
    /// How often something has gone.
    steps: usize,
    /// Once bytes are cut, every step must make it smaller, or linking and cutting could take turns for ever.
    is_cut: bool,
}

/// How many parts of an object cannot be read.
fn errors(object: &[u8]) -> usize {
    CodeObject::parse(object).map_or(usize::MAX, |object| object.kernels().filter(Result::is_err).count())
}

/// Whether a file is a readable object just as a new link gives it. Cuts would only spoil its form.
fn is_bare_frame(file: &[u8]) -> bool {
    let relinked = Relinked::read(file).and_then(|object| object.write(&vec![true; object.len()], false));
    let decodes = |part: &Payload| !part.has_document() || part.document().is_some_and(|it| it.to_value().is_ok());
    relinked.is_some_and(|new| new == file) && Elf::parse(file).is_ok_and(|elf| Payload::all(&elf).iter().all(decodes))
}

impl<'a, E> Subject<'a, E> {
    fn new(bytes: Vec<u8>, is_interesting: &'a mut dyn FnMut(&[u8]) -> Result<bool, E>) -> Self {
        Self { bytes, is_interesting, steps: 0, is_cut: false }
    }

    /// Repeats the steps that go by its structure, and cuts whenever they come to rest.
    fn shrink(&mut self, by_structure: impl Fn(&mut Self) -> Result<(), E>) -> Result<(), E> {
        loop {
            let steps = self.steps;
            by_structure(self)?;
            if self.steps == steps && !is_bare_frame(&self.bytes) {
                self.cut()?;
            }
            if self.steps == steps {
                return Ok(());
            }
        }
    }

    /// Takes the candidate if it is interesting.
    fn offer(&mut self, candidate: Option<Vec<u8>>) -> Result<bool, E> {
        let is_step = |new: &Vec<u8>| if self.is_cut { new.len() < self.bytes.len() } else { *new != self.bytes };
        let Some(candidate) = candidate.filter(is_step) else { return Ok(false) };
        let is_taken = errors(&candidate) <= errors(&self.bytes) && (self.is_interesting)(&candidate)?;
        if is_taken {
            self.bytes = candidate;
            self.steps += 1;
        }
        Ok(is_taken)
    }

    /// Drops as many of `count` things as it can, in ever shorter runs. `build` gets a flag for each that stays.
    fn thin(&mut self, count: usize, build: impl Fn(&[bool]) -> Option<Vec<u8>>) -> Result<Vec<bool>, E> {
        let mut stays = vec![true; count];
        for run in (0..=count.next_power_of_two().ilog2()).rev().map(|power| 1 << power) {
            for start in (0..count).step_by(run) {
                let mut fewer = stays.clone();
                fewer[start..count.min(start + run)].fill(false);
                if fewer != stays && self.offer(build(&fewer))? {
                    stays = fewer;
                }
            }
        }
        Ok(stays)
    }

    /// Drops the entries of a container, and then the container itself.
    fn unwrap(&mut self) -> Result<(), E> {
        let (file, count) = (self.bytes.clone(), layers::entries(&self.bytes).len());
        self.thin(count, |stays| layers::retain(&file, |index| stays[index]).filter(|_| stays.contains(&true)))?;
        for entry in layers::entries(&self.bytes) {
            if self.offer(layers::object(&self.bytes, entry.index))? {
                break;
            }
        }
        self.offer(layers::decompress(&self.bytes).map(|(plain, _)| plain)).map(drop)
    }

    fn shrink_objects(&mut self) -> Result<(), E> {
        let entries = layers::entries(&self.bytes);
        if entries.is_empty() {
            return self.shrink_object();
        }
        for entry in entries {
            let (file, Some(bytes)) = (self.bytes.clone(), layers::object(&self.bytes, entry.index)) else { continue };
            let mut is_interesting = |object: &[u8]| self.offer(layers::replace(&file, entry.index, object));
            Subject::new(bytes, &mut is_interesting).shrink(Subject::shrink_object)?;
        }
        Ok(())
    }

    fn shrink_object(&mut self) -> Result<(), E> {
        self.drop_kernels()?;
        self.drop_parts()?;
        let parts =
            Elf::parse(&self.bytes).map_or(0, |elf| Payload::all(&elf).iter().filter(|it| it.has_document()).count());
        (0..parts).try_for_each(|number| self.drop_keys(number))
    }

    /// Links the object anew from fewer kernels, and then from their descriptors alone.
    fn drop_kernels(&mut self) -> Result<(), E> {
        let Some(object) = Relinked::read(&self.bytes) else { return Ok(()) };
        let stays = self.thin(object.len(), |stays| object.write(stays, true))?;
        for keeps_code in [true, false] {
            let size = self.bytes.len();
            self.offer(object.write(&stays, keeps_code).filter(|new| new.len() <= size))?;
        }
        Ok(())
    }

    /// Removes notes and empties sections, from the last to the first so that their numbers hold.
    fn drop_parts(&mut self) -> Result<(), E> {
        for number in (0..Elf::parse(&self.bytes).map_or(0, |elf| Payload::all(&elf).len())).rev() {
            let without = || {
                let elf = Elf::parse(&self.bytes).ok()?;
                let part = *Payload::all(&elf).get(number)?;
                // ELF's own tables, and whatever is loaded, go only with a new link.
                let is_plain = part.section.kind == SHT_PROGBITS || part.section.kind > SHT_RELR;
                match part.home {
                    Home::Note(_) => part.replace_record(&elf, &[]),
                    Home::Section if is_plain && part.section.address == 0 => part.replace(&elf, &[]),
                    _ => None,
                }
            };
            self.offer(without())?;
        }
        Ok(())
    }

    /// Thins every list and map of a document, from the top down.
    fn drop_keys(&mut self, number: usize) -> Result<(), E> {
        let object = self.bytes.clone();
        let Ok(elf) = Elf::parse(&object) else { return Ok(()) };
        let Some(part) = Payload::all(&elf).into_iter().filter(Payload::has_document).nth(number) else {
            return Ok(());
        };
        let Some(document) = part.document() else { return Ok(()) };
        let Ok(mut root) = document.to_value() else { return Ok(()) };

        let mut pending = vec![Vec::new()];
        while let Some(place) = pending.pop() {
            let count = tree::at(&mut root, &place).map_or(0, |value| tree::child_count(value));
            let thinned = |stays: &[bool]| {
                let mut root = root.clone();
                tree::retain(tree::at(&mut root, &place)?, |position| stays[position]);
                Some(root)
            };
            let stays = self.thin(count, |stays| part.replace(&elf, &document.encode(&thinned(stays)?).ok()?))?;
            if stays.contains(&false) {
                root = thinned(&stays).unwrap_or(root);
            }
            while let Some(shorter) = with_half_of_text(&root, &place) {
                if !self.offer(document.encode(&shorter).ok().and_then(|bytes| part.replace(&elf, &bytes)))? {
                    break;
                }
                root = shorter;
            }
            let left = stays.iter().filter(|&&stays| stays).count();
            pending.extend((0..left).map(|position| [&place[..], &[position]].concat()));
        }
        Ok(())
    }

    /// Cuts out bytes and then headers, from the end to the start so that the offsets of the others hold.
    fn cut(&mut self) -> Result<(), E> {
        self.is_cut = true;
        let inner_errors = |file: &[u8]| -> Vec<_> {
            let objects = layers::entries(file).into_iter().map(|entry| layers::object(file, entry.index));
            objects.map(|object| object.as_deref().map(errors)).collect()
        };
        let before = inner_errors(&self.bytes);
        let if_as_readable = |file: Vec<u8>| (inner_errors(&file) == before).then_some(file);

        for Piece { range, unit } in Outline::of(&self.bytes).pieces().into_iter().rev() {
            let file = self.bytes.clone();
            let (outline, slice) = (Outline::of(&file), range.len().div_ceil(SLICES).next_multiple_of(unit));
            let end = range.end - range.len() % unit;
            let slices: Vec<_> = (range.start..end).step_by(slice).map(|start| start..end.min(start + slice)).collect();
            self.thin(slices.len(), |stays| {
                let gone: Vec<_> =
                    slices.iter().zip(stays).filter(|(_, stays)| !**stays).map(|it| it.0.clone()).collect();
                if_as_readable(outline.without(&gone))
            })?;
        }
        for number in (0..Outline::of(&self.bytes).tables.len()).rev() {
            let file = self.bytes.clone();
            let outline = Outline::of(&file);
            let Some(table) = outline.tables.get(number) else { continue };
            self.thin(table.rows.len(), |stays| if_as_readable(outline.with_rows(table, stays)))?;
        }
        Ok(())
    }
}

/// The document with the first half of a long text.
fn with_half_of_text(root: &Value, place: &[usize]) -> Option<Value> {
    let text = tree::get(root, place)?.as_str().filter(|text| text.len() > SHORT_TEXT)?;
    let mut root = root.clone();
    *tree::at(&mut root, place)? = text[..text.floor_char_boundary(text.len() / 2)].into();
    Some(root)
}
