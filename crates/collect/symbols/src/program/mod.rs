//! Whether a preloaded library would reach a program.

mod privilege;

use std::io;
use std::path::{Path, PathBuf};

use object::LittleEndian as Le;
use object::elf::{self, Dyn64};

use crate::elf::{Contents, Elf, string_at};
use crate::{origin, paths};

/// How much of a file the kernel reads to recognise it.
const HEAD_BYTES: u64 = 256;
/// The kernel follows this many `#!` lines.
const MAX_SCRIPT_DEPTH: usize = 5;
/// What `execvp` gives a text file that has no `#!` line to.
const DEFAULT_SHELL: &str = "/bin/sh";

/// What executing a file would start. For a script, the flags describe its interpreter.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Program {
    /// It runs without the dynamic loader.
    pub is_static: bool,
    /// It was built by Go, which makes system calls without libc.
    pub is_go: bool,
    /// It would gain a user, a group or capabilities, so the loader ignores `LD_PRELOAD`.
    pub is_setuid: bool,
    /// It is not an ELF program for this processor, or its loader is not glibc's.
    pub is_foreign: bool,
    /// For a script, the program that its `#!` lines lead to. That may be `env`, whose own `exec`
    /// starts another program.
    pub interpreter: Option<PathBuf>,
}

/// Says from its headers what executing `path` would start.
///
/// # Errors
///
/// If the file or its interpreter is missing, unreadable or not a regular file, or if `#!` lines
/// nest deeper than the kernel follows.
pub fn inspect_program(path: &Path) -> io::Result<Program> {
    let mut interpreter: Option<PathBuf> = None;
    for _ in 0..=MAX_SCRIPT_DEPTH {
        let path = interpreter.as_deref().unwrap_or(path);
        let is_setuid = privilege::gains_privilege(path)?;
        let program = match Contents::open(path) {
            Ok(contents) => match interpreter_of(&contents)? {
                Some(next) => {
                    interpreter = Some(next);
                    continue;
                }
                None => inspect_binary(&contents),
            },
            Err(error) if is_setuid && error.kind() == io::ErrorKind::PermissionDenied => {
                Program::default()
            }
            Err(error) => return Err(error),
        };
        return Ok(Program {
            is_setuid,
            interpreter,
            ..program
        });
    }
    Err(rustix::io::Errno::LOOP.into())
}

/// The program that runs a script; `None` for a binary.
fn interpreter_of(contents: &Contents) -> io::Result<Option<PathBuf>> {
    let mut head = vec![0; contents.stamp()?.size.min(HEAD_BYTES) as usize];
    contents.read_exact_at(&mut head, 0)?;
    let line = head.split(|byte| *byte == b'\n').next().unwrap_or_default();
    let mut words = (line.strip_prefix(b"#!").unwrap_or_default())
        .split(|byte| b" \t\0".contains(byte))
        .filter(|word| !word.is_empty());
    Ok(match words.next() {
        Some(word) => Some(paths::from_bytes(word).into()),
        None if line.contains(&0) || line.starts_with(&elf::ELFMAG) => None,
        None => Some(DEFAULT_SHELL.into()),
    })
}

fn inspect_binary(contents: &Contents) -> Program {
    let Ok(elf) = Elf::parse(contents) else {
        return Program {
            is_foreign: true,
            ..Program::default()
        };
    };
    // A loader that is run directly asks for none, just as a static PIE does, but has a soname.
    let loader = match elf.segment(elf::PT_INTERP) {
        Some(segment) => Some(string_in(&elf, segment.p_offset.get(Le)).unwrap_or_default()),
        None => soname(&elf),
    };
    Program {
        is_static: loader.is_none(),
        is_go: elf.is_go(),
        is_foreign: elf.header.e_machine.get(Le) != elf::Machine(wakeline_arch::ELF_MACHINE)
            || loader.is_some_and(|loader| !origin::is_loader(&loader)),
        ..Program::default()
    }
}

fn soname(elf: &Elf) -> Option<String> {
    let bytes = elf.segment_data(elf.segment(elf::PT_DYNAMIC)?)?;
    let entries = object::pod::slice_from_all_bytes::<Dyn64<Le>>(&bytes).ok()?;
    let value = |tag| {
        let entry = entries.iter().find(|entry| entry.d_tag.get(Le) == tag)?;
        Some(entry.d_val.get(Le))
    };
    let address = value(elf::DT_STRTAB)?.checked_add(value(elf::DT_SONAME)?)?;
    string_in(elf, elf.place_of(address)?.0)
}

/// The path or name that starts at `offset` of the file.
fn string_in(elf: &Elf, offset: u64) -> Option<String> {
    const PATH_MAX: u64 = 4096;
    let bytes = elf.read(offset, PATH_MAX.min(elf.stamp.size.checked_sub(offset)?))?;
    Some(String::from_utf8_lossy(string_at(&bytes, 0)?).into_owned())
}
