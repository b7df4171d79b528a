//! LLVM, which decodes and assembles instructions for us.
//!
//! It is run as a program and never loaded: its library ends the process on a processor that it does not know.

mod assemble;
mod decode;
mod find;
mod group;
mod run;

use std::fmt;
use std::path::PathBuf;
use std::sync::{Condvar, Mutex, PoisonError};
use std::thread::{self, ThreadId};

use hsaco_target::{Processor, TargetId};

pub(super) use self::decode::Piece;
use self::find::Installation;
use self::run::Output;
use crate::support::error::{Result, ensure, error};
use crate::support::message::list;

const TRIPLE: &str = "--triple=amdgcn-amd-amdhsa";
/// Earlier releases have that syntax for only some instructions.
const FIRST_WITH_TRUE16: u32 = 21;

/// The installations of LLVM on this machine, newest first.
#[derive(Debug)]
pub(crate) struct Llvm {
    installations: Vec<Installation>,
    threads: usize,
    programs: Semaphore,
    /// The thread that asked for the work, and so the only one that may report progress.
    asker: ThreadId,
    fake: Option<Box<dyn FakeLlvm>>,
}

/// Answers in the place of LLVM's programs, so that a fuzzer can choose what they print.
#[cfg_attr(not(feature = "fuzzing"), expect(unreachable_pub, reason = "only that feature exports it"))]
pub trait FakeLlvm: fmt::Debug + Send + Sync + std::panic::RefUnwindSafe + std::panic::UnwindSafe {
    /// The standard output of `llvm-objdump` or `llvm-mc`, for these options and this standard input.
    fn answer(&self, options: &[String], input: &[u8]) -> Vec<u8>;
}

impl Llvm {
    /// No more than `threads` programs will run at once.
    pub(crate) fn find(threads: usize) -> Result<Self> {
        Ok(Self::new(find::installations()?, threads, None))
    }

    #[cfg(feature = "fuzzing")]
    pub(crate) fn played_by(fake: Box<dyn FakeLlvm>) -> Self {
        Self::new(vec![Installation::imagined()], 1, Some(fake))
    }

    fn new(installations: Vec<Installation>, threads: usize, fake: Option<Box<dyn FakeLlvm>>) -> Self {
        let programs = Semaphore { free: Mutex::new(threads), has_freed: Condvar::new(), process: std::process::id() };
        Self { installations, threads, programs, asker: thread::current().id(), fake }
    }

    pub(super) fn is_asked_by_this_thread(&self) -> bool {
        self.asker == thread::current().id()
    }

    /// The newest installation that knows the processor.
    pub(super) fn for_target(&self, target: &TargetId) -> Result<Tools<'_>> {
        // LLVM assembles for these, but ends with a crash report when it is asked to decode.
        let is_too_old = target.processor().is_some_and(|it: &Processor| it.version().0 < 8);
        ensure!(!is_too_old, Unsupported, "LLVM decodes no instructions of processors before gfx8, such as {target}");
        for installation in &self.installations {
            if installation.knows(target.name())? {
                return Ok(Tools { llvm: self, installation, target: target.clone() });
            }
        }
        let found = list(&self.installations);
        Err(error!(Unsupported, "no LLVM here knows {}: there is {found}. {}", target.name(), find::ADVICE))
    }
}

/// One installation, set up for one target.
pub(super) struct Tools<'a> {
    llvm: &'a Llvm,
    installation: &'a Installation,
    pub(super) target: TargetId,
}

impl Tools<'_> {
    pub(super) fn major_version(&self) -> u32 {
        self.installation.version[0]
    }

    /// Whether LLVM is told to name the halves of VGPRs, as in `v1.h`. Otherwise it takes that one for v129.
    pub(super) fn names_halves(&self) -> bool {
        self.major_version() >= FIRST_WITH_TRUE16 && self.target.processor().is_none_or(|it| it.version().0 >= 11)
    }

    /// Runs a program of the installation once fewer than the most are running.
    fn run(&self, program: fn(&Installation) -> Result<PathBuf>, options: &[String], input: &[u8]) -> Result<Output> {
        match &self.llvm.fake {
            Some(fake) => Ok(Output::printed(fake.answer(options, input))),
            None => self.llvm.programs.with_permit(|| run::run(&program(self.installation)?, options, input)),
        }
    }

    /// The options that select the instruction set. Both programs take them.
    fn options(&self, is_wave32: bool) -> Vec<String> {
        let (mut features, target) = (Vec::new(), &self.target);
        if target.processor().is_none_or(|it| it.supports_wave32() && it.supports_wave64()) {
            features.push(if is_wave32 { "+wavefrontsize32" } else { "+wavefrontsize64" }.to_owned());
        }
        if self.names_halves() {
            features.push("+real-true16".into());
        }
        for (name, setting) in [("xnack", target.xnack()), ("sramecc", target.sramecc())] {
            features.extend(
                setting.is_stated().then(|| format!("{}{name}", if setting.is_on_or_any() { '+' } else { '-' })),
            );
        }
        let features = (!features.is_empty()).then(|| format!("--mattr={}", features.join(",")));
        [TRIPLE.into(), format!("--mcpu={}", target.name())].into_iter().chain(features).collect()
    }
}

/// Objects are read in parallel, and so are the parts of a large one. This keeps the two from multiplying.
#[derive(Debug)]
struct Semaphore {
    free: Mutex<usize>,
    has_freed: Condvar,
    process: u32,
}

impl Semaphore {
    fn with_permit<T>(&self, work: impl FnOnce() -> T) -> T {
        // A forked child would wait for permits that threads of its parent have taken.
        if self.process != std::process::id() {
            return work();
        }
        let lock = || self.free.lock().unwrap_or_else(PoisonError::into_inner);
        *self.has_freed.wait_while(lock(), |free| *free == 0).unwrap_or_else(PoisonError::into_inner) -= 1;
        let result = work();
        *lock() += 1;
        self.has_freed.notify_one();
        result
    }
}
