//! An installed copy of the library, and programs built against it.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;
use wakeline_testing::in_repository;

pub const CRATE: &str = env!("CARGO_MANIFEST_DIR");

/// Where Cargo put this test, and the libraries with it.
fn built() -> PathBuf {
    std::env::current_exe().unwrap().parent().unwrap().into()
}

pub struct Scratch(TempDir);

impl Scratch {
    /// A folder with the library installed in `prefix`, but moved there afterwards.
    pub fn new() -> Self {
        let scratch = Self(tempfile::tempdir().unwrap());
        let mut install = scratch.command(in_repository("scripts/install-c"));
        succeed(install.arg("--from").arg(built()).arg("first"));
        std::fs::rename(scratch.path("first"), scratch.path("prefix")).unwrap();
        scratch
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn command(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new("timeout");
        command.arg("120").arg(program.as_ref());
        command
            .current_dir(self.0.path())
            .env_remove("WAKELINE_LOG");
        command.env("WAKELINE_SPOOL", self.path("spools"));
        command.env("PKG_CONFIG_PATH", self.path("prefix/lib/pkgconfig"));
        command
    }

    /// Compiles a file of this crate as the oldest language that the header allows.
    pub fn compile(&self, source: &str, package: &str) -> PathBuf {
        let (compiler, standard) = match source.ends_with(".c") {
            true => ("cc", "-std=c99"),
            false => ("c++", "-std=c++11"),
        };
        let (flags, _) = succeed(
            self.command("pkg-config")
                .args(["--cflags", "--libs"])
                .args(package.split(' ')),
        );
        let program = self.path(Path::new(source).file_stem().unwrap().to_str().unwrap());
        succeed(
            (self.command(compiler).arg(standard))
                .args([
                    "-Wall",
                    "-Wextra",
                    "-Wpedantic",
                    "-Werror",
                    "-pthread",
                    "-s",
                ])
                .arg(format!("{CRATE}/{source}"))
                .args(flags.split_whitespace())
                .arg("-o")
                .arg(&program),
        );
        program
    }

    pub fn wakeline(&self, arguments: &str) -> Command {
        let program = built().join("../wakeline");
        assert!(program.exists(), "build it first: cargo build -p wakeline");
        let mut command = self.command(program);
        command.args(arguments.split(' '));
        command
    }

    pub fn json(&self, arguments: &str) -> Value {
        serde_json::from_str(&succeed(self.wakeline(arguments).arg("--json")).0).unwrap()
    }

    pub fn events(&self, log: &str) -> Events {
        let (lines, _) = succeed(self.wakeline("events --format jsonl").arg(log));
        Events(lines.lines().map(|line| line.parse().unwrap()).collect())
    }

    /// The names of the dynamic symbols that `nm` lists with this option.
    pub fn symbols(&self, option: &str, file: &Path) -> BTreeSet<String> {
        let (lines, _) = succeed(self.command("nm").args(["-D", "-P", option]).arg(file));
        let names = lines.lines().filter_map(|line| line.split(' ').next());
        names.map(str::to_owned).collect()
    }
}

/// Its standard output and standard error.
pub fn succeed(command: &mut Command) -> (String, String) {
    let output = command.output().unwrap();
    let [out, errors] = [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
    assert!(
        output.status.success(),
        "{command:?}: {}\n{errors}",
        output.status
    );
    (out, errors)
}

pub struct Events(pub Vec<Value>);

impl Events {
    pub fn spans(&self, name: &str) -> Vec<&Value> {
        self.0.iter().filter(|it| it["name"] == name).collect()
    }

    /// The one span of this name, which has ended.
    pub fn span(&self, name: &str) -> &Value {
        let found = self.spans(name);
        assert_eq!(found.len(), 1, "spans called {name}");
        assert_eq!(found[0]["unfinished"], false, "{name}");
        found[0]
    }
}

/// These keys of each object in a list, as a list of lists.
pub fn pick(list: &Value, keys: &[&str]) -> Value {
    let row = |it: &Value| keys.iter().map(|key| it[key].clone()).collect::<Value>();
    list.as_array().unwrap().iter().map(row).collect()
}
