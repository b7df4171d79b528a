//! Random writing commands on random trees of files, links and permissions.
//!
//! `TREES=5000` runs more than CI does, and `FIRST_TREE` gives the first seed. Who can read what is asked of the kernel.

mod grow;
mod look;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use fastrand::Rng;
use hsaco_test_support::Scratch;

use self::grow::{KEPT, Tree, WRITER};
use self::look::{Node, Snapshot};

/// A command line, and what it asks for.
#[derive(Debug)]
struct Run {
    line: String,
    input: &'static str,
    is_in_place: bool,
    has_dry_run: bool,
    /// Whether it keeps a GPU that nothing is for.
    is_slip: bool,
}

impl Run {
    fn random(rng: &mut Rng) -> Self {
        let input = rng.choice(["in", "in", "in", "via"]).unwrap();
        let output = rng.choice(["out", "out", "out", "out", "out/new", "far", "in/a", ".", "via", "in"]).unwrap();
        let edit = rng.choice([
            "prune {} --keep gfx1030",
            "prune {} --keep gfx1030 --delete",
            "prune {} --keep gfx1030 --delete --force",
            "prune {} --keep gfx900 --delete",
            "set {} .group_segment_fixed_size=4096",
            "retarget {} --to gfx1031 --add",
        ]);
        let edit = edit.unwrap().replace("{}", input);
        let names_input = output == input;
        let (line, is_in_place) = match rng.u8(..10) {
            0..3 => (format!("{edit} --in-place"), true),
            3..6 => (format!("{edit} -o {output}"), names_input),
            6..9 => (format!("{edit} --copy-rest -o {output}"), false),
            _ if rng.bool() => (format!("extract {input} -o {output}"), false),
            _ => (format!("bundle {input} -t gfx1030 -o {output}/lib.co"), false),
        };
        Self { has_dry_run: line.starts_with(&edit), is_slip: line.contains("gfx900"), line, input, is_in_place }
    }

    fn start(&self, program: &Path, tree: &Tree, more: &[&str]) -> Output {
        let mut command = Command::new(program);
        command.args(self.line.split(' ')).args(more).current_dir(&tree.root);
        if !tree.is_written_by_root {
            command.uid(WRITER).gid(WRITER);
        }
        command.output().unwrap()
    }
}

/// Each path of a dry run's plan, with its action and the rest of its line.
fn planned(root: &Path, dry_run: &Output) -> BTreeMap<PathBuf, (String, String)> {
    let step = |line: &str| {
        let line = line.replace(", in place of", " , in place of");
        let mut words = line.split_whitespace();
        let action = words.next().filter(|word| !line.starts_with(' ') && !word.contains(['/', ':']))?;
        Some((root.join(words.next()?), (action.to_owned(), words.collect::<Vec<_>>().join(" "))))
    };
    String::from_utf8_lossy(&dry_run.stdout).lines().filter_map(step).collect()
}

fn expect_as_planned(tree: &Tree, dry_run: &Output, real: &Output, before: &Snapshot, after: &Snapshot) {
    assert_eq!(dry_run.status.code(), real.status.code(), "the dry run ends as the real one");
    let last_words = |output: &Output| {
        let said = String::from_utf8_lossy(&output.stderr).into_owned();
        said.lines()
            .filter(|line| line.starts_with("error") || line.contains(" passed over, "))
            .map(String::from)
            .collect::<Vec<_>>()
    };
    assert_eq!(last_words(dry_run), last_words(real), "the dry run has the same errors and totals");

    let plan = planned(&tree.root, dry_run);
    for path in before.keys().chain(after.keys()).filter(|path| before.get(*path) != after.get(*path)) {
        assert!(plan.contains_key(path), "{} has changed, and is not in the plan", path.display());
    }
    for (path, (action, rest)) in &plan {
        let (rest, replaces) = rest.split_once(", in place of").map_or((&**rest, false), |(it, _)| (it.trim(), true));
        let is_lost = action != "delete" && before.get(path).is_some_and(|old| !matches!(old, Node::Folder { .. }));
        assert_eq!(replaces, is_lost, "the plan says what {} replaces", path.display());
        let other = Path::new(rest.trim_start_matches("→ "));
        let is_done = match (action.as_str(), after.get(path)) {
            ("delete", None) => before.contains_key(path),
            ("folder", Some(Node::Folder { .. })) => true,
            ("write" | "copy", Some(Node::File { bytes, .. })) => rest == format!("({} bytes)", bytes.len()),
            ("link", Some(Node::Link(text))) => tree.root.join(text) == tree.root.join(other),
            ("hard-link", Some(file)) => after.get(&tree.root.join(other)) == Some(file),
            _ => false,
        };
        assert!(is_done, "the plan has {action} {} {rest}", path.display());
    }
}

/// What could be read through the input still can, unless it was asked to change. Even then the kept GPU's code and
/// all other data stay.
fn expect_inputs_kept(tree: &Tree, run: &Run, before: &BTreeMap<PathBuf, (PathBuf, Vec<u8>)>) {
    for (path, (real_path, old)) in before {
        let new = fs::read(path).unwrap_or_default();
        let lies_inside = real_path.starts_with(tree.root.join("in"));
        let is_dropped_link = run.line.contains("--delete") && path.symlink_metadata().is_err();
        if run.is_in_place && !run.is_slip && (lies_inside || is_dropped_link) {
            let kept = |bytes| BTreeSet::from_iter(look::secrets(bytes).filter(|secret| secret.starts_with(KEPT)));
            assert_eq!(kept(old), kept(&new), "{} has lost something", path.display());
        } else {
            assert!(*old == new, "{} has changed", path.display());
        }
    }
}

fn expect_true_totals(tree: &Tree, run: &Run, real: &Output, before: &Snapshot, after: &Snapshot) {
    let input = tree.root.join("in");
    let output = tree.root.join(run.line.rsplit(' ').next().unwrap());
    let result = match () {
        () if run.is_in_place => &input,
        () if run.line.contains("--copy-rest") && !before.contains_key(&output) && real.status.success() => &output,
        () => return,
    };
    let saved = look::size(before, &input) - look::size(after, &result.canonicalize().unwrap());
    let said = String::from_utf8_lossy(&real.stderr);
    let totals = said.lines().find(|line| line.contains(" passed over, "));
    let expected = format!(" {} bytes {}.", saved.abs(), if saved < 0 { "added" } else { "saved" });
    assert!(totals.map_or(saved == 0, |totals| totals.ends_with(&expected)), "du says{expected}");
}

/// Returns the status.
fn try_tree(program: &Path, root: PathBuf, seed: u64) -> i32 {
    let mut rng = Rng::with_seed(seed);
    let tree = Tree::grow(root, &mut rng);
    let run = Run::random(&mut rng);
    let before = look::snapshot(&tree.root);
    let readable = look::readable_secrets(&before);
    let inputs = look::reached_files(&tree.root.join(run.input));

    let dry_run = run.has_dry_run.then(|| run.start(program, &tree, &["--dry-run"]));
    assert!(look::snapshot(&tree.root) == before, "seed {seed}: the dry run of {run:?} has written");
    let real = run.start(program, &tree, &[]);
    let after = look::snapshot(&tree.root);

    let verdict = std::panic::catch_unwind(|| {
        assert!(matches!(real.status.code(), Some(0 | 2)));
        expect_inputs_kept(&tree, &run, &inputs);
        for (old, new) in readable.iter().zip(look::readable_secrets(&after)) {
            assert_eq!(Vec::from_iter(new.difference(old)), [""; 0], "somebody has gained access");
        }
        if let Some(dry_run) = &dry_run {
            expect_as_planned(&tree, dry_run, &real, &before, &after);
            expect_true_totals(&tree, &run, &real, &before, &after);
        }
    });
    assert!(verdict.is_ok(), "seed {seed}: {run:?}\n{dry_run:#?}\n{real:#?}\nbefore: {before:#?}\nafter: {after:#?}");
    fs::remove_dir_all(&tree.root).unwrap();
    real.status.code().unwrap()
}

#[test]
#[ignore = "needs root"]
fn no_command_loses_a_file_or_opens_one_and_each_does_as_planned() {
    let number = |name: &str, usual: u64| std::env::var(name).map_or(usual, |text| text.parse().unwrap());
    let first = number("FIRST_TREE", 0);
    let count = number("TREES", 500);
    let scratch = Scratch::default();
    let folder = scratch.path("").canonicalize().unwrap();
    fs::set_permissions(&folder, fs::Permissions::from_mode(0o755)).unwrap();
    // The other users may have no way into the build's folder.
    scratch.run(&format!("cp {} hsaco", env!("CARGO_BIN_EXE_hsaco")));

    let status = |seed| try_tree(&folder.join("hsaco"), folder.join("tree"), seed);
    let done = (first..first + count).filter(|&seed| status(seed) == 0).count() as u64;
    println!("{count} trees: {done} runs ended with 0, and {} with 2", count - done);
    assert!(count < 100 || done > count / 5, "a command that refuses everything loses nothing");
}
