//! A bound on the time that demangling takes.
//!
//! The demangler cannot be interrupted, and no test of a name tells whether it will take microseconds or hours. So each
//! thread has an assistant for the deeply nested names, and leaves it behind if it does not answer. Time is processor
//! time, so that a busy machine does not change a result.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};

use super::lock::ProcessLock;

/// The most for one name.
const PATIENCE: Duration = Duration::from_secs(1);
/// Real names take a hundredth of this.
const ALLOWED_FOR_A_BYTE: Duration = Duration::from_micros(20);
/// Time beyond the allowance becomes a debt of so many times as long, which runs down with the clock.
const PENALTY: u32 = 10;
/// With more debt than this, a file is made of slow names, and no more are tried.
const MOST_DEBT: Duration = Duration::from_secs(15);

type Job = Box<dyn FnOnce() -> Vec<String> + Send>;

struct Assistant {
    /// A process that is forked, as by Python's multiprocessing, inherits this record but not the thread.
    process: u32,
    jobs: Sender<Job>,
    /// Each with the time that it took.
    answers: Receiver<(Vec<String>, Duration)>,
}

struct Account {
    debt_ends: Option<Instant>,
    given_up: BTreeSet<String>,
}

thread_local! {
    static ASSISTANT: Cell<Option<Assistant>> = const { Cell::new(None) };
    /// For a forked child that cannot get at the account of the process.
    static SPARE_ACCOUNT: RefCell<Account> = const { RefCell::new(Account::new()) };
}

fn with_account<T>(work: impl FnOnce(&mut Account) -> T) -> T {
    static ACCOUNT: ProcessLock<Account> = ProcessLock::new(Account::new());
    match ACCOUNT.lock() {
        Some(mut account) => work(&mut account),
        None => SPARE_ACCOUNT.with_borrow_mut(work),
    }
}

impl Account {
    const fn new() -> Self {
        Self { debt_ends: None, given_up: BTreeSet::new() }
    }

    fn allows(&self, name: &str) -> bool {
        self.debt_ends.is_none_or(|end| end <= Instant::now() + MOST_DEBT) && !self.given_up.contains(name)
    }

    fn charge(&mut self, overtime: Duration) {
        self.debt_ends = self.debt_ends.max(Some(Instant::now())).map(|end| end + overtime * PENALTY);
    }
}

impl Assistant {
    fn start() -> Option<Self> {
        let ((jobs, inbox), (outbox, answers)) = (mpsc::channel::<Job>(), mpsc::channel());
        let serve = move || {
            inbox.iter().try_for_each(|job| {
                let start = processor_time(Of::Thread);
                outbox.send((job(), processor_time(Of::Thread) - start))
            })
        };
        std::thread::Builder::new().spawn(serve).ok().map(|_| Self { process: std::process::id(), jobs, answers })
    }

    fn answer(&self) -> Option<(Vec<String>, Duration)> {
        // One thread cannot read the clock of another, so this goes by that of the whole process.
        let mut start = None;
        loop {
            match self.answers.recv_timeout(PATIENCE / 20) {
                Err(RecvTimeoutError::Timeout) => {
                    let now = processor_time(Of::Process);
                    (now - *start.get_or_insert(now) < PATIENCE).then_some(())?;
                }
                answer => return answer.ok(),
            }
        }
    }
}

/// `None` if the work takes too long.
pub(super) fn run(name: &str, work: impl FnOnce(&str) -> Vec<String> + Send + 'static) -> Option<Vec<String>> {
    if !with_account(|account| account.allows(name)) {
        return None;
    }
    let assistant = ASSISTANT.take().filter(|it| it.process == std::process::id()).or_else(Assistant::start)?;
    let copy = name.to_owned();
    assistant.jobs.send(Box::new(move || work(&copy))).ok()?;
    let Some((answer, time)) = assistant.answer() else {
        with_account(|account| {
            if account.given_up.insert(name.into()) {
                account.charge(PATIENCE);
            }
        });
        return None;
    };
    ASSISTANT.set(Some(assistant));
    if let Some(overtime) = time.checked_sub(ALLOWED_FOR_A_BYTE.saturating_mul(name.len() as u32)) {
        with_account(|account| account.charge(overtime));
    }
    Some(answer)
}

enum Of {
    Thread,
    Process,
}

#[cfg(unix)]
fn processor_time(of: Of) -> Duration {
    use rustix::time::{ClockId, clock_gettime};
    let clock = if matches!(of, Of::Thread) { ClockId::ThreadCPUTime } else { ClockId::ProcessCPUTime };
    clock_gettime(clock).try_into().unwrap_or_default()
}

#[cfg(not(unix))]
fn processor_time(_: Of) -> Duration {
    static START: std::sync::LazyLock<Instant> = std::sync::LazyLock::new(Instant::now);
    START.elapsed()
}
