//! Where LLVM is installed, and which processors each installation knows.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::{env, fmt, fs, process};

use foldhash::HashSet;

use super::{TRIPLE, run};
use crate::support::error::{Result, error};

pub(super) const ADVICE: &str = "Install a recent LLVM (`apt install llvm`, `conda install -c conda-forge llvm-tools`) or \
                                 ROCm, or set HSACO_LLVM to the folder that holds llvm-objdump";
const OBJDUMP: &str = "llvm-objdump";

#[derive(Debug)]
pub(super) struct Installation {
    pub(super) objdump: PathBuf,
    pub(super) version: [u32; 3],
    processors: OnceLock<Result<HashSet<String>>>,
    /// The process that found it.
    process: u32,
}

/// Newest first, and at least one.
pub(super) fn installations() -> Result<Vec<Installation>> {
    let (folders, place) = match env::var_os("HSACO_LLVM").filter(|folder| !folder.is_empty()) {
        Some(folder) => (vec![PathBuf::from(&folder)], format!("{}, which HSACO_LLVM names", folder.display())),
        None => {
            let rocm = env::var_os("ROCM_PATH").map(PathBuf::from).into_iter().chain(["/opt/rocm".into()]);
            let path = env::var_os("PATH").unwrap_or_default();
            // An empty entry means the current folder, which may hold someone else's files.
            let folders = rocm.map(|rocm| rocm.join("llvm/bin")).chain(env::split_paths(&path));
            (folders.filter(|folder| folder.is_absolute()).collect(), "ROCm's folder or on PATH".into())
        }
    };
    let (mut seen, mut found, mut failure) = (HashSet::default(), Vec::new(), None);
    for objdump in folders.iter().flat_map(|folder| programs_in(folder)) {
        if objdump.canonicalize().is_ok_and(|file| seen.insert(file)) {
            match version(&objdump) {
                Ok(version) => {
                    found.push(Installation { objdump, version, processors: OnceLock::new(), process: process::id() })
                }
                Err(error) => failure = failure.or(Some(error)),
            }
        }
    }
    if found.is_empty() {
        let cause = failure.map_or(format!("there is no {OBJDUMP} in {place}"), |failure| failure.to_string());
        return Err(error!(Unsupported, "reading instructions needs LLVM, and {cause}. {ADVICE}"));
    }
    found.sort_by_key(|installation| Reverse(installation.version));
    Ok(found)
}

/// `llvm-objdump`, and those with a version such as `llvm-objdump-22`.
fn programs_in(folder: &Path) -> Vec<PathBuf> {
    let is_objdump = |name: &str| {
        let suffix = name.strip_suffix(env::consts::EXE_SUFFIX).and_then(|name| name.strip_prefix(OBJDUMP));
        suffix.is_some_and(|suffix| suffix.chars().all(|c| c.is_ascii_digit() || matches!(c, '-' | '.')))
    };
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut programs: Vec<_> =
        entries.filter(|it| it.file_name().to_str().is_some_and(is_objdump)).map(|it| it.path()).collect();
    programs.sort();
    programs
}

fn version(objdump: &Path) -> Result<[u32; 3]> {
    let output = run::run(objdump, &["--version".into()], &[])?.expect_success()?;
    let text = String::from_utf8_lossy(&output.stdout);
    let (_, rest) = (text.split_once("LLVM version "))
        .ok_or_else(|| error!(Unsupported, "{} does not say which LLVM it is", objdump.display()))?;
    let mut numbers = rest.split(|c: char| !c.is_ascii_digit()).map(|digits| digits.parse().unwrap_or(0));
    Ok([(); 3].map(|()| numbers.next().unwrap_or(0)))
}

impl Installation {
    /// One that is newer than any, and knows every processor.
    #[cfg(feature = "fuzzing")]
    pub(super) fn imagined() -> Self {
        let processors = hsaco_target::Processor::all().iter().map(|it| it.name().into()).collect();
        Self {
            objdump: OBJDUMP.into(),
            version: [u32::MAX; 3],
            processors: Ok(processors).into(),
            process: process::id(),
        }
    }

    pub(super) fn knows(&self, processor: &str) -> Result<bool> {
        let list = || -> Result<HashSet<String>> {
            // Older releases print the list only once they have an object to decode.
            let options = [TRIPLE, "--mcpu=help", "--disassemble", "-"].map(String::from);
            let output = run::run(&self.objdump, &options, &super::decode::wrap(&[]))?;
            let text = output.stderr + &String::from_utf8_lossy(&output.stdout);
            let lines = text.lines().filter(|line| line.contains("- Select the"));
            Ok(lines.filter_map(|line| line.split_whitespace().next()).map(String::from).collect())
        };
        // A forked child would wait for ever if a thread of its parent was making the list.
        if self.processors.get().is_none() && self.process != process::id() {
            return Ok(list()?.contains(processor));
        }
        self.processors.get_or_init(list).as_ref().map(|all| all.contains(processor)).map_err(Clone::clone)
    }

    /// The `llvm-mc` of the same release.
    pub(super) fn assembler(&self) -> Result<PathBuf> {
        let sibling = |objdump: PathBuf| {
            let name = objdump.file_name()?.to_str()?.replacen(OBJDUMP, "llvm-mc", 1);
            Some(objdump.with_file_name(name)).filter(|assembler| assembler.exists())
        };
        let places = [self.objdump.canonicalize().ok(), Some(self.objdump.clone())];
        let missing = || error!(Unsupported, "this needs llvm-mc beside {}. {ADVICE}", self.objdump.display());
        places.into_iter().flatten().find_map(sibling).ok_or_else(missing)
    }
}

impl fmt::Display for Installation {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "LLVM {} at {}", self.version[0], self.objdump.display())
    }
}
