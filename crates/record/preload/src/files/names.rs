//! Absolute paths as text, and the kernel's names for descriptors.

use core::ffi::c_int;

use wakeline_recorder::{Text, sys};

/// Whether `path` is `folder` or lies below it.
#[inline(always)]
pub fn is_within(path: &[u8], folder: &[u8]) -> bool {
    matches!(path.strip_prefix(folder), Some([] | [b'/', ..]))
}

#[inline(always)]
pub(super) fn mask_secrets<const N: usize>(path: &mut Text<N>) {
    if wakeline_spool_format::url_sign(path.as_bytes()).is_some() {
        sys::without_signals(|| path.rewrite(wakeline_spool_format::mask_url_in_path));
    }
}

/// Writes the kernel's name for a descriptor, and says whether it is one outside `/proc`.
///
/// Things without a path get a leading slash, as in `/pipe:[4711]`. Without `/proc`, and for a
/// descriptor that is not open, the name is `/dev/fd/N`.
pub fn kernel_name<const N: usize>(fd: c_int, unlinked: bool, out: &mut Text<N>) -> bool {
    let found = out.truncate(0).fill(|room| {
        // A thread can have descriptors of its own. Linux has the first folder from release 3.17.
        let folders = ["/proc/thread-self/fd/", "/proc/self/fd/"];
        let length = folders.into_iter().find_map(|folder| {
            let mut link = Text::<32>::new();
            link.push(folder.as_bytes()).push_number(fd as u64, 10);
            sys::read_link(link.as_c_str(), room)
        })?;
        if room.starts_with(b"/") || length == room.len() {
            return Some(length);
        }
        room.copy_within(..length, 1);
        room[0] = b'/';
        Some(length + 1)
    });
    if !found {
        out.push(b"/dev/fd/").push_number(fd as u64, 10);
    } else if let (true, Some(name)) = (unlinked, out.as_bytes().strip_suffix(b" (deleted)")) {
        out.truncate(name.len());
    }
    mask_secrets(out);
    found && !is_within(out.as_bytes(), b"/proc")
}
