//! Runs part of a test as a program of its own, and reads its log.

use std::path::PathBuf;
use std::process::{Command, Output};
use std::rc::Rc;
use std::{env, thread};

use serde_json::Value;
use tempfile::TempDir;

const WAKELINE: &str = env!("CARGO_BIN_EXE_wakeline");
const ARGUMENT: &str = "COLLECTORS_TEST_ARGUMENT";

/// This test, started again in a folder of its own. There it runs the given function and exits.
pub struct Program {
    pub folder: Rc<TempDir>,
    variables: Vec<(&'static str, &'static str)>,
}

impl Program {
    pub fn new(main: fn(argument: &str)) -> Self {
        if let Ok(argument) = env::var(ARGUMENT) {
            main(&argument);
            std::process::exit(0);
        }
        Self {
            folder: TempDir::new().unwrap().into(),
            variables: Vec::new(),
        }
    }

    pub fn env(mut self, name: &'static str, value: &'static str) -> Self {
        self.variables.push((name, value));
        self
    }

    fn run(&self, launcher: &[&str], argument: &str) -> Output {
        let mut command = Command::new("timeout");
        command
            .arg("120")
            .args(launcher)
            .arg(env::current_exe().unwrap());
        command.args(["--exact", thread::current().name().unwrap(), "--nocapture"]);
        command.env(ARGUMENT, argument).envs(self.variables.clone());
        command.env("WAKELINE_SPOOL", self.folder.path());
        command.current_dir(self.folder.path()).output().unwrap()
    }

    /// Under `wakeline run` with these options, however it ends.
    pub fn trace_with(&self, options: &[&str], argument: &str) -> (Log, Output) {
        let name = format!("run-{argument}.wake");
        let launcher = [&[WAKELINE, "run", "-q", "-o", &name], options, &["--"]].concat();
        (self.log(&name), self.run(&launcher, argument))
    }

    pub fn trace(&self, argument: &str) -> Log {
        let (log, output) = self.trace_with(&[], argument);
        succeeded(output);
        log
    }

    /// Without `wakeline run`.
    pub fn alone(&self, argument: &str) {
        succeeded(self.run(&[], argument));
    }

    pub fn log(&self, name: &str) -> Log {
        Log {
            path: self.folder.path().join(name),
            _folder: self.folder.clone(),
        }
    }
}

pub struct Log {
    pub path: PathBuf,
    _folder: Rc<TempDir>,
}

impl Log {
    /// `arguments` start with the collector, and are separated by spaces.
    pub fn inspect(&self, arguments: &str) -> Output {
        let mut command = Command::new(WAKELINE);
        command
            .arg("inspect")
            .args(arguments.split(' '))
            .arg(&self.path);
        command
            .current_dir(self.path.parent().unwrap())
            .output()
            .unwrap()
    }

    /// Each node of the tree of spans, as its depth, name and count.
    pub fn tree(&self) -> Vec<String> {
        let mut command = Command::new(WAKELINE);
        command.args(["spans", "--tree", "--json"]).arg(&self.path);
        let json: Value = serde_json::from_str(&succeeded(command.output().unwrap())).unwrap();
        let node = |it: &Value| {
            format!(
                "{} {} {}",
                it["depth"],
                it["name"].as_str().unwrap(),
                it["count"]
            )
        };
        let mut nodes = Vec::from_iter(list(&json["tree"]).iter().map(node));
        nodes.sort();
        nodes
    }

    pub fn text(&self, arguments: &str) -> String {
        succeeded(self.inspect(arguments))
    }

    /// Requires that the accounting holds.
    pub fn json(&self, arguments: &str) -> Value {
        let json: Value = serde_json::from_str(&self.text(&format!("{arguments} --json"))).unwrap();
        for account in json["accounting"].as_array().into_iter().flatten() {
            assert_eq!(account["found"], account["recorded"], "{account}");
        }
        json
    }
}

/// Its standard output.
#[track_caller]
pub fn succeeded(output: Output) -> String {
    assert!(
        output.status.success(),
        "{}: {}",
        output.status,
        stderr(&output)
    );
    String::from_utf8(output.stdout).unwrap()
}

pub fn stderr(output: &Output) -> String {
    String::from_utf8_lossy(&output.stderr).into_owned()
}

pub fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap()
}

/// One key of each object in a list.
pub fn column(rows: &Value, key: &str) -> Value {
    list(rows).iter().map(|row| row[key].clone()).collect()
}

#[track_caller]
pub fn named<'a>(rows: &'a Value, name: &str) -> &'a Value {
    let found = list(rows).iter().find(|row| row["name"] == name);
    found.unwrap_or_else(|| panic!("no {name} in {rows}"))
}

/// Runs `child` in a forked process, and requires that it does not panic.
pub fn in_fork(child: impl FnOnce()) {
    // SAFETY: the child uses only the collectors and the allocator, which are safe after a fork.
    let pid = unsafe { libc::fork() };
    if pid == 0 {
        let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(child));
        // SAFETY: it ends the process.
        unsafe { libc::_exit(outcome.is_err().into()) };
    }
    let mut status = 0;
    // SAFETY: the pointer is valid.
    let ended = unsafe { libc::waitpid(pid, &mut status, 0) };
    assert_eq!((ended, status), (pid, 0));
}
