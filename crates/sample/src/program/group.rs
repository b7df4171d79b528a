//! A child with all that it starts. Where there are no process groups, that is the child alone.

use std::io;
use std::process::{Child, Command, ExitStatus};

#[cfg(unix)]
use rustix::process::{self, Pid, Signal};

use super::guard::Guard;

/// Dropping it ends whatever still runs.
pub(super) struct Group<'a> {
    child: Child,
    guard: &'a Guard,
}

impl<'a> Group<'a> {
    pub(super) fn start(command: &mut Command, guard: &'a Guard) -> io::Result<Self> {
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(command, 0);
        let child = command.spawn()?;
        guard.watch(child.id());
        Ok(Self { child, guard })
    }

    /// That of the child, once it has ended.
    pub(super) fn status(&mut self) -> io::Result<Option<ExitStatus>> {
        self.child.try_wait()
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
            (group == self.child.id()).then_some(pages)
        };
        let processes = std::fs::read_dir("/proc").into_iter().flatten().flatten();
        processes.filter_map(resident_pages).sum::<u64>() * rustix::param::page_size() as u64
    }

    #[cfg(not(target_os = "linux"))]
    pub(super) fn memory(&self) -> u64 {
        0
    }
}

impl Drop for Group<'_> {
    fn drop(&mut self) {
        #[cfg(unix)]
        let _ = process::kill_process_group(Pid::from_child(&self.child), Signal::KILL);
        _ = self.child.kill();
        self.guard.forget();
        _ = self.child.wait();
    }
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
