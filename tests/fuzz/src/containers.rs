//! Bundles, host binaries, archives, wheels and kpack files.

use hsaco::check::Platform;
use hsaco::{Error, File};
use hsaco_container::{Change, Pruning};

use crate::choice;

const DECOMPRESSED_LIMIT: u64 = 1 << 20;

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
            expected[number].extend(vec![1; [8, 5000][choice % 2]]);
            file.rewrite(|entry| Ok((entry.number == number).then(|| expected[number].clone())))
        }
    };
    if let Some(rewritten) = rewritten.ok().filter(|_| !expected.is_empty()) {
        match objects(&rewritten) {
            Ok(found) => assert!(found == expected, "an edit changes only the objects that it names"),
            Err(error) => assert_eq!(error.kind(), hsaco::ErrorKind::Limit, "what we write, we read back: {error}"),
        }
    }
}
