//! Telling a signal that was sent to this process alone from one that the command got too.
//!
//! The kernel does not say which it was. So an idle child, the witness, stands beside the command
//! with its signals blocked. Whatever signals a process group, a control group or a tree of
//! processes reaches the witness as well, and it reports that when asked.

use std::ffi::c_int;
use std::io::{self, Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use rustix::process;

use crate::signals::SignalSet;

/// Its name, which must not be Wakeline's: `pkill wakeline` does not reach the command.
pub(crate) const NAME: &std::ffi::CStr = c"signal-witness";

/// One that takes longer to answer has been stopped.
const PATIENCE: Duration = Duration::from_secs(5);

/// A signal and its sender. Signal 0 ends an answer.
pub(crate) type SeenSignal = (c_int, libc::pid_t);

#[derive(Debug)]
pub(crate) struct Witness {
    process: Child,
    channel: UnixStream,
}

impl Witness {
    /// The caller must have blocked its signals, so that the witness starts with them blocked.
    pub fn start() -> io::Result<Self> {
        let (channel, far_end) = UnixStream::pair()?;
        channel.set_read_timeout(Some(PATIENCE))?;
        let process = Command::new("/proc/self/exe")
            .arg0(NAME.to_string_lossy().as_ref())
            .current_dir("/")
            .stdin(OwnedFd::from(far_end.try_clone()?))
            .stdout(OwnedFd::from(far_end))
            .stderr(Stdio::null())
            .spawn()?;
        Ok(Self { process, channel })
    }

    pub fn pid(&self) -> libc::pid_t {
        self.process.id().cast_signed()
    }

    /// What processes have sent it since it was last asked.
    pub fn ask(&mut self) -> io::Result<Vec<SeenSignal>> {
        self.channel.write_all(&[0])?;
        let mut sightings = Vec::new();
        loop {
            let mut words = [[0; 4]; 2];
            self.channel.read_exact(words.as_flattened_mut())?;
            match words.map(i32::from_ne_bytes) {
                [0, _] => return Ok(sightings),
                [signal, sender] => sightings.push((signal, sender)),
            }
        }
    }

    /// Has it leave this process's group, after the command has.
    pub fn leave_group(&mut self) -> io::Result<()> {
        self.channel.write_all(&[LEAVE_GROUP])
    }

    /// Ends it. It must not have been reaped, or its pid could be another's.
    pub fn end(mut self) {
        let _ = self.process.kill().and_then(|()| self.process.wait());
    }
}

const LEAVE_GROUP: u8 = 1;

/// The witness's whole life, which ends when its parent does.
pub(crate) fn serve() -> io::Result<()> {
    // SAFETY: the name is a live C string.
    unsafe { libc::prctl(libc::PR_SET_NAME, NAME.as_ptr()) };
    let mut answers = io::stdout().lock();
    for request in io::stdin().lock().bytes() {
        if request? == LEAVE_GROUP {
            process::setpgid(None, None)?;
            continue;
        }
        let received = SignalSet::catchable().take_waiting();
        let sightings = received.filter_map(|it| Some([it.signal(), it.sender()?]));
        for sighting in sightings.chain([[0, 0]]) {
            answers.write_all(sighting.map(i32::to_ne_bytes).as_flattened())?;
        }
        answers.flush()?;
    }
    Ok(())
}
