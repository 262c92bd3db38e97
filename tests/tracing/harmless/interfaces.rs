//! Each interposer is the function that the program was linked with, for any arguments.

use super::unchanged;
use crate::support::Scratch;

#[test]
fn old_and_new_symbol_versions_keep_their_behaviour() {
    let scratch = Scratch::new();
    let trace = unchanged(&scratch.job(scratch.compile("harmless/versions.c", &[])));
    // Elsewhere `posix_spawn` and `realpath` have only their new behaviour.
    let has_old = cfg!(target_arch = "x86_64");
    if has_old {
        assert_eq!(trace.report().file(&scratch.logged("ran")).writes, 2);
    }
    let lookups = trace.events_on(&scratch.logged("file"), "stat");
    let lookups = lookups.iter().map(|at| (&*at.call, at.errno.unwrap()));
    let mut expected = vec![
        ("realpath", 0),
        ("realpath", libc::EINVAL),
        ("__xstat", 0),
        ("__lxstat", 0),
        ("__fxstat", 0),
        ("__fxstatat", 0),
        ("__xstat", libc::EINVAL),
    ];
    expected.retain(|it| has_old || *it != ("realpath", libc::EINVAL));
    assert_eq!(Vec::from_iter(lookups), expected);
}

#[test]
fn bad_pointers_give_efault() {
    let scratch = Scratch::new();
    let trace = unchanged(&scratch.job(scratch.compile("harmless/bad_pointers.c", &[])));
    let mut faults = trace.events();
    faults.retain(|event| event.errno == Some(libc::EFAULT));
    // A copy is a read and a write.
    let recorded = Vec::from_iter("open stat fstatat rename writev sendfile sendfile".split(' '));
    let calls = Vec::from_iter(faults.iter().map(|event| &event.call));
    assert_eq!(calls, recorded.repeat(4));
    assert_eq!(trace.report().file(&scratch.logged("after")).writes, 1);
}

#[test]
fn a_page_that_was_readable_and_is_lost_gives_efault() {
    let scratch = Scratch::new();
    let program = scratch.compile("harmless/lost_pages.c", &[]);
    let hows = [
        "mprotect",
        "syscall",
        "inline",
        "mmap",
        "munmap",
        "mremap",
        "mremap_onto",
        "guard",
        "fork",
    ];
    let anywhere = ["executable", "heap", "mapping"].into_iter();
    let anywhere = anywhere.flat_map(|at| hows.map(|how| [at, how]));
    // A hole in the stack is filled again when it is touched, so fewer ways apply there.
    let others = ["mprotect", "inline", "mmap", "mremap_onto"].map(|how| ["stack", how]);
    let others = others
        .into_iter()
        .chain([["heap", "brk"], ["heap", "syscall_brk"]]);
    for case in anywhere.chain(others) {
        let mut faults = unchanged(&scratch.job(&program).args(case)).events();
        faults.retain(|event| event.errno == Some(libc::EFAULT));
        assert_eq!(faults.len(), 1, "{case:?}");
    }
}

#[test]
fn a_fifo_is_never_taken_for_a_file() {
    let scratch = Scratch::new();
    let trace = unchanged(&scratch.job(scratch.compile("harmless/changing_kinds.c", &[])));
    let mut writes = trace.events();
    writes.retain(|event| event.op == "write");
    let writes = Vec::from_iter(writes.into_iter().map(|it| (it.path, it.offset)));
    assert_eq!(writes, vec![(scratch.logged("file"), Some(0)); 50]);
}
