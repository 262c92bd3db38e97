//! The executable's code, and the tables that describe it.

use core::ffi::CStr;
use core::mem::zeroed;
use core::ops::Range;
use core::slice;

use libc::{Elf64_Ehdr, Elf64_Phdr, Elf64_Shdr, getauxval};
use wakeline_pclntab::{Layout, Table};
use wakeline_recorder::mappings::own_image;
use wakeline_recorder::sys;
use wakeline_unwind::LoadedModule;

use super::imports::{headers_at, own_headers};
use crate::processes::with_workspace;

pub struct Program {
    pub module: LoadedModule,
    pub go: Option<Table<'static>>,
    /// `None` unless it is static.
    pub sections: Option<Sections>,
}

/// What only the section headers of a static program say.
#[derive(Default)]
pub struct Sections {
    /// The link-time addresses of `.text`.
    pub text: Range<u64>,
    frames: Range<u64>,
    is_go: bool,
    pub has_glibc: bool,
}

fn go_table(module: &LoadedModule) -> Option<Table<'static>> {
    let magic_at = |address| {
        Some(u32::from_ne_bytes(
            *module.bytes_from(address)?.first_chunk()?,
        ))
    };
    let layout = module
        .data()
        .rev()
        .find_map(|data| Layout::find(data.get(data.as_ptr().align_offset(8)..)?, magic_at))?;
    layout.open(module.bytes_from(layout.table.start)?, &[])
}

impl Program {
    pub fn of_go(module: LoadedModule) -> Option<Self> {
        Some(Self {
            go: Some(go_table(&module)?),
            module,
            sections: None,
        })
    }

    /// `None` if the program must be left alone. It may not be the one that was inspected.
    pub fn of_static() -> Option<Self> {
        // SAFETY: any number may be asked for.
        let value = |kind| unsafe { getauxval(kind) };
        (value(libc::AT_BASE) == 0 && value(libc::AT_SECURE) == 0).then_some(())?;
        let (file, sections) = sys::with_file(
            libc::AT_FDCWD,
            c"/proc/self/exe",
            libc::O_RDONLY,
            read_sections,
        )?;
        // SAFETY: the kernel has mapped the headers, unless it says that they are at 0.
        let mut module = unsafe {
            let first = (value(libc::AT_PHDR) as *const Elf64_Phdr).as_ref()?;
            let headers = slice::from_raw_parts(first, file.e_phnum.into());
            LoadedModule::lasting(
                value(libc::AT_ENTRY).wrapping_sub(file.e_entry),
                c"",
                headers,
            )?
        };
        let frames = &sections.frames;
        module.index_frames(frames.start, (frames.end - frames.start) as usize);
        // Without the table, Go's sites could not be told from those that have room on their stacks.
        let go = if sections.is_go {
            Some(go_table(&module)?)
        } else {
            None
        };
        Some(Self {
            module,
            go,
            sections: Some(sections),
        })
    }

    /// Tells the unwinder of it.
    pub fn adopt(&self) -> Option<()> {
        if self.sections.is_some() {
            // SAFETY: the library and the kernel's own object start with their headers, and stay.
            let others = unsafe {
                let vdso = Some(getauxval(libc::AT_SYSINFO_EHDR)).filter(|start| *start != 0);
                [
                    LoadedModule::lasting(
                        own_image().start as u64,
                        crate::link::own_name(),
                        own_headers(),
                    ),
                    vdso.and_then(|start| {
                        LoadedModule::lasting(start, c"linux-vdso.so.1", headers_at(start as usize))
                    }),
                ]
            };
            wakeline_unwind::adopt_modules(others.into_iter().flatten().chain([self.module]));
        }
        self.go.map_or(Some(()), wakeline_unwind::adopt_go_table)
    }
}

/// # Safety
///
/// Any bytes are a valid `T`.
unsafe fn read<T: ?Sized>(file: usize, offset: u64, into: &mut T) -> Option<()> {
    let bytes = size_of_val(into);
    let arguments = [file, (&raw mut *into).addr(), bytes, offset as usize];
    // SAFETY: the caller's promise, and the length is given.
    (unsafe { sys::call(libc::SYS_pread64, arguments) } == Ok(bytes)).then_some(())
}

fn read_sections(file: usize) -> Option<(Elf64_Ehdr, Sections)> {
    // SAFETY: headers are integers, and a workspace is aligned.
    unsafe {
        let mut header: Elf64_Ehdr = zeroed();
        let mut names: Elf64_Shdr = zeroed();
        read(file, 0, &mut header)?;
        let place = |index: u16| usize::from(index) * size_of::<Elf64_Shdr>();
        read(
            file,
            header
                .e_shoff
                .checked_add(place(header.e_shstrndx) as u64)?,
            &mut names,
        )?;
        with_workspace(
            place(header.e_shnum) + names.sh_size as u32 as usize,
            |memory| {
                let (table, text) = memory?.split_at_mut(place(header.e_shnum));
                read(file, header.e_shoff, table)?;
                read(file, names.sh_offset, text)?;
                let mut found = Sections::default();
                for section in table.align_to::<Elf64_Shdr>().1 {
                    let addresses =
                        section.sh_addr..section.sh_addr.checked_add(section.sh_size)?;
                    match CStr::from_bytes_until_nul(text.get(section.sh_name as usize..)?)
                        .ok()?
                        .to_bytes()
                    {
                        b".text" => found.text = addresses,
                        b".eh_frame" => found.frames = addresses,
                        b".go.buildinfo" | b".gopclntab" | b".noptrdata" => found.is_go = true,
                        b".note.ABI-tag" => found.has_glibc = true,
                        _ => {}
                    }
                }
                (!found.text.is_empty()).then_some((header, found))
            },
        )
    }
}
