//! A folder to run `wakeline` in, and ways to read what it left.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};

use serde_json::Value;
use wakeline_testing::require;

pub const WAKELINE: &str = env!("CARGO_BIN_EXE_wakeline");

/// The log that [`Sandbox::run`] and the shell's `$RUN` write.
pub const LOG: &str = "log.wake";

/// A working folder, and beside it a folder for spools.
pub struct Sandbox {
    _root: tempfile::TempDir,
    /// On a disk, so that a spool in memory overflows to it.
    temporary: tempfile::TempDir,
    pub folder: PathBuf,
    pub spools: PathBuf,
}

/// What a finished process left.
#[derive(Debug)]
pub struct Finished {
    pub status: ExitStatus,
    pub stdout: String,
    pub stderr: String,
}

impl Sandbox {
    pub fn new() -> Self {
        let root = tempfile::tempdir().unwrap();
        let [folder, spools, bin] = ["work", "spools", "bin"].map(|name| {
            let path = root.path().canonicalize().unwrap().join(name);
            fs::create_dir(&path).unwrap();
            path
        });
        std::os::unix::fs::symlink(WAKELINE, bin.join("wakeline")).unwrap();
        Self {
            _root: root,
            temporary: tempfile::tempdir_in("/var/tmp").unwrap(),
            folder,
            spools,
        }
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.folder.join(name)
    }

    /// Writes a file from another process. One that this process had open could still be held by
    /// another test's child, and so be too busy to execute.
    pub fn write(&self, name: &str, content: &str, mode: &str) {
        let script = r#"printf %s "$1" > "$0" && chmod "$2" "$0""#;
        finish(self.command("sh").args(["-c", script, name, content, mode])).quiet_output();
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    /// `program`, with `wakeline` on its path, and with no signal ignored even if the tests run in
    /// the background.
    pub fn command(&self, program: &str) -> Command {
        let bin = self.folder.with_file_name("bin");
        let path = format!("{}:{}", bin.display(), std::env::var("PATH").unwrap());
        let mut command = Command::new("env");
        command
            .args(["--default-signal", program])
            .current_dir(&self.folder)
            .stdin(Stdio::null())
            .env("PATH", path)
            .env("RUN", format!("wakeline run -q -o {LOG} --"))
            .env("TMPDIR", self.temporary.path())
            .env("WAKELINE_SPOOL", &self.spools)
            .env_remove("DXT_ENABLE_STACK_TRACE");
        command
    }

    /// A quiet `wakeline run` of `words` into [`LOG`].
    pub fn run(&self, words: &[&str]) -> Command {
        let mut command = self.command("wakeline");
        command.args(["run", "-q", "-o", LOG, "--"]).args(words);
        command
    }

    /// Runs a bash script to its end.
    pub fn shell(&self, script: &str) -> Finished {
        finish(self.command("bash").args(["-c", script]))
    }

    /// Whether `unshare` works with these arguments. If not, the test is skipped.
    pub fn can_unshare(&self, arguments: &str) -> bool {
        let probe = self.shell(&format!("unshare {arguments}"));
        require(probe.status.success(), "namespaces", probe.stderr)
    }

    /// The events in a log, which must open without damage.
    pub fn events(&self, log: &str) -> Vec<Value> {
        let events = finish(
            self.command("wakeline")
                .args(["events", log, "--format", "jsonl", "--stacks"]),
        );
        assert!(
            events.status.success() && !events.stderr.contains("damaged"),
            "{events:?}"
        );
        events
            .stdout
            .lines()
            .map(|line| serde_json::from_str(line).unwrap())
            .collect()
    }

    /// The bytes that a log shows as written to the file `name`.
    pub fn bytes_written(&self, log: &str, name: &str) -> u64 {
        let path = self.path(name);
        let events = self.events(log).into_iter();
        events
            .filter(|event| event["op"] == "write" && event["path"] == path.to_str().unwrap())
            .map(|event| event["bytes"].as_u64().unwrap())
            .sum()
    }
}

impl Finished {
    /// As [`Self::quiet_output`], for a spool in a default place, where any run may have left one.
    #[track_caller]
    pub fn output_in_shared_folder(mut self) -> String {
        let lines = self.stderr.split_inclusive('\n');
        self.stderr = lines
            .filter(|it| !it.contains("an earlier run left the spool"))
            .collect();
        self.quiet_output()
    }

    /// The standard output of a process that succeeded without a word on standard error.
    #[track_caller]
    pub fn quiet_output(self) -> String {
        assert!(self.status.success() && self.stderr.is_empty(), "{self:?}");
        self.stdout
    }

    /// Checks the exit code, and that standard error is one line that holds `message`.
    #[track_caller]
    pub fn expect(&self, code: i32, message: &str) {
        assert_eq!(self.status.code(), Some(code), "{self:?}");
        assert_eq!(self.stderr.lines().count(), 1, "{self:?}");
        assert!(self.stderr.contains(message), "{self:?}");
    }
}

pub fn finish(command: &mut Command) -> Finished {
    let output = command.output().unwrap();
    Finished {
        status: output.status,
        stdout: String::from_utf8_lossy(&output.stdout).into_owned(),
        stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
    }
}

/// The sorted names in a folder.
pub fn names(folder: &Path) -> Vec<String> {
    let entries = fs::read_dir(folder).unwrap();
    let mut names: Vec<_> = entries
        .map(|entry| entry.unwrap().file_name().to_string_lossy().into_owned())
        .collect();
    names.sort();
    names
}
