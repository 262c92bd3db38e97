//! Calls that only wait.

/// What a [`Call::wait`](crate::Call::wait) is for. One that watches several things is for the last
/// of them in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Wait {
    /// Time to pass.
    Time,
    /// Another thread or process.
    Threads,
    /// A socket whose other end is on this machine.
    LocalSocket,
    /// Any other socket.
    RemoteSocket,
    /// Asynchronous requests on files, to be taken or to finish.
    Requests,
}

impl Wait {
    /// Every value, in the order of their numbers.
    pub const ALL: [Self; 5] = [
        Self::Time,
        Self::Threads,
        Self::LocalSocket,
        Self::RemoteSocket,
        Self::Requests,
    ];

    /// What a call on an end of a `socketpair` has in the place of a path. It waits as on a pipe.
    pub const SOCKET_PAIR: &[u8] = b"socket pair";

    /// What its record has in the place of a path. Calls that are left out use those of sockets too.
    pub const fn name(self) -> &'static [u8] {
        match self {
            Self::Time => b"time",
            Self::Threads => b"threads",
            Self::LocalSocket => b"socket",
            Self::RemoteSocket => b"remote socket",
            Self::Requests => b"requests",
        }
    }
}
