//! One address that holds two libraries in turn.

use wakeline_unwind::{after_fork, begin_unload, code_generation, end_unload};

use crate::support::Checker;
use crate::support::library::{Built, Library, build};
use crate::{shape, take_turn};

fn plugin(frame_bytes: u32, build_id: u8) -> Built {
    let flags = [
        format!("-DFRAME={frame_bytes}"),
        format!("-Wl,--build-id=0x{build_id:08x}"),
    ];
    build("tests/programs/plugin.c", &[&flags[0], &flags[1]])
}

fn close(library: Library) {
    // SAFETY: none of the library's functions is running or called again.
    assert_eq!(unsafe { libc::dlclose(library.0) }, 0);
}

/// Calls each plugin twice and unloads it. Gives its address and the tags of the two calls.
fn call_in_turn(plugins: &[Built], unload: fn(Library)) -> Vec<(usize, u64, u64)> {
    let mut checker = Checker::default();
    // Whatever is mapped on first use must not take the plugins' place.
    checker.run(shape(c"recurse"), [1]);
    let call = |plugin: &Built| {
        let library = plugin.load();
        let entry = library.entry(c"enter");
        let samples = checker.run(entry, [0; 2]);
        unload(library);
        (entry as usize, samples[0].tag, samples[1].tag)
    };
    plugins.iter().map(call).collect()
}

fn assert_told_apart(unload: fn(Library)) {
    // The second differs from the first only in identity, and the third in its unwind rules.
    let plugins = [plugin(200, 1), plugin(200, 2), plugin(400, 3)];
    // A thread that the test harness starts meanwhile can take the freed address.
    let calls = (0..20)
        .map(|_| call_in_turn(&plugins, unload))
        .find(|calls| calls.iter().all(|call| call.0 == calls[0].0))
        .expect("the loader never reused the address");
    assert!(calls.iter().all(|call| call.1 == call.2), "{calls:?}");
    assert!(
        calls.windows(2).all(|pair| pair[0].1 != pair[1].1),
        "{calls:?}"
    );
}

#[test]
fn a_new_library_at_an_old_address_gets_new_stacks() {
    let _turn = take_turn();
    assert_told_apart(|library| {
        begin_unload();
        close(library);
        end_unload();
    });
}

#[test]
fn an_address_reused_before_the_unload_ends_gets_new_stacks() {
    let _turn = take_turn();
    begin_unload();
    let before = code_generation();
    assert_told_apart(close);
    assert_ne!(code_generation(), before);
    end_unload();
}

#[test]
fn paths_are_remembered_again_when_the_last_unload_ends() {
    let _turn = take_turn();
    let walks = || {
        let mut checker = Checker::default();
        checker.run(shape(c"recurse"), [1; 5]);
        checker.cache.walks()
    };
    begin_unload();
    begin_unload();
    end_unload();
    assert_eq!(walks(), 5);
    end_unload();
    assert_eq!(walks(), 1);

    begin_unload();
    after_fork();
    assert_eq!(walks(), 1);
    end_unload();
    assert_eq!(
        walks(),
        1,
        "a child forked by a destructor ends an unload that it has forgotten"
    );
}
