//! Telling the sockets that stay on this machine from the others.

use core::ffi::c_int;
use core::net::{Ipv4Addr, Ipv6Addr};

use wakeline_recorder::{LeftOut, allows_optional_calls, sys};

/// What a socket counts as if either of its ends has this `sockaddr`.
pub fn socket_at(address: &[u8]) -> LeftOut {
    fn field<const N: usize>(address: &[u8], at: usize) -> Option<[u8; N]> {
        address.get(at..)?.first_chunk().copied()
    }
    let is_local = match field(address, 0).map(|family| u16::from_ne_bytes(family).into()) {
        Some(libc::AF_UNIX | libc::AF_NETLINK) => true,
        Some(libc::AF_INET) => field(address, 4).is_some_and(|it| Ipv4Addr::from(it).is_loopback()),
        Some(libc::AF_INET6) => field::<16>(address, 8)
            .is_some_and(|it| Ipv6Addr::from(it).to_canonical().is_loopback()),
        _ => false,
    };
    if is_local {
        LeftOut::Socket
    } else {
        LeftOut::RemoteSocket
    }
}

/// What this socket counts as. Its own address is there before any connection is complete.
#[cold]
pub(super) fn socket_on(fd: c_int) -> LeftOut {
    let end = |call| {
        let mut address = [0u8; size_of::<libc::sockaddr_in6>()];
        let mut bytes = address.len() as libc::socklen_t;
        let arguments = [
            fd as usize,
            address.as_mut_ptr() as usize,
            &raw mut bytes as usize,
        ];
        // SAFETY: the buffer's length is given.
        let is_known = allows_optional_calls() && unsafe { sys::call(call, arguments) }.is_ok();
        is_known.then_some((address, bytes as usize))
    };
    // Only a Unix socket can have no more of an address than its family.
    const UNNAMED: usize = size_of::<libc::sa_family_t>();
    match end(libc::SYS_getsockname) {
        Some((_, UNNAMED)) if matches!(end(libc::SYS_getpeername), Some((_, UNNAMED))) => {
            LeftOut::SocketPair
        }
        Some((address, _)) => socket_at(&address),
        None => LeftOut::Socket,
    }
}
