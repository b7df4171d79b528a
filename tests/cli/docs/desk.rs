//! The folder in which examples run: it has `testdata/`, and the files that an example takes for granted.

use std::collections::HashSet;

use hsaco_test_support::runtime::Rocblas;
use hsaco_test_support::{amdil, real, repository};

use crate::harness::Shell;

/// Each name with the line that makes it.
const PROPS: [(&str, &str); 10] = [
    ("kernels.hsaco", "cp v5-gfx90a.hsaco kernels.hsaco"),
    ("big.hsaco", "cp v5-gfx90a.hsaco big.hsaco"),
    ("gfx90a.hsaco", "cp v5-gfx90a.hsaco gfx90a.hsaco"),
    ("gfx1030.hsaco", "cp v5-gfx1030.hsaco gfx1030.hsaco"),
    ("stats.csv", "printf 'Name,Calls,TotalDurationNs\\ngather,40,7200\\nreverse,8,2300\\nfill,1,500\\n' > stats.csv"),
    ("build-id.txt", "echo 1234 > build-id.txt"),
    ("edited.yaml", "hsaco metadata v5-gfx90a.hsaco | sed 's/ data$/ values/' > edited.yaml"),
    ("tuned.hsaco", "hsaco extract librocrand.so --object 3 -o . && mv librocrand.so.3.* tuned.hsaco"),
    ("./parser", r#"printf '#!/bin/sh\nhead -c 4 "$1" | grep -q ELF\n' > parser && chmod +x parser"#),
    ("./loader", r#"printf '#!/bin/sh\n! grep -q gather "$1" || ! echo out of range\n' > loader && chmod +x loader"#),
];
const REAL_FILES: [&str; 6] = ["librocrand.so", "librocsparse.so", "jax.whl", "jax10.whl", "aiter.whl", "aiter"];

fn words(line: &str) -> impl Iterator<Item = &str> {
    line.split([' ', '\n', '='])
}

/// Whether a line needs the real files or LLVM.
pub(super) fn is_live(line: &str) -> bool {
    let is_live = |word: &str| {
        REAL_FILES.contains(&word)
            || word.starts_with("llvm-")
            || ["disasm", "--disasm", "--code", "rocblas"].contains(&word)
    };
    words(line).any(is_live) || hsaco::rows::Field::all().any(|field| field.needs_code() && line.contains(field.name()))
}

pub(super) struct Desk {
    shell: Shell,
    made: HashSet<String>,
}

impl Desk {
    pub(super) fn new() -> Self {
        let shell = Shell::new();
        // A copy, since an example may write in place.
        shell.ok(&format!("cp -R '{}' .", repository("testdata").display()));
        Self { shell, made: HashSet::new() }
    }

    /// The exit status of a line, and what it prints on both streams.
    pub(super) fn run(&mut self, line: &str) -> (i32, String) {
        for word in words(line).filter(|&word| self.made.insert(word.into())) {
            if REAL_FILES.contains(&word) {
                assert!(!words(line).any(|it| ["-i", "--in-place"].contains(&it)), "{line} would change a real file");
                self.shell.link(word, real(word));
            } else if word == "rocblas" {
                self.shell.ok(&Rocblas::copy_to(word));
            } else if word == "kernels.clo" {
                self.shell.write(word, amdil::Binary::sample(false).build());
            } else if let Some((_, recipe)) = PROPS.iter().find(|(name, _)| *name == word) {
                self.shell.ok(recipe);
            }
        }
        let output = self.shell.sh(&format!("exec 2>&1; export EDITOR=true; {line}"));
        (output.status.code().expect(line), String::from_utf8_lossy(&output.stdout).into())
    }

    pub(super) fn expect_success(&mut self, line: &str) {
        let (status, output) = self.run(line);
        assert_eq!(status, 0, "{line}\n{output}");
    }
}
