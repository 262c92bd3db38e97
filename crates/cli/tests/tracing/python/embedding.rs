//! An interpreter in a shared library.

use super::interpreters::Python;
use super::{events, line, python_frames, witness};
use crate::support::{Line, Scratch};

#[test]
fn a_program_linked_with_libpython_has_python_frames() {
    for python in Python::versions() {
        let (scratch, library) = (Scratch::in_memory(), python.library());
        let search = format!("-Wl,-rpath,{}", library.parent().unwrap().display());
        let flags = [library.to_str().unwrap(), &search];
        let launcher = Python {
            program: scratch.compile("python/launcher.c", &flags),
            ..python
        };
        let job = launcher.job(&scratch, "shapes.py");
        let trace = job.env("PYTHONHOME", &launcher.prefix).trace();
        assert!(witness::check(&trace, &scratch) > 700);
    }
}

#[test]
fn interpreters_come_and_go_while_another_thread_writes() {
    let (scratch, pythons) = (Scratch::in_memory(), Python::versions());
    if pythons.is_empty() {
        return;
    }
    let program = scratch.compile("python/embedder.c", &["-ldl"]);
    let pairs = (pythons.iter()).flat_map(|python| [python.prefix.clone(), python.library()]);
    let trace = scratch.job(program).args(pairs).trace();

    let guest = events(&trace, &scratch, "guest", "write");
    let flush = Line {
        file: "<string>".into(),
        number: 3,
    };
    let sites = Vec::from_iter(guest.iter().map(|write| write.place()));
    assert_eq!(sites, vec![Some(flush); 2 * pythons.len()]);

    let host = events(&trace, &scratch, "host", "write");
    let sites = Vec::from_iter(host.iter().map(|write| write.place()));
    assert_eq!(
        sites,
        vec![Some(line("embedder.c", "save")); 5 * pythons.len()]
    );

    let meanwhile = events(&trace, &scratch, "meanwhile", "write");
    assert!(meanwhile.iter().all(|write| write.stack_cut == Some(true)));
    assert!((host.iter().chain(&meanwhile)).all(|write| python_frames(write).is_empty()));
}
