//! Whether a command's system calls are needed. Valgrind crashes as it prints a call that has a wild
//! pointer for a path, so it is asked to print them only for the sake of threads.

use std::ffi::OsStr;
use std::fs::File;
use std::path::Path;

use object::read::elf::ElfFile64;
use object::{Endianness, Object, ObjectSymbol, ReadCache};

use crate::capture::programs::search_path;

/// The functions through which the C library starts a thread, or runs code that may.
const STARTERS: [&str; 11] = [
    "pthread_create",
    "thrd_create",
    "clone",
    "syscall",
    "dlopen",
    "dlmopen",
    "aio_",
    "lio_",
    "timer_create",
    "mq_notify",
    "getaddrinfo_a",
];

/// `false` only for a program that takes functions from the C library alone, and none of those.
pub(super) fn may_make_threads(program: &OsStr) -> bool {
    let path = match program.as_encoded_bytes().contains(&b'/') {
        true => Some(program.into()),
        false => search_path(None, program),
    };
    path.and_then(|path| is_plain(&path)) != Some(true)
}

fn is_starter(name: &str) -> bool {
    STARTERS.iter().any(|it| name.starts_with(it))
}

fn is_plain(path: &Path) -> Option<bool> {
    let data = ReadCache::new(File::open(path).ok()?);
    let elf = ElfFile64::<Endianness, _>::parse(&data).ok()?;
    if elf.dynamic_symbols().all(|it| it.is_weak()) {
        // A static C library always has `dlopen`, for its own modules.
        let names = Vec::from_iter(elf.symbols().filter_map(|it| it.name().ok()));
        let starts = |name: &&str| is_starter(name) && !name.starts_with("dl");
        return Some(names.contains(&"__libc_start_main") && !names.iter().any(starts));
    }
    let (endian, mut imports) = (elf.endian(), 0);
    let versions = elf.elf_section_table().versions(endian, &data).ok()??;
    for symbol in elf
        .dynamic_symbols()
        .filter(|it| it.is_undefined() && !it.is_weak())
    {
        let version = versions
            .version(versions.version_index(endian, symbol.index()).into())
            .ok()??;
        let name = symbol.name().ok()?;
        if !version.name().starts_with(b"GLIBC_") || is_starter(name) {
            return Some(false);
        }
        imports += 1;
    }
    Some(imports > 0)
}
