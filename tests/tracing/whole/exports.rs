//! Every I/O function that libc exports has an interposer, or a reason for having none.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use crate::support::{Scratch, check_script, source};

/// A function that libc declares is about I/O if one of these names its parameter or its type.
const SIGNS: &str = "FILE __FILE DIR FTS FTS64 glob_t glob64_t aiocb aiocb64 __fd __fd2 __fildes __dfd \
    __dirfd __out_fd __fdin __infd __path __file __filename __dir __template __from __old __command __pattern";

const HEADERS: &str = "aio.h dirent.h err.h error.h execinfo.h fcntl.h fts.h ftw.h glob.h mntent.h \
    spawn.h stdio.h stdio_ext.h stdlib.h sys/file.h sys/ioctl.h sys/mman.h sys/sendfile.h sys/stat.h \
    sys/statfs.h sys/statvfs.h sys/time.h sys/uio.h sys/xattr.h unistd.h utime.h wchar.h";

/// The symbols of the functions that the headers declare with one of the signs.
fn declared(scratch: &Scratch, flags: &[&str]) -> BTreeSet<String> {
    let includes = HEADERS.split(' ').map(|header| format!("-include{header}"));
    let job = scratch
        .job("gcc")
        .args(["-E", "-P", "-D_GNU_SOURCE", "-xc", "/dev/null"]);
    let text = job.args(includes).args(flags).succeed();
    let words = |text: &str| -> Vec<String> {
        let words = text.split(|it: char| !it.is_alphanumeric() && it != '_');
        words
            .filter(|word| !word.is_empty())
            .map(String::from)
            .collect()
    };
    let symbol = |declaration: &str| {
        let (_, declaration) = declaration.rsplit_once("extern ")?;
        let name = words(declaration.split_once('(')?.0).pop()?;
        let is_io = name.ends_with("printf")
            || name.ends_with("scanf")
            || (words(declaration).iter()).any(|word| SIGNS.split(' ').any(|sign| sign == word));
        is_io.then(|| match declaration.split_once("__asm__") {
            Some((_, label)) => words(label).remove(0),
            None => name,
        })
    };
    text.split(';').filter_map(symbol).collect()
}

/// The functions of a library, by address.
fn exported(scratch: &Scratch, library: &str) -> BTreeMap<String, BTreeSet<String>> {
    let mut functions = BTreeMap::<_, BTreeSet<_>>::new();
    let listing = scratch
        .job("nm")
        .args(["-D", "--defined-only", library])
        .succeed();
    for row in listing.lines().filter(|row| !row.contains("GLIBC_PRIVATE")) {
        if let [address, "T" | "W" | "i", name, ..] = Vec::from_iter(row.split([' ', '@']))[..] {
            functions
                .entry(address.to_owned())
                .or_default()
                .insert(name.to_owned());
        }
    }
    functions
}

fn matches(pattern: &str, name: &str) -> bool {
    match pattern.split_once('*') {
        Some((start, rest)) => name
            .strip_prefix(start)
            .is_some_and(|name| (0..=name.len()).any(|skipped| matches(rest, &name[skipped..]))),
        None => pattern == name,
    }
}

#[test]
fn each_function_without_an_interposer_has_a_reason() {
    let scratch = Scratch::new();
    let maps = scratch
        .job("cat")
        .arg("/proc/self/maps")
        .trace()
        .outcome
        .stdout;
    let loaded = |name| {
        maps.split_whitespace()
            .find(|word| word.contains(name))
            .unwrap()
    };
    let interposed = exported(&scratch, loaded("/libwakeline-"));
    let interposed = BTreeSet::from_iter(interposed.into_values().flatten());

    let mut io = declared(&scratch, &["-O0"]);
    io.extend(declared(
        &scratch,
        &[
            "-O2",
            "-U_FORTIFY_SOURCE",
            "-D_FORTIFY_SOURCE=2",
            "-std=c2x",
        ],
    ));
    assert!(
        ["open", "__read_chk", "fgetws", "nftw"]
            .iter()
            .all(|name| io.contains(*name))
    );
    // Another name of an I/O function is one too, whether or not a header declares it.
    let mut functions = exported(&scratch, loaded("/libc.so"));
    functions.retain(|_, names| {
        names
            .iter()
            .any(|it| io.contains(it) || interposed.contains(it))
    });
    let mut missing = BTreeSet::from_iter(functions.into_values().flatten());
    missing.retain(|name| !interposed.contains(name));

    let list = fs::read_to_string(source("whole/not_interposed.txt")).unwrap();
    let lines = list.lines().filter(|line| !line.starts_with('#'));
    let allowed = Vec::from_iter(lines.flat_map(str::split_whitespace));
    missing.retain(|name| !allowed.iter().any(|pattern| matches(pattern, name)));
    assert_eq!(
        missing,
        BTreeSet::new(),
        "these need an interposer or a reason"
    );
    for name in &interposed {
        assert!(
            !allowed.contains(&name.as_str()),
            "{name} has an interposer"
        );
    }
}

#[test]
fn attributes_locks_advice_and_patterns() {
    check_script(&Scratch::new(), "calls/attributes.c");
}
