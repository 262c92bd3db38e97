//! A real Jupyter kernel, whose cells are in no file.

use super::{python_tool, site};
use crate::support::{Scratch, source};

#[test]
fn so_does_one_in_the_terminal() {
    let scratch = Scratch::new();
    let cell = "open('saved', 'w').close()";
    let job = scratch
        .job(python_tool("python"))
        .env("IPYTHONDIR", scratch.path("ipython"));
    let trace = job.args(["-m", "IPython", "-c", cell]).trace();
    let report = trace.read(&["report", "--path", &scratch.logged("saved")]);
    assert!(report.contains(&format!("│ {cell}\n")), "{report}");
    let json = trace.read(&["report", "--json", "--path", &scratch.logged("saved")]);
    let json: serde_json::Value = serde_json::from_str(&json).unwrap();
    assert_eq!(json["sites"][0]["text"], cell);
}

#[test]
fn a_site_in_a_cell_shows_its_text() {
    let scratch = Scratch::new();
    let cells = [
        "import pathlib, threading\n\ndef save(name, token=None):\n    pathlib.Path(name).write_text('größe')",
        "\n\n%env A=1\nworker = threading.Thread(target=save, args=['first'])\nworker.start(); worker.join()",
        "pathlib.Path('second').write_text(str(dict(token='hunter2hunter2')))\nprint('done')",
    ];
    let job = scratch
        .job(python_tool("python"))
        .arg(source("sites/kernel.py"))
        .args(cells);
    let job = job
        .env("IPYTHONDIR", scratch.path("ipython"))
        .env("JUPYTER_RUNTIME_DIR", scratch.path("runtime"));
    // Checks the allocator's books at exit, with the hook among them.
    let trace = job.env("PYTHONMALLOC", "debug").trace();
    assert_eq!(trace.outcome.stdout, "env: A=1\ndone\n");

    for (file, number, text) in [
        ("first", 4, "pathlib.Path(name).write_text('größe')"),
        (
            "second",
            1,
            "pathlib.Path('second').write_text(str(dict(token='***')))",
        ),
    ] {
        let place = site(&trace, &scratch, file, &[]).place().unwrap();
        assert!(place.number == number && !place.file.exists(), "{place:?}");
        let report = trace.read(&["report", "--path", &scratch.logged(file)]);
        assert!(report.contains(&format!("│ {text}\n")), "{report}");
    }
}
