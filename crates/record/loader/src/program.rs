//! Telling from a program's first bytes how the library can get into it.

use core::ffi::{CStr, c_int};
use core::mem::{MaybeUninit, zeroed};

use libc::{Elf64_Ehdr, Elf64_Phdr};

use crate::call;

/// Linkers put the loader's name right after the program headers.
const HEAD_BYTES: usize = 1024;
/// The kernel follows this many `#!` lines.
const MAX_SCRIPT_DEPTH: usize = 5;

/// What executing a file would start.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// A static program that the library can be loaded into.
    Static,
    /// One whose loader cannot use the library. A 32-bit loader would complain on standard error, and
    /// musl's would refuse to run the program.
    Foreign,
    /// Anything else.
    Other,
}

/// What [`inspect`] may do, and has done.
pub struct Inquiry<'a> {
    /// Whether [`CALLS`](crate::CALLS) may be made. If not, no program is static.
    pub may_load: &'a dyn Fn() -> bool,
    /// How much it has read.
    pub bytes_read: usize,
}

/// The kind of the program at `path`, or of `directory` itself if that is empty. `None` if there is no
/// program to read there.
pub fn inspect(directory: c_int, path: &CStr, inquiry: &mut Inquiry) -> Option<Kind> {
    let mut head = Head([0; HEAD_BYTES]);
    let mut kind = head.inspect(directory, path, inquiry)?;
    for _ in 0..MAX_SCRIPT_DEPTH {
        let Some(line) = head.0.strip_prefix(b"#!") else {
            break;
        };
        let mut name = [0; 256];
        let words = line
            .trim_ascii_start()
            .iter()
            .take_while(|byte| !b" \t\n".contains(byte));
        name[..255]
            .iter_mut()
            .zip(words)
            .for_each(|(to, from)| *to = *from);
        head.0.fill(0);
        let name = CStr::from_bytes_until_nul(&name)
            .ok()
            .filter(|name| !name.is_empty());
        kind = (name.and_then(|name| head.inspect(libc::AT_FDCWD, name, inquiry)))
            .unwrap_or(Kind::Other);
    }
    Some(kind)
}

#[repr(align(8))]
struct Head([u8; HEAD_BYTES]);

impl Head {
    /// Reads the start of a file, and judges it as a binary.
    fn inspect(&mut self, directory: c_int, path: &CStr, inquiry: &mut Inquiry) -> Option<Kind> {
        let (at, name) = (directory as usize, path.as_ptr() as usize);
        let mut stat = MaybeUninit::<libc::stat>::uninit();
        // SAFETY: the path is terminated, the kernel fills the whole structure on success, and only
        // the descriptor that is opened here is closed.
        unsafe {
            let arguments = [
                at,
                name,
                stat.as_mut_ptr() as usize,
                libc::AT_EMPTY_PATH as usize,
            ];
            call(libc::SYS_newfstatat, arguments).ok()?;
            let mode = stat.assume_init_ref().st_mode;
            (mode & libc::S_IFMT == libc::S_IFREG && mode & 0o111 != 0).then_some(())?;
            let flags = (libc::O_RDONLY | libc::O_NONBLOCK | libc::O_CLOEXEC) as usize;
            let fd = match path.is_empty() {
                true => at,
                false => call(libc::SYS_openat, [at, name, flags]).ok()?,
            };
            let mut file = File { fd, mode, inquiry };
            let kind = file.read(0, &mut self.0).map(|()| self.kind(&mut file));
            if !path.is_empty() {
                let _ = call(libc::SYS_close, [fd]);
            }
            kind
        }
    }

    fn kind(&self, file: &mut File) -> Kind {
        // SAFETY: the bytes are aligned, and any are a valid header.
        let elf = unsafe { &*self.0.as_ptr().cast::<Elf64_Ehdr>() };
        if !self.0.starts_with(b"\x7fELF") {
            return Kind::Other;
        }
        if elf.e_ident[libc::EI_CLASS] != libc::ELFCLASS64
            || elf.e_machine != wakeline_arch::ELF_MACHINE
            || self.0.windows(9).any(|text| text == b"/ld-musl-")
        {
            return Kind::Foreign;
        }
        let rest = self.0.get(elf.e_phoff as usize..).unwrap_or_default();
        // SAFETY: any bytes are valid headers.
        let (_, segments, _) = unsafe { rest.align_to::<Elf64_Phdr>() };
        let is_static = cfg!(standalone)
            && segments.get(..elf.e_phnum.into()).is_some_and(|segments| {
                segments.iter().all(|segment| match segment.p_type {
                    libc::PT_INTERP => false,
                    // A loader that is run directly asks for none either, but has a name.
                    libc::PT_DYNAMIC => !file.has_soname(segment.p_offset),
                    _ => true,
                })
            });
        // A packed program has no sections, and moves the code that would be rewritten.
        match is_static && elf.e_shnum > 0 && (file.inquiry.may_load)() && !file.is_privileged() {
            true => Kind::Static,
            false => Kind::Other,
        }
    }
}

struct File<'a, 'b> {
    fd: usize,
    mode: u32,
    inquiry: &'a mut Inquiry<'b>,
}

impl File<'_, '_> {
    /// Any bytes must be a valid `T`.
    fn read<T: Copy>(&mut self, offset: u64, into: &mut T) -> Option<()> {
        let arguments = [
            self.fd,
            &raw mut *into as usize,
            size_of::<T>(),
            offset as usize,
        ];
        // SAFETY: the length is given, and this file reads only integers.
        self.inquiry.bytes_read += unsafe { call(libc::SYS_pread64, arguments) }.ok()?;
        Some(())
    }

    /// The kernel withholds privileges from a program that is traced as it starts.
    fn is_privileged(&self) -> bool {
        let name = c"security.capability".as_ptr() as usize;
        // SAFETY: the name is terminated, and no value is asked for.
        let capabilities = unsafe { call(libc::SYS_fgetxattr, [self.fd, name]) };
        self.mode & (libc::S_ISUID | libc::S_ISGID) != 0 || capabilities.is_ok()
    }

    fn has_soname(&mut self, dynamic_section: u64) -> bool {
        const DT_SONAME: u64 = 14;
        // SAFETY: zero bytes are integers.
        let mut entries: [[u64; 2]; 32] = unsafe { zeroed() };
        self.read(dynamic_section, &mut entries);
        let mut tags = entries
            .iter()
            .map(|entry| entry[0])
            .take_while(|tag| *tag != 0);
        tags.any(|tag| tag == DT_SONAME)
    }
}
