//! The library and the command give the same rows, findings, refusals and bytes, on every file of `testdata/`.

use hsaco::check::{self, Checks, Found};
use hsaco::diff::Gates;
use hsaco::rows::{DumpFormat, Query, Row};
use hsaco::{Files, Language, NoteChange, Patch, Patched, Result, Selection};
use serde_json::Value;

use crate::harness::Shell;

/// Runs `test` on each file, under the name that the command is given too.
fn for_every_file(test: impl Fn(&Shell, &str, &Files)) {
    let shell = Shell::new();
    let files = shell.ok("find $PWD -type f ! -path '*/llvm/*' ! -path '*/src/*'; echo $PWD/src/kernels.cl");
    assert!(files.lines().count() > 30);
    files.lines().for_each(|file| test(&shell, file, &hsaco::open(file).unwrap()));
}

/// The command must succeed exactly when the library does, and otherwise print its error.
#[track_caller]
fn agree<T>(shell: &Shell, line: &str, library: Result<T>, compare: impl FnOnce(T, Vec<u8>)) {
    let output = shell.sh(&format!("hsaco {line}"));
    let stderr = String::from_utf8_lossy(&output.stderr);
    assert_eq!(output.status.code() == Some(2), library.is_err(), "{line}\n{stderr}{:?}", library.as_ref().err());
    match library {
        Ok(result) => compare(result, output.stdout),
        Err(error) => assert!(stderr.contains(&format!("error: {error}\n")), "{line}\n{stderr}\n{error}"),
    }
}

#[track_caller]
fn same_rows(shell: &Shell, line: &str, rows: Result<Vec<Row>>) {
    let json = |row: &Row| {
        // The command's JSON has no `member` in the rows of `diff`.
        let cells = row.iter().filter(|(name, _)| *name != "member" || !line.starts_with("diff"));
        let cells = cells.map(|(name, cell)| (name, cell.to_value().to_string().parse::<Value>().unwrap()));
        cells.collect::<Value>()
    };
    agree(shell, &format!("{line} --format json"), rows, |rows, printed| {
        assert_eq!(
            serde_json::from_slice::<Value>(&printed).unwrap(),
            rows.iter().map(json).collect::<Value>(),
            "{line}"
        );
    });
}

#[track_caller]
fn same_bytes(shell: &Shell, line: &str, bytes: Result<impl AsRef<[u8]>>) {
    agree(shell, line, bytes, |bytes, printed| assert!(bytes.as_ref() == printed, "{line}"));
}

#[test]
fn rows_and_text() {
    for_every_file(|shell, file, files| {
        same_rows(shell, &format!("ls {file}"), files.objects());
        same_rows(shell, &format!("ls {file} --summary"), files.targets());
        let query = Query::new().conditions(["sgpr_count>6".parse().unwrap()]).sort(["vgpr_count".parse().unwrap()]);
        same_rows(shell, &format!("kernels {file} --where 'sgpr_count>6' --sort vgpr_count"), files.kernels(&query));
        let other = shell.path("v4-gfx906.hsaco");
        let rows = files.diff(&hsaco::open(&other).unwrap(), &Gates::new()).map(|it| it.rows().collect());
        same_rows(shell, &format!("diff {file} {}", other.display()), rows);
        same_bytes(shell, &format!("bindings {file} --lang c"), files.bindings(Language::C));
        same_bytes(shell, &format!("report {file} -o -"), files.report(file));
    });
}

#[test]
fn findings() {
    for_every_file(|shell, file, files| {
        let gpus = ["gfx906", "pvc"].map(|name| check::gpu(name).unwrap());
        let found = files.check(&Checks::new().gpus(gpus).rocm("6.0".parse().ok()));
        let rows = found.map(|found| found.iter().map(Found::row).collect());
        same_rows(shell, &format!("check {file} --gpu gfx906,pvc --rocm 6.0"), rows);
    });
}

#[test]
fn bytes_and_refusals() {
    let target = |name: &str| name.parse().unwrap();
    for_every_file(|shell, file, files| {
        let bytes = |patched: Result<Patched>| patched.and_then(|patched| patched.bytes());
        let replacement = shell.path("v4-gfx906.hsaco");
        shell.write("data", "stamp");
        let patches = [
            ("set {} .group_segment_fixed_size=4096", Patch::set(".group_segment_fixed_size", 4096)),
            ("set {} .sgpr_count=1", Patch::set(".sgpr_count", 1)),
            ("rename {} first other", Patch::rename("first", "other")),
            ("retarget {} --to gfx1031", Patch::retarget(target("gfx1031"))),
            ("notes {} --add ACME:1=data", Patch::notes([NoteChange::Add("ACME".into(), 1, "stamp".into())])),
            ("prune {} --keep gfx906 --compress", Patch::prune([target("gfx906")]).compress(true)),
            (
                &format!("replace {{}} {}", replacement.display()),
                Patch::replace(&hsaco::open(&replacement).unwrap()).unwrap(),
            ),
        ];
        for (line, patch) in patches {
            same_bytes(shell, &format!("{} -o -", line.replace("{}", file)), bytes(files.patch(&patch)));
        }
        same_bytes(shell, &format!("bundle {file} -o -"), bytes(files.bundle(false)));
        let first = files.select(&Selection::new().objects([0])).unwrap();
        if let Ok(dump) = first.walk_one(|object| object.dump(DumpFormat::Yaml)) {
            same_bytes(shell, &format!("metadata {file} --object 0"), Ok(dump));
        }
    });
}
