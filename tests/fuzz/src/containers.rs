//! Bundles, host binaries, archives, wheels and kpack files.

use hsaco::check::Checks;
use hsaco::target::TargetId;
use hsaco::{CodeObject, Error, File, Patch, Selection};
use hsaco_container::{Options, Pruning, Search};

use crate::reading::{self, DECOMPRESSED_LIMIT, strict};
use crate::writing::Request;
use crate::{choice, texts, wheels, windows};

fn objects(bytes: &[u8]) -> Result<Vec<Vec<u8>>, Error> {
    let mut objects = Vec::new();
    File::new(bytes).decompressed_limit(DECOMPRESSED_LIMIT).for_each(|entry| {
        objects.push(entry.bytes.to_vec());
        Ok::<_, Error>(())
    })?;
    Ok(objects)
}

fn target(object: &[u8]) -> Option<TargetId> {
    CodeObject::parse(object).ok()?.target().cloned()
}

/// The member and the id of each entry. In a compressed bundle an edit may add empty parts, so those are left out.
fn labels(bytes: &[u8], options: Options) -> Vec<(Option<String>, Option<String>)> {
    let without_empty_parts = |id: &str| Vec::from_iter(id.split('-').filter(|part| !part.is_empty())).join("-");
    let mut labels = Vec::new();
    for batch in hsaco_container::scan(bytes, options).flatten() {
        let is_compressed = batch.bundle().is_some_and(|bundle| bundle.compression.is_some());
        for entry in batch.entries() {
            let id = if is_compressed { entry.id.as_deref().map(without_empty_parts) } else { entry.id.clone() };
            labels.push((entry.member.clone(), id));
        }
    }
    labels
}

/// `--scan`, which also finds what lies in a file as plain data.
fn search(input: &[u8], options: Options, choice: usize) {
    let mut finds = Vec::new();
    for batch in hsaco_container::scan(input, options).flatten() {
        let Ok(loaded) = batch.load(|_| true) else { continue };
        for entry in batch.entries() {
            let Some(range) = entry.offset.map(|start| start as usize..(start + entry.size) as usize) else { continue };
            assert!(input.get(range.clone()) == loaded.bytes(entry), "a find lies in the file, where it says");
            finds.extend((batch.is_plain_data() && !range.is_empty()).then_some((range, entry.index)));
        }
    }
    finds.sort_by_key(|find| find.0.start);
    assert!(finds.windows(2).all(|pair| pair[0].0.end <= pair[1].0.start), "finds do not overlap: {finds:?}");

    let Some((range, index)) = finds.iter().cycle().nth(choice % 8) else { return };
    let mut expected = input.to_vec();
    expected[range.end - 1] ^= u8::from(!(choice / 8).is_multiple_of(4));
    let request = Request::replace(*index, &expected[range.clone()]);
    let Ok(new) = request.and_then(|request| request.apply(&strict().scan(true), input)) else { return };
    // These have checksums, which follow.
    let has_checksums = |magic: &[u8]| input.windows(magic.len()).any(|it| it == magic);
    if expected == input || ![&b"PK\x03\x04"[..], b"MZ", b"\x64\x86"].into_iter().any(has_checksums) {
        assert!(new == expected, "an edit of plain data changes only its bytes");
    }
}

/// The input as any file that holds GPU code.
pub fn containers(input: &[u8]) {
    let choice = choice(input);
    let options = Options { search: Search::Usual, ..hsaco::container_options(DECOMPRESSED_LIMIT) };
    let gpus: [TargetId; 1] = ["gfx906".parse().unwrap()];
    // Unlike `objects`, this goes on past a damaged part.
    _ = reading::open(input).0.check(&Checks::new().gpus(gpus.clone()));
    if choice % 5 == 4 {
        return search(input, Options { search: Search::Always, ..options }, choice / 5);
    }
    let Ok(mut expected) = objects(input) else { return };
    if expected.is_empty() || hsaco::Format::of(input).is_some() {
        return;
    }
    let number = choice / 4 % expected.len();
    let (request, rewritten) = match choice % 4 {
        0 => {
            let same = Request::replace(number, &expected[number]).and_then(|it| it.apply(&strict(), input));
            return assert!(same.ok().is_none_or(|same| same == input), "no edit, same bytes");
        }
        1 => {
            let Ok(pruning) = Pruning::plan(input, options, &gpus, target) else { return };
            expected = pruning.kept.iter().map(|entry| expected[entry.index].clone()).collect();
            let patch = Patch::prune(gpus).compress(choice % 8 == 1).force(true);
            let request = Request { selection: Selection::new(), patch };
            let Ok(new) = request.apply(&strict(), input) else { return };
            (request, new)
        }
        _ => {
            let old_target = target(&expected[number]);
            let old = expected[number].clone();
            expected[number] = changed(&old, choice / 64);
            let request = Request::replace(number, &expected[number]).expect("the new object can be read");
            // Data that follows the old object is no part of it, and stays.
            let appended = hsaco_container::extent(&old).map_or(&[][..], |end| &old[end..]);
            if appended.iter().any(|&byte| byte != 0) && !expected[number].ends_with(appended) {
                expected[number].extend(appended);
            }
            let Ok(new) = request.apply(&strict(), input) else { return };
            wheels::expect_one_change(input, &new);
            let mut old_labels = labels(input, options);
            let new_labels = labels(&new, options);
            if old_labels.len() == new_labels.len() {
                // Where a whole object replaces a damaged one, the id follows its target.
                if target(&expected[number]) != old_target {
                    old_labels[number].1.clone_from(&new_labels[number].1);
                }
                assert_eq!(old_labels, new_labels, "the entries keep their names");
            }
            (request, new)
        }
    };
    if expected.is_empty() {
        return;
    }
    // A file whose headers cannot be read is no Windows binary, but plain data.
    if hsaco_container::scan(input, options).flatten().any(|batch| batch.entries().iter().any(|entry| entry.in_host)) {
        windows::expect_size_and_checksum(input, &rewritten);
    }
    match objects(&rewritten) {
        Ok(found) => assert!(found == expected, "an edit changes only the objects that it names"),
        Err(error) => assert_eq!(error.kind(), hsaco::ErrorKind::Limit, "what we write, we read back: {error}"),
    }
    // The disk is slow.
    if (choice / 256).is_multiple_of(8) {
        request.expect_saved(&strict(), input, &rewritten);
    }
}

/// An object to put in the place of this one.
fn changed(object: &[u8], choice: usize) -> Vec<u8> {
    let mut new = object.to_vec();
    match choice % 3 {
        // A Windows binary takes only what fits the old place.
        0 => new.last_mut().into_iter().for_each(|byte| *byte ^= 1),
        1 => new.extend([1; 8]),
        _ => new.extend([1; 5000]),
    }
    // A patch takes nothing but a code object, and the container around a damaged one is to be written too.
    if Request::replace(0, &new).is_ok() { new } else { texts::OBJECT.clone() }
}
