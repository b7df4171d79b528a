//! Bundles, host binaries, archives, wheels and kpack files.

use hsaco::check::Platform;
use hsaco::target::TargetId;
use hsaco::{CodeObject, Error, File};
use hsaco_container::{Action, Change, Options, Pruning, Search};

use crate::reading::DECOMPRESSED_LIMIT;
use crate::{choice, wheels, windows};

fn open(bytes: &[u8]) -> File<'_> {
    File::new(bytes).decompressed_limit(DECOMPRESSED_LIMIT)
}

fn objects(bytes: &[u8]) -> Result<Vec<Vec<u8>>, Error> {
    let mut objects = Vec::new();
    open(bytes).for_each(|entry| {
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
    let select = |entry: &hsaco_container::Entry| if entry.index == *index { Action::Open } else { Action::Keep };
    let change = |_: &_, _: &_| Ok::<_, Error>(Change::Replace { bytes: expected[range.clone()].into(), target: None });
    let Ok(new) = hsaco_container::rewrite(input, options, false, select, change).map(|it| it.to_vec()) else { return };
    // These have checksums, which follow.
    let has_checksums = |magic: &[u8]| input.windows(magic.len()).any(|it| it == magic);
    if expected == input || ![&b"PK\x03\x04"[..], b"MZ", b"\x64\x86"].into_iter().any(has_checksums) {
        assert!(new == expected, "an edit of plain data changes only its bytes");
    }
}

/// The input as any file that holds GPU code.
pub fn containers(input: &[u8]) {
    let (file, choice) = (open(input), choice(input));
    let options = hsaco::internal::container_options(DECOMPRESSED_LIMIT);
    let mut platform = Platform::default();
    platform.gpus.push("gfx906".parse().unwrap());
    // Unlike `objects`, this goes on past a damaged part.
    for batch in hsaco_container::scan(input, options).flatten() {
        hsaco::internal::check_batch(&batch, &platform);
    }
    if choice % 5 == 4 {
        return search(input, Options { search: Search::Always, ..options }, choice / 5);
    }
    let Ok(mut expected) = objects(input) else { return };
    if expected.is_empty() || hsaco::Format::of(input).is_some() {
        return;
    }
    let rewritten = match choice % 4 {
        0 => {
            let same = file.rewrite(|entry| Ok::<_, Error>(Some(entry.bytes.into())));
            return assert!(same.ok().is_none_or(|same| same == input), "no edit, same bytes");
        }
        1 => {
            let Ok(pruning) = Pruning::plan(input, options, &platform.gpus, |_| None) else { return };
            expected = pruning.kept.iter().map(|entry| expected[entry.index].clone()).collect();
            let (select, keep) = (|entry: &_| pruning.action(entry), |_: &_, _: &_| Ok::<_, Error>(Change::Keep));
            hsaco_container::rewrite(input, options, choice % 8 == 1, select, keep).map(|it| it.to_vec())
        }
        _ => {
            let number = choice / 4 % expected.len();
            let old_target = target(&expected[number]);
            match choice / 64 % 3 {
                // A Windows binary takes only what fits the old place.
                0 => expected[number].last_mut().into_iter().for_each(|byte| *byte ^= 1),
                growth => expected[number].extend(vec![1; [8, 5000][growth - 1]]),
            }
            let new = file.rewrite(|entry| Ok((entry.number == number).then(|| expected[number].clone())));
            new.inspect(|new| {
                wheels::expect_one_change(input, new);
                let (mut old, new) = (labels(input, options), labels(new, options));
                // More bytes can make an object whole that was cut short, and then its id follows its target.
                if old.len() == new.len() && target(&expected[number]) != old_target {
                    old[number].1.clone_from(&new[number].1);
                }
                assert!(old.len() != new.len() || old == new, "the entries keep their names: {old:?}, {new:?}");
            })
        }
    };
    if let Some(rewritten) = rewritten.ok().filter(|_| !expected.is_empty()) {
        windows::expect_size_and_checksum(input, &rewritten);
        match objects(&rewritten) {
            Ok(found) => assert!(found == expected, "an edit changes only the objects that it names"),
            Err(error) => assert_eq!(error.kind(), hsaco::ErrorKind::Limit, "what we write, we read back: {error}"),
        }
    }
}
