//! An interpreter in a shared library.

use super::interpreters::Python;
use super::{events, line, python_frames, witness};
use crate::support::{Line, Scratch};

#[test]
fn a_program_linked_with_libpython_has_python_frames() {
    for python in Python::with_libraries() {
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
    let (scratch, pythons) = (Scratch::in_memory(), Python::with_libraries());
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

#[test]
fn an_interpreter_linked_into_a_program_is_not_the_users_code() {
    // Debian's python3-dev has the static library.
    const FLAGS: &str = "-no-pie -rdynamic -l:libpython3.11.a -lexpat -lz -lm";
    let scratch = Scratch::new();
    let program = scratch.compile("python/launcher.c", &Vec::from_iter(FLAGS.split(' ')));
    let job = scratch.job(program).env("PYTHONHOME", "/usr");
    let trace = job
        .args(["-c", "\nopen('saved', 'wb', 0).write(b'x')"])
        .trace();
    let site = Line {
        file: "<string>".into(),
        number: 2,
    };
    assert_eq!(
        events(&trace, &scratch, "saved", "write")[0].place(),
        Some(site)
    );
}
