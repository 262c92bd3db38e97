//! Having a stopped program map the library.

use core::ffi::CStr;
use core::mem::{offset_of, zeroed};

use libc::{Elf64_Ehdr, Elf64_Phdr, MAP_ANONYMOUS, MAP_FIXED, MAP_PRIVATE};
use wakeline_arch::{MAX_PAGE_BYTES, SYSCALL_RETURN_WORD, SYSCALL_WORD, StoppedRegisters};

use crate::tracee::Tracee;
use crate::{call, checked};

/// The library's path is left this far before it.
pub const PATH_OFFSET: usize = MAX_PAGE_BYTES;

const WORD: usize = size_of::<usize>();

/// How the library's file starts.
#[repr(C)]
struct Headers {
    file: Elf64_Ehdr,
    segments: [Elf64_Phdr; 24],
}

pub(crate) struct Image<'a> {
    path: &'a CStr,
    headers: Headers,
}

impl<'a> Image<'a> {
    pub fn read(path: &'a CStr) -> Option<Self> {
        let opening = [libc::AT_FDCWD as usize, path.as_ptr() as usize];
        // SAFETY: any bytes are valid headers, the path is terminated, and the length is given.
        let headers = unsafe {
            let mut headers: Headers = zeroed();
            let file = call(libc::SYS_openat, opening).ok()?;
            let read = call(
                libc::SYS_read,
                [file, &raw mut headers as usize, size_of::<Headers>()],
            );
            let _ = call(libc::SYS_close, [file]);
            read.ok().map(|_| headers)?
        };
        let is_usable = headers.file.e_entry != 0
            && headers.file.e_phoff == offset_of!(Headers, segments) as u64
            && usize::from(headers.file.e_phnum) <= headers.segments.len();
        is_usable.then_some(Self { path, headers })
    }

    fn loads(&self) -> impl Iterator<Item = &Elf64_Phdr> {
        let segments = self.headers.segments.iter();
        (segments.take(self.headers.file.e_phnum.into())).filter(|it| it.p_type == libc::PT_LOAD)
    }

    /// Sends a program that has stopped in its `exec` to the library's entry point. If that fails, the
    /// program only waits for `helper` before it starts.
    pub fn load(&self, tracee: Tracee, helper: usize) -> Option<()> {
        // The `exec` has yet to return.
        tracee.step()?;
        let start = tracee.registers()?;
        let place = start.pc() & !(WORD - 1);
        let code = tracee.swap(place, SYSCALL_WORD)?;
        let base = self.map(&Caller {
            tracee,
            start,
            place,
        });
        tracee.swap(place, code);
        tracee.set_registers(match base {
            Some(base) => start.for_jump(
                base + self.headers.file.e_entry as usize,
                [start.pc(), helper],
            ),
            None => reaping(tracee, start, helper).unwrap_or(start),
        })
    }

    fn map(&self, caller: &Caller) -> Option<usize> {
        let ends = self
            .loads()
            .map(|load| (load.p_vaddr + load.p_memsz) as usize);
        let (bytes, writable) = (ends.max()?, (libc::PROT_READ | libc::PROT_WRITE) as usize);
        // What is not covered again is the path, and the library's zeroed data.
        let flags = (MAP_PRIVATE | MAP_ANONYMOUS) as usize;
        let path = caller.call(
            libc::SYS_mmap,
            [0, PATH_OFFSET + bytes, writable, flags, 0, 0],
        )?;
        self.map_at(caller, path).or_else(|| {
            caller.call(libc::SYS_munmap, [path, PATH_OFFSET + bytes, 0, 0, 0, 0]);
            None
        })
    }

    fn map_at(&self, caller: &Caller, path: usize) -> Option<usize> {
        let base = path + PATH_OFFSET;
        for (index, part) in self.path.to_bytes().chunks(WORD).enumerate() {
            let mut word = [0; WORD];
            word[..part.len()].copy_from_slice(part);
            caller
                .tracee
                .swap(path + index * WORD, usize::from_ne_bytes(word))?;
        }
        let file = caller.call(
            libc::SYS_openat,
            [libc::AT_FDCWD as usize, path, 0, 0, 0, 0],
        )?;
        let is_mapped = self.loads().all(|load| {
            let rights = [
                (libc::PF_R, libc::PROT_READ),
                (libc::PF_W, libc::PROT_WRITE),
                (libc::PF_X, libc::PROT_EXEC),
            ];
            let granted = rights.iter().filter(|right| load.p_flags & right.0 != 0);
            let before = load.p_vaddr as usize % MAX_PAGE_BYTES;
            let arguments = [
                base + load.p_vaddr as usize - before,
                load.p_filesz as usize + before,
                granted.map(|right| right.1 as usize).sum(),
                (MAP_PRIVATE | MAP_FIXED) as usize,
                file,
                load.p_offset as usize - before,
            ];
            caller.call(libc::SYS_mmap, arguments).is_some()
        });
        caller.call(libc::SYS_close, [file, 0, 0, 0, 0, 0]);
        is_mapped.then_some(base)
    }
}

/// The registers with which a program first reaps `helper`, its child. Nobody is left then to take the
/// instructions away, so they go into the unused bytes of the vDSO's header.
fn reaping(tracee: Tracee, start: StoppedRegisters, helper: usize) -> Option<StoppedRegisters> {
    (helper != 0).then_some(())?;
    // The stack has the count of arguments, those and the environment, and then the auxiliary vector.
    let word = |index: usize| tracee.read(start.sp() + index * WORD);
    let end = (word(0)? + 2..).find(|index| word(*index).is_none_or(|it| it == 0))?;
    let entries = (end + 1..)
        .step_by(2)
        .map_while(|index| Some((word(index)?, word(index + 1)?)));
    let (_, vdso) =
        (entries.take_while(|it| it.0 != 0)).find(|it| it.0 as u64 == libc::AT_SYSINFO_EHDR)?;
    let place = vdso + libc::EI_ABIVERSION;
    tracee.swap(place, SYSCALL_RETURN_WORD)?;
    let options = (libc::WEXITED | libc::__WALL) as usize;
    let arguments = [libc::P_PID as usize, helper, 0, options, 0, 0];
    let start = start.for_return(|place, word| tracee.swap(place, word))?;
    Some(start.for_syscall(place, libc::SYS_waitid, arguments))
}

/// Makes system calls in the program, through an instruction that has been put at `place`.
struct Caller {
    tracee: Tracee,
    start: StoppedRegisters,
    place: usize,
}

impl Caller {
    fn call(&self, number: i64, arguments: [usize; 6]) -> Option<usize> {
        let tracee = self.tracee;
        tracee.set_registers(self.start.for_syscall(self.place, number, arguments))?;
        tracee.step()?;
        tracee.step()?;
        checked(tracee.registers()?.result()).ok()
    }
}
