//! Turning the paths that programs pass into absolute ones.
//!
//! A path keeps the spelling that the program gave it, symbolic links included, because that is the
//! name its owner knows. `.` and `..` are removed by reading the text alone.

use core::ffi::{c_char, c_int};
use core::ops::{Deref, DerefMut};

use wakeline_recorder::{PathText, sys};
use wakeline_unwind::heap::{Lease, Pool};

use super::names::{is_within, kernel_name, mask_secrets};
use super::{Attributes, Descriptor};
use crate::memory;

const LONGEST: usize = libc::PATH_MAX as usize;

/// Stands for a folder whose name cannot be found, or is longer than the kernel can give.
const UNKNOWN_FOLDER: &[u8] = b"/(unknown)";

/// A path argument.
#[derive(Clone, Copy)]
pub enum Path {
    /// Relative to a directory descriptor or `AT_FDCWD`, unless it is absolute.
    At(c_int, *const c_char),
    /// A name inside this folder, even if it starts with a slash.
    Within(&'static [u8], *const c_char),
}

/// Room for a path, for a call that holds no call buffer while it runs.
pub struct LeasedText(Lease<'static, PathText>);

impl LeasedText {
    /// An empty one; `None` if there is no memory.
    pub fn new() -> Option<Self> {
        static TEXTS: Pool<PathText> = Pool::new();
        let mut text = Self(TEXTS.take(1)?);
        text.truncate(0);
        Some(text)
    }
}

impl Deref for LeasedText {
    type Target = PathText;

    fn deref(&self) -> &PathText {
        // SAFETY: the block is this lease's alone, and holds zero bytes or an earlier text.
        unsafe { self.0.block().as_ref() }
    }
}

impl DerefMut for LeasedText {
    fn deref_mut(&mut self) -> &mut PathText {
        // SAFETY: as above.
        unsafe { self.0.block().as_mut() }
    }
}

impl Path {
    /// The absolute path; `None` if there is no memory.
    pub fn resolved(&self) -> Option<LeasedText> {
        let mut text = LeasedText::new()?;
        self.resolve(&mut text);
        Some(text)
    }

    /// Relative to the working directory.
    pub fn new(path: *const c_char) -> Self {
        Self::At(libc::AT_FDCWD, path)
    }

    /// Writes the absolute path, and says whether it might not name the file that the kernel finds.
    #[inline(never)]
    pub fn resolve(&self, out: &mut PathText) -> bool {
        let (Self::At(_, pointer) | Self::Within(_, pointer)) = *self;
        out.truncate(0);
        // SAFETY: it is an argument of the call in progress.
        let Some(given) = (unsafe { memory::string(pointer, LONGEST) }) else {
            out.push(b"/(unreadable)");
            return false;
        };
        match *self {
            Self::Within(folder, _) => _ = out.push(folder),
            Self::At(..) if given.starts_with(b"/") => {}
            Self::At(directory, _) => write_folder(directory, out),
        }
        let climbed = append(given, out);
        mask_secrets(out);
        // These folders hold links to the process's own descriptors and directories.
        let path = out.as_bytes();
        climbed
            || is_within(path, b"/proc")
            || is_within(path, b"/dev/fd")
            || path.starts_with(b"/dev/std")
    }
}

fn write_folder(directory: c_int, out: &mut PathText) {
    if directory == libc::AT_FDCWD {
        out.fill(|room| {
            // SAFETY: the buffer's length is given.
            let length =
                unsafe { sys::call(libc::SYS_getcwd, [room.as_mut_ptr() as usize, room.len()]) };
            length.ok()?.checked_sub(1)
        });
    } else if let Some(folder) = super::known(directory) {
        write_open_folder(directory, folder, out);
    }
    match out.as_bytes() {
        [b'/'] => _ = out.truncate(0),
        [b'/', ..] if out.room() > LONGEST => {}
        _ => _ = out.truncate(0).push(UNKNOWN_FOLDER),
    }
}

/// Writes the name by which a folder was opened if that still leads to it, or else the one that it
/// has now. Any process can rename it, or a folder above it, so only the kernel can tell.
fn write_open_folder(fd: c_int, folder: &Descriptor, out: &mut PathText) {
    out.push(&folder.path.read());
    let found = Attributes::at(out.as_c_str());
    if found.is_some_and(|it| it.identity == folder.identity()) {
        return;
    }
    sys::without_signals(|| {
        let is_unlinked = Attributes::of(fd).is_some_and(|it| it.is_unlinked);
        if !kernel_name(fd, is_unlinked, out) {
            out.assign(&folder.path.read());
        }
    });
}

/// Appends the components of `relative`, and says whether any was `..`.
fn append(relative: &[u8], out: &mut PathText) -> bool {
    let names = relative.strip_prefix(b"/").unwrap_or(relative);
    let is_odd = |pair: &[u8; 2]| (pair[0] == b'/') & matches!(pair[1], b'/' | b'.');
    // Most paths have no empty component and none that starts with a dot, and are copied whole.
    if !matches!(names, [] | [b'/' | b'.', ..] | [.., b'/'])
        && !(names.array_windows()).fold(false, |any, pair| any | is_odd(pair))
    {
        out.push(b"/").push(names);
        return false;
    }
    let mut climbed = false;
    for component in relative.split(|byte| *byte == b'/') {
        match component {
            b"" | b"." => {}
            b".." => {
                let parent = out.as_bytes().iter().rposition(|byte| *byte == b'/');
                out.truncate(parent.unwrap_or(0));
                climbed = true;
            }
            _ => _ = out.push(b"/").push(component),
        }
    }
    if out.as_bytes().is_empty() {
        out.push(b"/");
    }
    climbed
}

#[cfg(test)]
mod tests {
    use std::path::{Component, PathBuf};
    use std::string::String;

    use super::*;

    #[test]
    fn every_short_path_is_cleaned_as_its_components_say() {
        let mut out = PathText::new();
        for length in 0..if cfg!(miri) { 4 } else { 8 } {
            for number in 0..3_usize.pow(length) {
                let letter = |at| ['/', '.', 'a'][number / 3_usize.pow(at) % 3];
                let given = String::from_iter((0..length).map(letter));
                let (mut expected, mut climbs) = (PathBuf::from("/x"), false);
                for part in std::path::Path::new(&given).components() {
                    match part {
                        Component::Normal(name) => expected.push(name),
                        Component::ParentDir => (climbs, _) = (true, expected.pop()),
                        _ => {}
                    }
                }
                out.assign(b"/x");
                assert_eq!(append(given.as_bytes(), &mut out), climbs, "{given}");
                assert_eq!(
                    str::from_utf8(out.as_bytes()).ok(),
                    expected.to_str(),
                    "{given}"
                );
            }
        }
    }
}
