//! The preloaded library takes nothing from the program: no heap, and no descriptor.

use crate::support::{Scratch, line};

#[test]
fn it_imports_no_allocator_and_needs_only_libc() {
    let scratch = Scratch::new();
    let library = &crate::linking::library(&scratch);

    let imports = scratch.job("nm").args(["-Duj", library]).succeed();
    let imports = Vec::from_iter(imports.lines().filter_map(|name| name.split('@').next()));
    assert!(imports.contains(&"__errno_location"), "{imports:?}");
    for name in imports {
        // The loader's thread-local storage allocates too.
        let allocates = ["alloc", "memalign", "strdup", "__tls_get_addr", "dlopen"];
        assert!(
            name != "free" && !allocates.iter().any(|part| name.contains(part)),
            "{name}"
        );
    }

    let dynamic = scratch.job("readelf").args(["-d", library]).succeed();
    for needed in dynamic.lines().filter(|entry| entry.contains("NEEDED")) {
        assert!(
            needed.contains("[libc.so") || needed.contains("[ld-linux"),
            "{needed}"
        );
    }
}

#[test]
fn an_allocator_that_does_io_is_traced_and_never_called() {
    let scratch = Scratch::new();
    let program = scratch.compile("own_allocator.c", &["-fno-builtin"]);
    let trace = scratch.job(program).trace_unchanged();
    let allocations: u64 = trace.outcome.stderr.trim().parse().unwrap();
    let report = trace.report();
    let site = report.site(&line("own_allocator.c", "write"));
    assert_eq!(site.totals.writes, allocations);
}

#[test]
fn it_holds_no_descriptor_and_records_when_none_is_free() {
    let scratch = Scratch::in_memory();
    let trace = scratch
        .job(scratch.compile("descriptors.c", &[]))
        .trace_unchanged();
    assert!(
        trace
            .outcome
            .stdout
            .ends_with(&format!("errno {}\n", libc::EMFILE))
    );
    trace.assert_complete();
    assert_eq!(trace.report().file(&scratch.logged("file")).writes, 200_000);
}
