//! A process group that ends when we do, even by SIGKILL.
//!
//! Its leader is a shell that waits for the end of a pipe, which the system closes when our process ends, and then
//! kills the group. That needs no signal handler, which a library must not set. Linux's `PR_SET_PDEATHSIG` would miss
//! what a wrapper script starts, and would take a `fork` of the caller for each run.

use std::process::Command;

/// Dropping it kills its members. Where there are no process groups or no shell, it does nothing.
pub(super) struct Group {
    #[cfg(unix)]
    leader: Option<std::process::Child>,
}

#[cfg(unix)]
impl Group {
    /// The group that `command` will start in.
    pub(super) fn for_command(command: &mut Command) -> Self {
        use std::os::unix::process::CommandExt;
        use std::process::Stdio;

        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", "trap '' HUP INT QUIT TERM; read -r line; kill -s KILL 0"]).env_clear().process_group(0);
        let leader = shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().ok();
        if let Some(leader) = &leader {
            command.process_group(leader.id().cast_signed());
        }
        Self { leader }
    }
}

#[cfg(unix)]
impl Drop for Group {
    fn drop(&mut self) {
        use rustix::process::{Pid, Signal, kill_process_group};

        // Closing the pipe is not enough: a forked child of ours may hold it open.
        if let Some(leader) = &mut self.leader {
            _ = kill_process_group(Pid::from_child(leader), Signal::KILL);
            _ = leader.wait();
        }
    }
}

#[cfg(not(unix))]
impl Group {
    pub(super) fn for_command(_: &mut Command) -> Self {
        Self {}
    }
}
