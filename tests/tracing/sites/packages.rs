//! Python packages in `site-packages`.

use std::fs;
use std::path::PathBuf;

use super::{python_tool, site};
use crate::support::{Line, Log, Scratch, line, source};

/// As pip writes it.
const ENTRY_POINT: &str = "import sys
from trainer.train import main
if __name__ == '__main__':
    sys.argv[0] = sys.argv[0].removesuffix('.exe')
    sys.exit(main())
";

const STORAGE: &str = "def save(name):\n with open(name, 'w') as file: file.write('x')";

/// Runs a script or a module, as a profiler or a test runner does.
const LAUNCHER: &str = "import runpy, sys
def save(name):
    with open(name, 'w') as file: file.write('x')
if __name__ == '__main__':
    run = runpy.run_path if sys.argv[1].endswith('.py') else runpy.run_module
    run(sys.argv[1], run_name='__main__')";

/// An environment within the project, both of which are named like packages.
struct Project {
    scratch: Scratch,
    packages: PathBuf,
}

impl Project {
    fn new() -> Self {
        let scratch = Scratch::new();
        let packages = scratch.path("storage/trainer/lib/python3.11/site-packages");
        let project = Self { scratch, packages };
        let trainer = fs::read_to_string(source("sites/trainer.py")).unwrap();
        let main = "from trainer.train import main\nif __name__ == '__main__': main()";
        for (name, text) in [
            ("trainer/__init__.py", ""),
            ("trainer/__main__.py", main),
            ("trainer/train.py", &trainer),
            ("storage/__init__.py", STORAGE),
            ("launcher.py", LAUNCHER),
        ] {
            project.write(project.packages.join(name), text);
        }
        project
    }

    fn write(&self, path: impl Into<PathBuf>, text: &str) -> String {
        let path = self.scratch.path(path.into());
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, text).unwrap();
        path.to_str().unwrap().to_owned()
    }

    fn trace(&self, program: impl AsRef<std::ffi::OsStr>, arguments: &[&str]) -> Log {
        let job = self.scratch.job(program).env("PYTHONPATH", &self.packages);
        job.args(arguments).trace().log
    }

    fn place(&self, log: &Log, file: &str, flags: &[&str]) -> Line {
        site(log, &self.scratch, file, flags).place().unwrap()
    }

    fn in_trainer(&self) -> Line {
        Line {
            file: self.packages.join("trainer/train.py"),
            ..line("sites/trainer.py", "save")
        }
    }
}

const PYTHON: &str = "/usr/bin/python3";

fn at(file: impl Into<PathBuf>, number: u64) -> Line {
    let file = file.into();
    Line { file, number }
}

#[test]
fn a_package_that_is_run_gets_its_own_lines_in_every_worker() {
    let project = Project::new();
    let entry_point = project.write("storage/trainer/bin/train", ENTRY_POINT);
    for arguments in [
        &["-m", "trainer"][..],
        &[&entry_point],
        &["-m", "launcher", "trainer"],
    ] {
        let log = project.trace(PYTHON, arguments);
        for file in ["main", "thread", "fork", "spawn"] {
            assert_eq!(
                project.place(&log, file, &[]),
                project.in_trainer(),
                "{arguments:?} {file}"
            );
        }
    }
}

#[test]
fn a_launcher_does_not_take_the_site_from_the_script() {
    let project = Project::new();
    let text = "import launcher\nlauncher.save('saved')\n";
    let script = project.write("storage/job.py", text);
    let log = project.trace(PYTHON, &["-m", "launcher", &script]);
    assert_eq!(project.place(&log, "saved", &[]), at(script, 2));

    // The user's own script is no entry point, wherever it is.
    let script = project.write("storage/trainer/bin/job", text);
    let log = project.trace(PYTHON, &[&script]);
    assert_eq!(project.place(&log, "saved", &[]), at(script, 2));
}

#[test]
fn nor_does_pytest() {
    let (python, pytest) = (python_tool("python"), python_tool("pytest"));
    let project = Project::new();
    let text = "def test_it(pytester):\n pytester._path = pytester.path.parent.parent.parent\n pytester.makefile('.txt', saved='x')";
    let test = project.write("storage/test_it.py", text);
    let temporary = project.scratch.logged("a/b");
    fs::create_dir(project.scratch.logged("a")).unwrap();
    let arguments = [
        "-m",
        "pytest",
        "-p",
        "pytester",
        "--basetemp",
        &temporary,
        &test,
    ];
    for log in [
        project.trace(python, &arguments),
        project.trace(pytest, &arguments[2..]),
    ] {
        assert_eq!(project.place(&log, "saved.txt", &[]), at(&test, 3));
    }
}

#[test]
fn packages_files_and_folders_are_claimed_and_given_away() {
    let project = Project::new();
    let helper = project.write(
        "storage/vendor/helper.py",
        "import trainer.train\ndef save(): trainer.train.save('saved')",
    );
    let script = project.write("storage/job.py", "from vendor import helper\nhelper.save()");
    let log = project.trace(PYTHON, &[&script]);
    let in_storage = at(project.packages.join("storage/__init__.py"), 2);
    let folder = project.scratch.path("storage");
    for (flags, expected) in [
        (&[][..], at(&helper, 2)),
        (&["--mine", "trainer"], project.in_trainer()),
        (&["--mine", "trainer.train"], project.in_trainer()),
        (&["--mine", "*/trainer/train.py"], project.in_trainer()),
        (&["--mine", "{trainer,storage}"], in_storage),
        (
            &["--mine", "trainer", "--not-mine", "trainer.train"],
            at(&helper, 2),
        ),
        (&["--not-mine", "vendor"], at(&script, 2)),
        (&["--not-mine", "helper.py"], at(&script, 2)),
        // Neither the project's name nor its folder takes in the wrong code.
        (&["--not-mine", "storage"], at(&helper, 2)),
        (&["--mine", folder.to_str().unwrap()], at(&helper, 2)),
    ] {
        assert_eq!(project.place(&log, "saved", flags), expected, "{flags:?}");
    }
}
