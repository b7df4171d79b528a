//! Shrinking a file by its structure.

mod relink;

use hsaco::CodeObject;
use hsaco_elf::Elf;
use hsaco_elf::abi::{SHT_PROGBITS, SHT_RELR};

use self::relink::Relinked;
use crate::parts::{Home, Payload};
use crate::{layers, tree};

/// Shrinks a file while `is_interesting` holds, which it must for `file` itself. Its error ends the work.
///
/// Containers go first, then objects, kernels, code, sections, notes, and the arguments and keys of the metadata.
/// That repeats until nothing more can go. No step leaves an object less readable than it was.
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
    let mut file = Subject { bytes: file.to_vec(), is_interesting: &mut is_interesting, steps: 0 };
    loop {
        let steps = file.steps;
        file.unwrap()?;
        file.shrink_objects()?;
        if file.steps == steps {
            return Ok(file.bytes);
        }
    }
}

/// A file or an object, as small as it has become.
struct Subject<'a, E> {
    bytes: Vec<u8>,
    is_interesting: &'a mut dyn FnMut(&[u8]) -> Result<bool, E>,
    /// How often something has gone.
    steps: usize,
}

/// How many parts of an object cannot be read.
fn faults(object: &[u8]) -> usize {
    CodeObject::parse(object).map_or(usize::MAX, |object| object.kernels().filter(Result::is_err).count())
}

impl<E> Subject<'_, E> {
    /// Takes the candidate if it is interesting.
    fn offer(&mut self, candidate: Option<Vec<u8>>) -> Result<bool, E> {
        let Some(candidate) = candidate.filter(|candidate| *candidate != self.bytes) else { return Ok(false) };
        let is_taken = faults(&candidate) <= faults(&self.bytes) && (self.is_interesting)(&candidate)?;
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
        Ok(())
    }

    fn shrink_objects(&mut self) -> Result<(), E> {
        let entries = layers::entries(&self.bytes);
        if entries.is_empty() {
            return self.shrink_object();
        }
        for entry in entries {
            let (file, Some(bytes)) = (self.bytes.clone(), layers::object(&self.bytes, entry.index)) else { continue };
            let mut is_interesting = |object: &[u8]| self.offer(layers::replace(&file, entry.index, object));
            Subject { bytes, is_interesting: &mut is_interesting, steps: 0 }.shrink_object()?;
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
            self.offer(object.write(&stays, keeps_code).filter(|new| new.len() < size))?;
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
            let left = stays.iter().filter(|&&stays| stays).count();
            pending.extend((0..left).map(|position| [&place[..], &[position]].concat()));
        }
        Ok(())
    }
}
