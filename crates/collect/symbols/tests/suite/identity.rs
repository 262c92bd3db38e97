//! Binaries that are deleted, replaced or rewritten.

use std::fs::{self, File};
use std::os::fd::AsRawFd;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread;

use rustix::process::{Resource, Rlimit, setrlimit};
use wakeline_model::{Frame, Module};
use wakeline_symbols::{Binary, Symbols, Unavailable};

use crate::support::{Call, Project, in_own_process};

const IDENTITIES: [&str; 2] = ["-Wl,--build-id", "-Wl,--build-id=none"];

/// A call in `app` and its frames. `new` is a later build with the same code on other lines.
fn two_builds(flags: &str) -> (Project, Call, Vec<Frame>) {
    let project = Project::new();
    project.build_c(flags);
    let (call, frames) = (project.run().remove(0), project.c_frames());
    project.shift_lines();
    project.sh(&format!("gcc -O2 -g {flags} main.c save.c probe.o -o new"));
    (project, call, frames)
}

fn resolve(binary: Binary, call: &Call) -> Result<Vec<Frame>, Unavailable> {
    Symbols::load(binary).map(|symbols| symbols.resolve(call.address))
}

#[test]
fn an_open_binary_outlives_its_path_and_its_thread() {
    for flags in IDENTITIES {
        for (change, reason) in [
            ("rm app", Unavailable::Missing),
            ("mv new app", Unavailable::Replaced),
            ("rm app; echo text > app", Unavailable::NotElf),
            ("rm app; mkfifo app", Unavailable::NotElf),
            ("rm app; mkdir app", Unavailable::NotElf),
            ("ln -sf /dev/zero app", Unavailable::NotElf),
        ] {
            let (project, call, frames) = two_builds(flags);
            let binary = thread::scope(|scope| scope.spawn(|| call.open()).join().unwrap());
            project.sh(change);
            assert_eq!(Binary::open(&call.module, &[]).err(), Some(reason));
            assert_eq!(resolve(binary, &call), Ok(frames), "{flags}: {change}");
        }
    }
}

#[test]
fn candidates_are_held_to_the_same_identity() {
    for flags in IDENTITIES {
        let (project, call, frames) = two_builds(flags);
        let held = fs::File::open(project.path("app")).unwrap();
        project.sh("rm app");
        let held = format!("/proc/self/fd/{}", held.as_raw_fd());
        let candidates = [project.path("absent"), project.path("new"), held.into()];
        let without_it = Binary::open(&call.module, &candidates[..2]);
        assert_eq!(without_it.err(), Some(Unavailable::Missing));
        let binary = Binary::open(&call.module, &candidates).unwrap();
        assert_eq!(resolve(binary, &call), Ok(frames));
    }
}

#[test]
fn a_module_without_identity_is_refused() {
    let module = Module {
        path: b"/bin/sh".to_vec(),
        ..Module::default()
    };
    let refusal = Binary::open(&module, &[]).err();
    assert_eq!(refusal, Some(Unavailable::NoIdentity));
}

#[test]
fn a_rewrite_in_place_is_noticed_before_loading_and_harmless_after() {
    for flags in IDENTITIES {
        for change in ["cp new app", "dd if=new of=app conv=notrunc", ": > app"] {
            let (project, call, frames) = two_builds(flags);
            let (opened, loaded) = (call.open(), Symbols::load(call.open()).unwrap());
            project.sh(change);
            // A small file without a build id is pinned as a copy.
            let expected = match call.module.build_id.is_empty() {
                true => Ok(frames.clone()),
                false => Err(Unavailable::Replaced),
            };
            assert_eq!(resolve(opened, &call), expected);
            assert_eq!(loaded.resolve(call.address), frames, "{flags}: {change}");
        }
    }
}

#[test]
fn a_rewrite_during_loading_never_gives_other_lines() {
    let (project, call, frames) = two_builds("");
    let builds = ["new", "app"].map(|name| fs::read(project.path(name)).unwrap());
    let done = AtomicBool::new(false);
    let answers: Vec<_> = thread::scope(|scope| {
        scope.spawn(|| {
            for build in builds.iter().cycle().take_while(|_| !done.load(Relaxed)) {
                fs::write(project.path("app"), build).unwrap();
            }
        });
        let opened = std::iter::repeat_with(|| Binary::open(&call.module, &[])).flatten();
        let answers = opened.take(500).flat_map(|b| resolve(b, &call)).collect();
        done.store(true, Relaxed);
        answers
    });
    for answer in answers {
        // A file caught half written has the right build id and no sections yet.
        assert!(
            answer == frames || answer == [Frame::default()],
            "{answer:?}"
        );
    }
}

#[test]
fn thousands_of_deleted_binaries_fit_in_few_descriptors() {
    if !in_own_process(|_| ()) {
        return;
    }
    let (project, call, frames) = two_builds("");
    let limit = Rlimit {
        current: Some(64),
        maximum: Some(64),
    };
    setrlimit(Resource::Nofile, limit).unwrap();
    let open_copy = |name: &str, size: Option<u64>| {
        let path = project.path(name);
        fs::copy(project.path("app"), &path).unwrap();
        if let Some(size) = size {
            let file = File::options().write(true).open(&path).unwrap();
            file.set_len(size).unwrap();
        }
        let module = Module {
            path: path.to_str().unwrap().into(),
            ..call.module.clone()
        };
        Binary::open(&module, &[]).unwrap()
    };
    let mut binaries = Vec::new();
    for _ in 0..3000 {
        binaries.push(open_copy("copy", None));
        fs::remove_file(project.path("copy")).unwrap();
    }
    // With no descriptor to spare, a file too large to copy is found again by its path.
    binaries.push(open_copy("large", Some(1 << 30)));
    let lost = open_copy("lost", Some(1 << 30));
    fs::remove_file(project.path("lost")).unwrap();
    assert_eq!(resolve(lost, &call), Err(Unavailable::Missing));

    let loaded: Vec<_> = binaries.into_iter().map(Symbols::load).collect();
    for symbols in loaded {
        assert_eq!(symbols.unwrap().resolve(call.address), frames);
    }
}
