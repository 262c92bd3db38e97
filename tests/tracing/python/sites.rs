//! Which frame a call is charged to.

use std::fs;

use super::interpreters::Python;
use super::{events, line, python_frames};
use crate::support::{Line, Log, Scratch};

/// Requires every such call to have that site.
#[track_caller]
fn check(log: &Log, scratch: &Scratch, (file, op): (&str, &str), site: &Line) {
    for event in events(log, scratch, file, op) {
        assert_eq!(event.place().as_ref(), Some(site), "{event:#?}");
    }
}

#[test]
fn the_standard_library_and_generated_code_are_passed_over() {
    for python in Python::all() {
        let scratch = Scratch::new();
        let trace = python.job(&scratch, "sites.py").trace();
        for (file, marker) in [
            ("text", "pathlib"),
            ("copy", "shutil"),
            ("base.db", "sqlite"),
            ("executed", "exec"),
            ("generated", "dataclass"),
        ] {
            check(&trace, &scratch, (file, "write"), &line("sites.py", marker));
        }
        let import = trace.events_with(&["--path", "**/colorsys.*"]);
        let import = Vec::from_iter(import.iter().map(|event| event.place()));
        assert!(!import.is_empty());
        assert_eq!(import, vec![Some(line("sites.py", "import")); import.len()]);
    }
}

#[test]
fn numpy_and_h5py_are_passed_over_and_all_their_bytes_counted() {
    let Some(python) = Python::with_packages() else {
        return;
    };
    let scratch = Scratch::new();
    let trace = python.job(&scratch, "arrays.py").trace();
    let (report, path) = (trace.report(), scratch.logged("array.npy"));
    let size = fs::metadata(&path).unwrap().len();
    assert!(size > 8_000_000);
    assert_eq!(report.file(&path).bytes_written, size);
    let site = |marker| &report.site(&line("arrays.py", marker)).totals;
    assert_eq!(site("save").bytes_written, size);
    assert!(site("h5py").bytes_written >= 8_000_000);

    // Buffers read the file's start more than once, so the reads must cover it, not add up to it.
    let mut reads = events(&trace, &scratch, "array.npy", "read");
    reads.sort_by_key(|read| read.offset);
    let covered = reads.iter().fold(0, |covered, read| {
        assert_eq!(read.place(), Some(line("arrays.py", "load")));
        assert!(read.offset.unwrap() <= covered, "{reads:#?}");
        covered.max(read.offset.unwrap() + read.bytes.unwrap())
    });
    assert_eq!(covered, size);
    assert!(report.file(&path).bytes_read < size + size / 20);
}

#[test]
fn a_script_without_a_file_is_the_users() {
    const SCRIPT: &str = "import pathlib, threading
pathlib.Path('main').write_text('x')
threading.Thread(target=lambda: pathlib.Path('thread').write_text('x')).start()";
    for python in Python::all() {
        let scratch = Scratch::new();
        let piped = scratch.job("sh").args(["-c", r#"echo "$1" | "$0""#]);
        for (job, file) in [
            (python.command(&scratch).arg("-c"), "<string>"),
            (piped.arg(&python.program), "<stdin>"),
        ] {
            let trace = job.arg(SCRIPT).trace();
            for (written, number) in [("main", 2), ("thread", 3)] {
                let file = file.into();
                check(&trace, &scratch, (written, "write"), &Line { file, number });
            }
        }
    }
}

#[test]
fn a_virtual_environment_inside_the_project_is_passed_over() {
    for python in Python::all() {
        let scratch = Scratch::new();
        let venv = ["-m", "venv", "--without-pip", "--copies", ".venv"];
        python.command(&scratch).args(venv).succeed();
        let packages = format!(".venv/lib/{}/site-packages", python.name());
        let save = "def save(name):\n with open(name, 'w') as file: file.write('x')";
        let work = scratch.work();
        fs::write(work.join(packages).join("installed.py"), save).unwrap();
        // Under this locale Python cannot decode the name.
        let file = work.join("größe.py");
        fs::write(&file, "import installed\ninstalled.save('saved')").unwrap();
        let job = scratch.job(work.join(".venv/bin/python")).arg("./größe.py");
        let trace = job.env("PYTHONUTF8", "0").trace();
        check(
            &trace,
            &scratch,
            ("saved", "write"),
            &Line { file, number: 2 },
        );
    }
}

#[test]
fn an_unrecognised_interpreter_gives_native_stacks_no_sites_and_a_gap() {
    if let Some(python) = Python::conda("3.8") {
        let scratch = Scratch::new();
        let script = "import os; open('saved', 'w').close(); os.execvp('true', ['true'])";
        let trace = python
            .command(&scratch)
            .args(["-c", script])
            .trace_unchanged();
        let open = &events(&trace, &scratch, "saved", "open")[0];
        assert!(open.frames().len() > 5 && python_frames(open).is_empty());
        let mut events = trace.events_with(&["--stacks"]);
        events.retain(|event| {
            event
                .frames()
                .iter()
                .any(|it| it.module.as_deref() == python.program.to_str())
        });
        assert!(
            events.len() > 20 && events.iter().all(|event| event.site.is_none()),
            "{events:#?}"
        );
        let gaps = trace.report().gaps;
        assert_eq!(
            Vec::from_iter(gaps.iter().map(|gap| &gap.reason)),
            ["python"]
        );
        let program = python.program.to_str().unwrap();
        assert!(gaps[0].detail.starts_with(program), "{gaps:?}");
    }
}
