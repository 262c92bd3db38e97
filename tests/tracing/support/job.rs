//! Running a command: untraced, or under `wakeline run`.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Output, Stdio};
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::mpsc::{Receiver, channel};
use std::time::{Duration, Instant};

use super::{Log, Scratch, Trace, WAKELINE};

/// Only a hang reaches it.
const TIMEOUT: Duration = Duration::from_secs(180);

/// A command, which can be run any number of times.
#[derive(Clone)]
pub struct Job<'a> {
    pub(super) scratch: &'a Scratch,
    words: Vec<OsString>,
    variables: Vec<(OsString, OsString)>,
    run_flags: Vec<OsString>,
}

/// How a command ended, and what it printed.
#[derive(Debug, PartialEq, Eq)]
pub struct Outcome {
    pub status: ExitStatus,
    pub stdout: String,
    pub stderr: String,
}

impl<'a> Job<'a> {
    pub(super) fn new(scratch: &'a Scratch, program: &OsStr) -> Self {
        Self {
            scratch,
            words: vec![program.into()],
            variables: Vec::new(),
            run_flags: Vec::new(),
        }
    }

    pub fn arg(self, word: impl AsRef<OsStr>) -> Self {
        self.args([word])
    }

    pub fn args(mut self, words: impl IntoIterator<Item: AsRef<OsStr>>) -> Self {
        (self.words).extend(words.into_iter().map(|word| word.as_ref().into()));
        self
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.variables.push((name.into(), value.as_ref().into()));
        self
    }

    /// Flags for `wakeline run`.
    pub fn run_flags(mut self, flags: impl IntoIterator<Item: AsRef<OsStr>>) -> Self {
        (self.run_flags).extend(flags.into_iter().map(|flag| flag.as_ref().into()));
        self
    }

    /// Starts it as the last arguments of `wrapper`.
    pub(super) fn start_under(&self, wrapper: &[&OsStr]) -> Running {
        let mut words = wrapper.to_vec();
        words.extend(self.words.iter().map(OsString::as_os_str));
        let mut command = Command::new(words[0]);
        command.args(&words[1..]).current_dir(self.scratch.work());
        command.env_remove("DXT_ENABLE_STACK_TRACE");
        command.env("TMPDIR", self.scratch.temporary());
        match self.variables.iter().any(|(name, _)| name == "TMPDIR") {
            true => command.env_remove("WAKELINE_SPOOL"),
            false => command.env("WAKELINE_SPOOL", self.scratch.spools()),
        };
        Running::start(command.env("LC_ALL", "C").envs(self.variables.clone()))
    }

    /// Starts it untraced.
    pub fn start(&self) -> Running {
        self.start_under(&[])
    }

    pub fn untraced(&self) -> Outcome {
        self.start().wait()
    }

    /// Runs it untraced, requires success, and gives its standard output.
    #[track_caller]
    pub fn succeed(&self) -> String {
        self.untraced().success()
    }

    /// Starts it under `wakeline run`. The log is complete once the run has been waited for.
    pub fn start_traced(&self) -> (Running, Log) {
        static RUNS: AtomicU32 = AtomicU32::new(0);
        let number = RUNS.fetch_add(1, Ordering::Relaxed);
        let log = self.scratch.path(format!("run-{number}.wake"));
        let mut wrapper = [WAKELINE, "run", "-q", "-o"].map(OsStr::new).to_vec();
        wrapper.push(log.as_os_str());
        wrapper.extend(self.run_flags.iter().map(OsString::as_os_str));
        wrapper.push(OsStr::new("--"));
        (self.start_under(&wrapper), Log::at(&log))
    }

    /// Runs it under `wakeline run`, however it ends.
    pub fn trace_any_ending(&self) -> Trace {
        let (running, log) = self.start_traced();
        let mut outcome = running.wait();
        // Allocators, interpreters and MPIs map files of their own.
        outcome.drop_gap_warnings(|reason| reason == "mmap");
        Trace { outcome, log }
    }

    /// Runs it under `wakeline run`, and requires success.
    #[track_caller]
    pub fn trace(&self) -> Trace {
        let trace = self.trace_any_ending();
        assert!(trace.outcome.status.success(), "{:#?}", trace.outcome);
        trace
    }

    /// Runs it untraced and then traced, each in an emptied working folder, and requires the same
    /// exit status, the same output and the same files.
    #[track_caller]
    pub fn trace_unchanged(&self) -> Trace {
        self.scratch.empty_work();
        let expected = self.untraced();
        let expected_files = files_in(&self.scratch.work());
        self.scratch.empty_work();
        let mut trace = self.trace_any_ending();
        // The tests of each gap look for it in the log.
        trace
            .outcome
            .drop_gap_warnings(|reason| reason != "dropped");

        let printed = |run: &Outcome| [run.stdout.as_str(), &run.stderr].join("\n");
        for (traced, untraced) in printed(&trace.outcome)
            .lines()
            .zip(printed(&expected).lines())
        {
            assert_eq!(traced, untraced, "tracing changed a line of output");
        }
        assert_eq!(trace.outcome, expected);
        let files = files_in(&self.scratch.work());
        assert_eq!(
            Vec::from_iter(files.keys()),
            Vec::from_iter(expected_files.keys())
        );
        for (path, content) in files {
            assert!(content == expected_files[&path], "{path:?} differs");
        }
        trace
    }
}

/// The content of each regular file below `folder`.
pub fn files_in(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let mut files = BTreeMap::new();
    for entry in fs::read_dir(folder).unwrap().map(Result::unwrap) {
        let kind = entry.file_type().unwrap();
        if kind.is_dir() {
            files.extend(files_in(&entry.path()));
        } else if kind.is_file() {
            files.insert(entry.path(), fs::read(entry.path()).unwrap());
        }
    }
    files
}

impl Outcome {
    fn drop_gap_warnings(&mut self, chosen: impl Fn(&str) -> bool) {
        let is_chosen = |line: &str| {
            let warning = line.strip_prefix("wakeline: warning: ");
            let reason = warning.and_then(|warning| warning.split_once(": "));
            reason.is_some_and(|(reason, _)| !reason.contains(' ') && chosen(reason))
        };
        let lines = self.stderr.split_inclusive('\n');
        self.stderr = lines.filter(|line| !is_chosen(line)).collect();
    }

    /// Requires success, and gives the standard output.
    #[track_caller]
    pub fn success(self) -> String {
        assert!(self.status.success(), "{}: {}", self.status, self.stderr);
        self.stdout
    }
}

/// A command in a process group of its own, which is killed if the test fails or the time runs out.
pub struct Running {
    description: String,
    /// `None` once the command has ended.
    group: Option<i32>,
    output: Receiver<Output>,
}

impl Running {
    /// Standard input is empty, and both outputs are pipes, which a trace leaves out.
    pub fn start(command: &mut Command) -> Self {
        let description = format!("{command:?}");
        command.stdin(Stdio::null()).process_group(0);
        let child = (command.stdout(Stdio::piped()).stderr(Stdio::piped()))
            .spawn()
            .unwrap_or_else(|error| {
                panic!("{description}: {error}; `scripts/test` installs what the tests need")
            });
        let group = Some(child.id() as i32);
        let (sender, output) = channel();
        std::thread::spawn(move || sender.send(child.wait_with_output().unwrap()).ok());
        Self {
            description,
            group,
            output,
        }
    }

    /// Waits until the command has made the file at `path`.
    pub fn wait_for(&mut self, path: &Path) {
        let deadline = Instant::now() + TIMEOUT;
        while !path.exists() {
            if let Ok(output) = self.output.recv_timeout(Duration::from_millis(5)) {
                self.group = None;
                panic!("{} ended before {path:?}: {output:?}", self.description);
            }
            assert!(Instant::now() < deadline, "{path:?} never appeared");
        }
    }

    /// Lets its stopped processes go on.
    pub fn resume(&self) {
        if let Some(group) = self.group {
            // SAFETY: the call takes no pointer.
            unsafe { libc::killpg(group, libc::SIGCONT) };
        }
    }

    pub fn wait(mut self) -> Outcome {
        let output = (self.output.recv_timeout(TIMEOUT))
            .unwrap_or_else(|_| panic!("{} hangs", self.description));
        self.group = None;
        Outcome {
            status: output.status,
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
        }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        if let Some(group) = self.group {
            // SAFETY: the call takes no pointer.
            unsafe { libc::killpg(group, libc::SIGKILL) };
        }
    }
}

/// A byte that is not UTF-8 becomes U+FFFD and its hex digits, so different outputs stay different.
fn text(bytes: &[u8]) -> String {
    let mut text = String::new();
    for chunk in bytes.utf8_chunks() {
        text.push_str(chunk.valid());
        text.extend((chunk.invalid().iter()).map(|byte| format!("\u{fffd}{byte:02x}")));
    }
    text
}
