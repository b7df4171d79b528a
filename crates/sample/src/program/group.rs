//! A child with all that it starts. Where there are no process groups, that is the child alone.

use std::io;
use std::process::{Child, Command, ExitStatus};

#[cfg(unix)]
use rustix::process::{self, Pid, Resource, Rlimit, Signal};

/// Dropping it ends whatever still runs.
pub(super) struct Group(Child);

impl Group {
    pub(super) fn start(command: &mut Command) -> io::Result<Self> {
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(command, 0);
        command.spawn().map(Self)
    }

    /// That of the child, once it has ended.
    pub(super) fn status(&mut self) -> io::Result<Option<ExitStatus>> {
        self.0.try_wait()
    }

    /// The resident bytes of all its processes. A limit on addresses instead would keep sanitizers from starting.
    #[cfg(target_os = "linux")]
    pub(super) fn memory(&self) -> u64 {
        let resident_pages = |entry: std::fs::DirEntry| {
            let pid: u32 = entry.file_name().to_str()?.parse().ok()?;
            let status = std::fs::read_to_string(format!("/proc/{pid}/stat")).ok()?;
            // After the name, the group is the third field and the resident pages are the 22nd.
            let mut fields = status.rsplit_once(") ")?.1.split(' ');
            let (group, pages) = (fields.nth(2)?.parse::<u32>().ok()?, fields.nth(18)?.parse::<u64>().ok()?);
            (group == self.0.id()).then_some(pages)
        };
        let processes = std::fs::read_dir("/proc").into_iter().flatten().flatten();
        processes.filter_map(resident_pages).sum::<u64>() * rustix::param::page_size() as u64
    }

    #[cfg(not(target_os = "linux"))]
    pub(super) fn memory(&self) -> u64 {
        0
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        #[cfg(unix)]
        let _ = process::kill_process_group(Pid::from_child(&self.0), Signal::KILL);
        _ = self.0.kill();
        _ = self.0.wait();
    }
}

/// While one lives, children dump no core. They inherit the limit: setting it in each would take a slow `fork`.
pub(crate) struct NoCoreFiles(());

/// How many of them live, and the limit from before the first.
#[cfg(unix)]
static HOLDERS: std::sync::Mutex<(usize, Option<u64>)> = std::sync::Mutex::new((0, None));

impl NoCoreFiles {
    pub(crate) fn new() -> Self {
        #[cfg(unix)]
        if let Ok(mut holders) = HOLDERS.lock() {
            let before = set_core_limit(Some(0));
            *holders = (holders.0 + 1, if holders.0 == 0 { before } else { holders.1 });
        }
        Self(())
    }
}

#[cfg(unix)]
impl Drop for NoCoreFiles {
    fn drop(&mut self) {
        let Ok(mut holders) = HOLDERS.lock() else { return };
        holders.0 -= 1;
        if holders.0 == 0 {
            set_core_limit(holders.1);
        }
    }
}

/// Returns the former one.
#[cfg(unix)]
fn set_core_limit(current: Option<u64>) -> Option<u64> {
    let old = process::getrlimit(Resource::Core);
    _ = process::setrlimit(Resource::Core, Rlimit { current, ..old });
    old.current
}

/// The name of what ended a process against its will.
#[cfg(unix)]
pub(super) fn signal(status: ExitStatus) -> Option<String> {
    const FAULTS: [Signal; 6] = [Signal::SEGV, Signal::ABORT, Signal::BUS, Signal::ILL, Signal::FPE, Signal::TRAP];
    // A shell script passes on the crash of its last command as 128 and the signal.
    let passed_on = || status.code().map(|code| code - 128).filter(|&it| FAULTS.map(Signal::as_raw).contains(&it));
    let number = std::os::unix::process::ExitStatusExt::signal(&status).or_else(passed_on)?;
    Some(signal_hook::low_level::signal_name(number).map_or_else(|| format!("signal {number}"), String::from))
}

#[cfg(not(unix))]
pub(super) fn signal(status: ExitStatus) -> Option<String> {
    let is_exception = |code: &u32| code >> 28 == 0xc;
    status.code().map(i32::cast_unsigned).filter(is_exception).map(|code| format!("exception {code:#x}"))
}
