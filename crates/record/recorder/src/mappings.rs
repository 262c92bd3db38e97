//! Telling the process's mappings apart: the program's, and those that recording added.

use core::iter::once;
use core::ops::Range;

use wakeline_unwind::heap;

use crate::sys::{self, page_size};
use crate::{Text, process};

/// The addresses of the object that this code is linked into.
pub fn own_image() -> Range<usize> {
    unsafe extern "C" {
        /// The linker defines both for each object.
        static __ehdr_start: u8;
        static _end: u8;
    }
    (&raw const __ehdr_start).addr()..(&raw const _end).addr().next_multiple_of(page_size())
}

/// A line of `/proc/self/maps`.
struct Mapping {
    range: Range<usize>,
    /// The device's two numbers, and the inode's as if it were hexadecimal.
    file: [u128; 3],
}

impl Mapping {
    fn parse(line: &[u8]) -> Option<Self> {
        let number = |word: &[u8]| u128::from_str_radix(str::from_utf8(word).ok()?, 16).ok();
        let mut words = line.split(|byte| b" :".contains(byte));
        let mut ends = words.next()?.split(|byte| *byte == b'-');
        let range = number(ends.next()?)? as usize..number(ends.next()?)? as usize;
        let file = [words.nth(2)?, words.next()?, words.next()?];
        let file = [number(file[0])?, number(file[1])?, number(file[2])?];
        Some(Self { range, file })
    }
}

fn each_mapping(mut visit: impl FnMut(Mapping)) -> Option<()> {
    sys::with_file(libc::AT_FDCWD, c"/proc/self/maps", libc::O_RDONLY, |file| {
        // The name at a line's end is left off.
        let (mut buffer, mut line) = ([0u8; 1024], Text::<128>::new());
        loop {
            let arguments = [file, buffer.as_mut_ptr() as usize, buffer.len()];
            // SAFETY: the buffer's length is given.
            let length = unsafe { sys::call(libc::SYS_read, arguments) }.ok()?;
            if length == 0 {
                return Some(());
            }
            for piece in buffer[..length].split_inclusive(|byte| *byte == b'\n') {
                line.push(piece);
                if piece.ends_with(b"\n") {
                    visit(Mapping::parse(line.as_bytes())?);
                    line.truncate(0);
                }
            }
        }
    })
}

/// Shows `visit` every mapped range, and whether it is the preloaded library's, its heap's or the
/// spool's. `None` if the kernel's list cannot be read.
pub fn each_range(visit: &mut dyn FnMut(Range<usize>, bool)) -> Option<()> {
    let control = core::ptr::from_ref(process::current().spool.control()?.header()).addr();
    let mut spool = None;
    each_mapping(|mapping| {
        if mapping.range.contains(&control) {
            spool = Some(mapping.file);
        }
    })?;
    each_mapping(|Mapping { mut range, file }| {
        // The kernel joins neighbours that are alike, whoever made them. Its own page is no mapping.
        while range.start < range.end.min(isize::MAX as usize) {
            let own = || heap::regions().chain(once(own_image()));
            let edges = own().flat_map(|own| [own.start, own.end]);
            let end = (edges.filter(|edge| *edge > range.start)).fold(range.end, usize::min);
            let is_own = Some(file) == spool || own().any(|own| own.contains(&range.start));
            visit(range.start..end, is_own);
            range.start = end;
        }
    })
}
