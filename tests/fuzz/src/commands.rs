//! The commands that take any file, through `Files`.

use std::io::Read;

use base64::prelude::{BASE64_STANDARD, Engine};
use hsaco::check::{Checks, Severity};
use hsaco::diff::Gates;
use hsaco::rows::{Field, Query, Row, SizeBy};
use hsaco::{ErrorKind, Files, Launch, Patch};

use crate::reading::{Faults, objects, strict};
use crate::{choice, stripping, symbols};

/// The input as any file, for one of the commands. One with DWARF always goes to the two that deal with it.
pub fn commands(input: &[u8]) {
    let (choice, faults) = (choice(input), Faults::default());
    let (command, options, choice) = (choice % 16, strict().scan(choice / 16 % 4 == 0), choice / 64);
    let (strict, lenient) = (options.open_bytes(input.to_vec()), options.observer(faults.clone()));
    let lenient = lenient.open_bytes(input.to_vec());
    let has_dwarf = hsaco_elf::Elf::parse(input).is_ok_and(|elf| elf.section_by_name(".debug_info").is_some());
    if has_dwarf || matches!(command, 0..3) {
        let objects = objects(&lenient).unwrap_or_default();
        objects.iter().cycle().nth(choice % 8).into_iter().for_each(|object| symbols::locate(object, choice));
    }
    if has_dwarf || matches!(command, 3..5) {
        stripping::strip_debug(&strict);
    }
    match command {
        5 | 6 => sizes(&lenient, choice),
        7 | 8 => baseline(&strict.launch(launch(choice)), choice / 64 % 2 == 0),
        9 => summary(&strict),
        10 => occupancy(&lenient, choice),
        11 | 12 => verdicts(&lenient, &faults, choice),
        13 | 14 => prune(&strict, choice),
        15 => report(&lenient),
        _ => {}
    }
}

fn total(rows: &[Row], field: &str) -> u64 {
    rows.iter().map(|row| row[field].as_u64().unwrap()).sum()
}

fn sizes(files: &Files, choice: usize) {
    let by = [SizeBy::Section, SizeBy::Target, SizeBy::Kernel, SizeBy::Template, SizeBy::File][choice % 5];
    let top = [None, Some(0), Some(2)][choice / 5 % 3];
    let (Ok(listed), Ok(rows)) = (files.objects(), files.sizes(by, top)) else { return };
    assert_eq!(total(&rows, "size"), total(&listed, "size"), "the sizes by {by:?} add up to those of ls");
    let named: Vec<_> = rows.iter().filter(|row| row["count"].as_u64().is_some()).collect();
    assert!(named.is_sorted_by_key(|row| std::cmp::Reverse(row["size"].as_u64())), "the largest comes first");
    assert!(top.is_none_or(|top| named.len() <= top) && rows.len() <= named.len() + 1, "one row has the rest");
}

fn launch(choice: usize) -> Launch {
    let lds = [None, None, Some(0), Some(4096), Some(40_000), Some(u32::MAX)][choice % 6];
    Launch::new().dynamic_lds(lds).workgroup_size([None, None, None, Some(0), Some(64), Some(256)][choice / 6 % 6])
}

/// What `hsaco kernels --format jsonl` prints.
pub(crate) fn json_lines(rows: &[Row]) -> Vec<u8> {
    let mut text = Vec::new();
    for row in rows {
        for (position, (name, cell)) in row.iter().enumerate() {
            text.extend(format!("{}\"{name}\":", if position == 0 { '{' } else { ',' }).bytes());
            cell.write_json(&mut text);
        }
        text.extend(b"}\n");
    }
    text
}

fn baseline(files: &Files, with_code: bool) {
    let fields = Field::usual().chain(["code_hash", "member"].map(|name| name.parse().unwrap()));
    let Ok(rows) = files.kernels(&Query::new().fields(fields)) else { return };
    let gates = Gates::new().code(with_code);
    // A file that starts as text is taken for a baseline itself.
    if rows.is_empty() || files.diff(files, &gates).is_err() {
        return;
    }
    let comparison = strict().open_bytes(json_lines(&rows)).diff(files, &gates).expect("a baseline reads back");
    assert_eq!(comparison.rows().collect::<Vec<_>>(), [], "a file does not differ from its baseline");
    assert_eq!(comparison.totals().compared, rows.len(), "every kernel is compared");
}

fn summary(old: &Files) {
    const FIELD: &str = "group_segment_fixed_size";
    let Ok(new) = old.patch(&Patch::set(".group_segment_fixed_size", 16_384u32).force(true)) else { return };
    let Ok(comparison) = old.diff(&new, &Gates::new().increase([FIELD.parse().unwrap()])) else { return };
    let (rows, summary) = (comparison.rows().collect::<Vec<_>>(), comparison.summary());
    let changed = rows.iter().filter(|row| row["field"].as_str() == Some(FIELD)).count() as u64;
    let line = summary.iter().find(|row| row["field"].as_str() == Some(FIELD));
    assert_eq!(line.map_or(Some(0), |row| row["changed"].as_u64()), Some(changed), "the summary counts the rows");
    let all: Vec<_> = comparison.rows().collect();
    assert!(comparison.regressions(5).iter().all(|row| all.contains(row)), "a regression is one of the rows");
}

fn occupancy(files: &Files, choice: usize) {
    let waves = |lds: u32| {
        let fields = ["occupancy", "occupancy_step"].map(|name| name.parse().unwrap());
        let rows = files.launch(launch(choice).dynamic_lds(lds)).kernels(&Query::new().fields(fields));
        rows.unwrap_or_default().iter().map(|row| row["occupancy"].as_u64()).collect::<Vec<_>>()
    };
    let less = (choice / 36 % 64 * 1000) as u32;
    let (before, after) = (waves(less), waves([less + 1, less * 2, u32::MAX][choice % 3]));
    assert_eq!(before.len(), after.len(), "a launch hides no kernel");
    assert!(before.iter().zip(&after).all(|(it, then)| then <= it), "more LDS never gives more waves");
}

fn verdicts(files: &Files, faults: &Faults, choice: usize) {
    let gpus = [None, Some("gfx906"), Some("gfx90a:xnack-"), Some("gfx1030")][choice % 4];
    let checks = Checks::new().gpus(gpus.map(|gpu| gpu.parse().unwrap()));
    let files = files.launch(launch(choice / 4));
    let Ok(found) = files.check(&checks) else { return };
    let errors = found.iter().filter(|it| it.finding.severity == Severity::Error).count() as u64;
    let is_bad = faults.take() || errors > 0;
    let rows = files.verdicts(&checks).expect("what can be checked has a verdict");
    let fails = rows.iter().any(|row| matches!(row["verdict"].as_str(), Some("fails" | "unreadable")));
    assert_eq!(fails, is_bad, "the verdict is that of the findings: {rows:?}");
    assert_eq!(total(&rows, "error_count"), errors, "the verdict counts the errors");
}

fn prune(files: &Files, choice: usize) {
    let gpu: hsaco::target::TargetId = ["gfx906", "gfx1030"][choice % 2].parse().unwrap();
    let deletes = (choice / 2).is_multiple_of(2);
    let patch = Patch::prune([gpu.clone()]).delete(deletes);
    let (Ok(before), Ok(pruned)) = (objects(files), files.patch(&patch)) else { return };
    let after = match objects(&pruned) {
        // A wheel may have had only files for other GPUs.
        Err(error) if deletes && error.message().contains("no GPU code") => Vec::new(),
        Err(error) => return assert_eq!(error.kind(), ErrorKind::Limit, "what we write, we read back: {error}"),
        Ok(after) => after,
    };
    let mut rest = before.iter();
    assert!(after.iter().all(|object| rest.any(|old| old == object)), "what stays keeps its bytes and its order");
    let checks = Checks::new().gpus([gpu]);
    let loads = |files: &Files| {
        files.check(&checks).is_ok_and(|all| all.iter().all(|it| it.finding.severity != Severity::Error))
    };
    assert!(!loads(files) || loads(&pruned), "the GPU loses nothing");
}

fn report(files: &Files) {
    const TITLE: &str = "</script>";
    let Ok(page) = files.report(TITLE) else { return };
    let data = page.split_once("type=\"application/gzip\">").unwrap().1.split_once('<').unwrap().0;
    let mut json = Vec::new();
    flate2::read::GzDecoder::new(&BASE64_STANDARD.decode(data).unwrap()[..]).read_to_end(&mut json).unwrap();
    // This walks a text of any depth, and builds nothing.
    serde_json::from_slice::<&serde_json::value::RawValue>(&json).expect("the report's data is JSON");
}
