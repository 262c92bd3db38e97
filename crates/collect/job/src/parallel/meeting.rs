//! How the ranks on a node find their one sealer.
//!
//! They meet at an abstract socket. Binding it is the election, and the kernel frees the name when
//! its holder dies, so nothing stale is ever left. The sealer is a process of its own, in its own
//! session: a rank that waited for the others could keep a launcher from noticing that it failed.

use std::hash::Hash;
use std::io::{self, Read, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::fs::MetadataExt;
use std::os::unix::net::{SocketAddr, UnixListener, UnixStream};
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, poll};
use rustix::net::sockopt::socket_peercred;
use rustix::process::geteuid;
use serde::Serialize;
use serde::de::DeserializeOwned;
use wakeline_spool_format::ProcessKey;

use super::identity::digest;
use crate::parts::host_name;

/// A sealer that is just closing refuses a rank, which then tries again.
const ATTEMPTS: u32 = 100;
const PAUSE: Duration = Duration::from_millis(5);

/// A rank starts untraced rather than wait longer than this for its sealer.
const WELCOME_TIMEOUT: Duration = Duration::from_secs(60);

/// One rank's connection, from either end.
#[derive(Debug)]
pub struct Channel(UnixStream);

impl Channel {
    /// Abstract sockets have no permissions, so each end checks the other's user.
    fn trusted(stream: UnixStream) -> io::Result<Self> {
        match socket_peercred(&stream)?.uid == geteuid() {
            true => Ok(Self(stream)),
            false => Err(io::Error::other(
                "another user holds the node's meeting point",
            )),
        }
    }

    /// Sends one message.
    pub fn send(&mut self, message: &impl Serialize) -> io::Result<()> {
        let body = postcard::to_stdvec(message).map_err(io::Error::other)?;
        self.0
            .write_all(&[&(body.len() as u32).to_le_bytes()[..], &body].concat())
    }

    /// Waits for one message.
    pub fn receive<T: DeserializeOwned>(&mut self) -> io::Result<T> {
        let (mut length, mut body) = ([0; 4], Vec::new());
        self.0.read_exact(&mut length)?;
        (&self.0)
            .take(u32::from_le_bytes(length).into())
            .read_to_end(&mut body)?;
        postcard::from_bytes(&body).map_err(io::Error::other)
    }
}

/// Sends `hello` to this node's sealer for `key`, and gives its answer. If there is none yet, this
/// executable is started as one, with the argument `subcommand`.
///
/// # Errors
///
/// No sealer could be reached or started.
pub fn meet<T: DeserializeOwned>(
    key: &impl Hash,
    subcommand: &str,
    hello: &impl Serialize,
) -> io::Result<(Channel, T)> {
    // A sealer knows its ranks by their pids, so each pid namespace has its own.
    let namespace = std::fs::metadata("/proc/self/ns/pid").ok();
    let key = digest(&(
        key,
        namespace.and_then(|it| ProcessKey::namespace_at(it.ino())),
        host_name(),
        geteuid().as_raw(),
        env!("CARGO_PKG_VERSION"),
    ));
    let address = SocketAddr::from_abstract_name(format!("wakeline-{key:016x}"))?;
    let greet = |stream| {
        let mut channel = Channel::trusted(stream)?;
        channel.0.set_read_timeout(Some(WELCOME_TIMEOUT))?;
        channel.send(hello)?;
        let answer = channel.receive()?;
        channel.0.set_read_timeout(None)?;
        Ok((channel, answer))
    };
    let mut attempts = 0;
    loop {
        let (outcome, elected): (io::Result<_>, _) = match UnixListener::bind_addr(&address) {
            Ok(listener) => {
                let stream = UnixStream::connect_addr(&address)?;
                start_sealer(listener, subcommand)?;
                (greet(stream), true)
            }
            Err(_) => (UnixStream::connect_addr(&address).and_then(greet), false),
        };
        attempts += 1;
        match outcome {
            Err(error)
                if !elected && attempts < ATTEMPTS && error.kind() != io::ErrorKind::WouldBlock =>
            {
                std::thread::sleep(PAUSE);
            }
            outcome => return outcome,
        }
    }
}

fn start_sealer(listener: UnixListener, subcommand: &str) -> io::Result<()> {
    // Launchers wait for a rank's output and control channels to close, so none is passed on.
    let inherited = std::fs::read_dir("/proc/self/fd")?.flatten();
    let inherited: Vec<i32> = inherited
        .filter_map(|entry| entry.file_name().to_str()?.parse().ok())
        .collect();
    let mut command = Command::new("/proc/self/exe");
    command
        .arg0("wakeline")
        .arg(subcommand)
        .env_remove("LD_PRELOAD");
    command
        .stdin(OwnedFd::from(listener))
        .stdout(Stdio::null())
        .stderr(Stdio::null());
    // SAFETY: the closure only makes system calls, on memory that exists already.
    unsafe {
        command.pre_exec(move || {
            libc::setsid();
            for fd in inherited.iter().filter(|fd| **fd > 2) {
                libc::fcntl(*fd, libc::F_SETFD, libc::FD_CLOEXEC);
            }
            // The rank may be bound to one core, and keep it busy.
            let every_core = [u64::MAX; 16];
            libc::sched_setaffinity(0, size_of_val(&every_core), every_core.as_ptr().cast());
            Ok(())
        });
    }
    // It outlives this process, or is reaped with it.
    command.spawn().map(drop)
}

/// The sealer's end of the meeting point. Dropping it frees the name for a later sealer.
#[derive(Debug)]
pub struct Listener(UnixListener);

impl Listener {
    /// Takes over the socket that [`meet`] passed as standard input.
    ///
    /// # Errors
    ///
    /// Standard input is no listening socket.
    pub fn inherited() -> io::Result<Self> {
        let listener = UnixListener::from(io::stdin().as_fd().try_clone_to_owned()?);
        listener.local_addr()?;
        listener.set_nonblocking(true)?;
        rustix::stdio::dup2_stdin(std::fs::File::open("/dev/null")?)?;
        // One descriptor a rank, besides the binaries that are held open.
        let resource = rustix::process::Resource::Nofile;
        let mut limit = rustix::process::getrlimit(resource);
        limit.current = limit.maximum;
        let _ = rustix::process::setrlimit(resource, limit);
        Ok(Self(listener))
    }

    /// A rank that is waiting to be let in.
    pub fn accept(&self) -> Option<Channel> {
        std::iter::from_fn(|| self.0.accept().ok())
            .find_map(|(stream, _)| Channel::trusted(stream).ok())
    }

    /// Waits until a rank arrives, a channel has something to read, or `timeout` passes. Returns
    /// the positions of those channels.
    pub fn wait<'a>(
        &self,
        channels: impl Iterator<Item = &'a Channel>,
        timeout: Option<Duration>,
    ) -> Vec<usize> {
        let sockets = channels.map(|channel| PollFd::new(&channel.0, PollFlags::IN));
        let mut sockets: Vec<_> = sockets.collect();
        let count = sockets.len();
        sockets.push(PollFd::new(&self.0, PollFlags::IN));
        let timeout = timeout.and_then(|timeout| timeout.try_into().ok());
        // After an interruption nothing is marked, and the caller comes back.
        let _ = poll(&mut sockets, timeout.as_ref());
        (0..count)
            .filter(|index| !sockets[*index].revents().is_empty())
            .collect()
    }
}
