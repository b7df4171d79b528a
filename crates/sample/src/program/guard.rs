//! Cleans up after us if we are killed.
//!
//! A shell waits for the end of a pipe, which the system closes when our process ends in any way. It then kills the
//! current run and removes the temporary folder. That needs no signal handler, which a library must not set. Linux's
//! `PR_SET_PDEATHSIG` would miss what the program starts, and would take a slow `fork` for each run.

use std::io::Write;
use std::path::Path;
use std::process::Child;

/// Each line that it reads names the process group of the current run, or is empty between two runs.
#[cfg(unix)]
const SCRIPT: &str = r#"
trap '' HUP INT QUIT TERM
group=
while read -r line; do group=$line; done
[ -z "$group" ] || kill -s KILL -- "-$group"
command -p rm -rf -- "$1"
"#;

/// Without a shell, it does nothing.
pub(super) struct Guard(Option<Child>);

impl Guard {
    #[cfg(unix)]
    pub(super) fn start(folder: &Path) -> Self {
        use std::os::unix::process::CommandExt;
        use std::process::{Command, Stdio};

        let mut shell = Command::new("/bin/sh");
        // In a group of its own, it outlives a signal to ours.
        shell.args(["-c", SCRIPT, "hsaco-guard"]).arg(folder).env_clear().process_group(0);
        Self(shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().ok())
    }

    #[cfg(not(unix))]
    pub(super) fn start(_: &Path) -> Self {
        Self(None)
    }

    pub(super) fn watch(&self, group: u32) {
        self.tell(&format!("{group}\n"));
    }

    /// The group's number may go to another process once its run has ended.
    pub(super) fn forget(&self) {
        self.tell("\n");
    }

    fn tell(&self, line: &str) {
        if let Some(mut pipe) = self.0.as_ref().and_then(|shell| shell.stdin.as_ref()) {
            _ = pipe.write_all(line.as_bytes());
        }
    }
}

impl Drop for Guard {
    fn drop(&mut self) {
        // Closing the pipe is not enough: a forked child of ours may hold it open.
        if let Some(shell) = &mut self.0 {
            _ = shell.kill();
            _ = shell.wait();
        }
    }
}
