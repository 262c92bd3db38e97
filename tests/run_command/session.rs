//! Talking to a process while it runs, over pipes or a terminal.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::fd::OwnedFd;
use std::process::{Child, Command, ExitStatus};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec};
use rustix::process::{Pid, Signal};
use rustix::pty::{self, OpenptFlags};

use super::sandbox::Sandbox;

/// Only a failing test waits this long.
const PATIENCE: Duration = Duration::from_secs(60);

/// A Perl program that writes `ready` to the file `mark`, prints `pid=PID;`, and then prints
/// `got NAME` for each signal. `SIGUSR2` is the last.
pub const SIGNAL_ECHO: &str = r#"
    $| = 1;
    $SIG{$_} = sub { print "got $_[0]\n"; exit 7 if $_[0] eq "USR2" }
        for qw(HUP INT QUIT TERM ALRM USR1 USR2);
    open my $mark, ">", "mark"; print $mark "ready"; close $mark;
    print "pid=$$;\n";
    select undef, undef, undef, 0.01 for 1 .. 6000;
"#;

pub struct Session {
    child: Child,
    input: Option<File>,
    output: Option<File>,
    unread: String,
}

impl Session {
    /// Starts `command` with its standard input and output on pipes.
    pub fn piped(mut command: Command) -> Self {
        let (stdin, input) = io::pipe().unwrap();
        let (output, stdout) = io::pipe().unwrap();
        let child = command.stdin(stdin).stdout(stdout).spawn().unwrap();
        Self::new(child, input.into(), output.into())
    }

    /// Starts `words` as the leader of a session on a new terminal.
    pub fn on_terminal(sandbox: &Sandbox, words: &[&str]) -> Self {
        let flags = OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC;
        let controller = pty::openpt(flags).unwrap();
        pty::unlockpt(&controller).unwrap();
        let terminal = pty::ioctl_tiocgptpeer(&controller, flags).unwrap();
        let child = sandbox
            .command("setsid")
            .arg("--ctty")
            .args(words)
            .envs([("TERM", "dumb"), ("HISTFILE", ""), ("LC_ALL", "C")])
            .stdin(terminal.try_clone().unwrap())
            .stdout(terminal.try_clone().unwrap())
            .stderr(terminal)
            .spawn()
            .unwrap();
        Self::new(child, controller.try_clone().unwrap(), controller)
    }

    fn new(child: Child, input: OwnedFd, output: OwnedFd) -> Self {
        Self {
            child,
            input: Some(input.into()),
            output: Some(output.into()),
            unread: String::new(),
        }
    }

    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    pub fn type_in(&mut self, text: &str) {
        self.input
            .as_ref()
            .unwrap()
            .write_all(text.as_bytes())
            .unwrap();
    }

    /// Closes this side of the pipes or the terminal.
    pub fn hang_up(&mut self) {
        (self.input, self.output) = (None, None);
    }

    /// Reads past the next `text`, and gives what came before it.
    #[track_caller]
    pub fn read_until(&mut self, text: &str) -> String {
        loop {
            if let Some((before, after)) = self.unread.split_once(text) {
                let before = before.to_owned();
                self.unread = after.to_owned();
                return before;
            }
            assert!(self.read_more(), "no {text:?} in {:?}", self.unread);
        }
    }

    /// Reads up to the end of the output.
    #[track_caller]
    pub fn read_rest(&mut self) -> String {
        while self.read_more() {}
        std::mem::take(&mut self.unread)
    }

    /// Reads past `pid=PID;`.
    #[track_caller]
    pub fn read_pid(&mut self) -> u32 {
        self.read_until("pid=");
        self.read_until(";").parse().unwrap()
    }

    #[track_caller]
    fn read_more(&mut self) -> bool {
        let mut output = self.output.as_ref().unwrap();
        let patience = Timespec::try_from(PATIENCE).unwrap();
        let ready = rustix::event::poll(&mut [PollFd::new(output, PollFlags::IN)], Some(&patience));
        assert_eq!(ready, Ok(1), "silence after {:?}", self.unread);
        let mut buffer = [0; 4096];
        // A terminal reports its end as an error.
        let length = output.read(&mut buffer).unwrap_or(0);
        self.unread
            .push_str(&String::from_utf8_lossy(&buffer[..length]));
        length > 0
    }

    #[track_caller]
    pub fn wait(&mut self) -> ExitStatus {
        eventually("the process ends", || {
            self.child.try_wait().unwrap().is_some()
        });
        self.child.wait().unwrap()
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

pub fn send(pid: u32, signal: Signal) {
    rustix::process::kill_process(Pid::from_raw(pid.cast_signed()).unwrap(), signal).unwrap();
}

/// The kernel's letter for a process's state, or `None` if it is gone.
pub fn state(pid: u32) -> Option<char> {
    let stat = fs::read_to_string(format!("/proc/{pid}/stat")).ok()?;
    stat.rsplit_once(") ")?.1.chars().next()
}

#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < PATIENCE, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(5));
    }
}
