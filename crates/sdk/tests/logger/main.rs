//! The logger, in processes of its own whose standard error is a pipe.

mod failures;
mod records;
mod sharing;

use std::io::Read;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

const CHILD: &str = "WAKELINE_TEST_CHILD";
/// A child that is stuck is killed by its own alarm.
const TIME_LIMIT_SECONDS: u32 = 60;

/// Starts this test again in another process, where it runs `body` and ends.
fn start(variables: &[(&str, &str)], body: impl FnOnce()) -> Child {
    if std::env::var_os(CHILD).is_some() {
        limit_time();
        body();
        std::process::exit(0);
    }
    let test = std::thread::current().name().unwrap().to_owned();
    Command::new(std::env::current_exe().unwrap())
        .args(["--exact", "--nocapture", &test])
        .env_clear()
        .env(CHILD, "1")
        .envs(variables.iter().copied())
        .stdout(Stdio::null())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap()
}

/// The standard error of a child that must succeed. `pause` is taken between small reads.
fn finish(mut child: Child, pause: Duration) -> String {
    let (mut pipe, mut text) = (child.stderr.take().unwrap(), Vec::new());
    while pipe.by_ref().take(8192).read_to_end(&mut text).unwrap() > 0 {
        std::thread::sleep(pause);
    }
    let (status, text) = (child.wait().unwrap(), String::from_utf8(text).unwrap());
    let panic = text.find("panicked").map(|at| &text[at..]);
    assert!(status.success(), "{status}: {panic:.500?}");
    text
}

fn logged(variables: &[(&str, &str)], body: impl FnOnce()) -> String {
    finish(start(variables, body), Duration::ZERO)
}

fn limit_time() {
    // SAFETY: it takes no pointer.
    unsafe { libc::alarm(TIME_LIMIT_SECONDS) };
}

/// Asked of the kernel, and so independent of what the logger remembers.
fn tid() -> u32 {
    rustix::thread::gettid().as_raw_nonzero().get() as u32
}

/// What follows the level in each record.
fn messages(text: &str) -> Vec<&str> {
    let lines = text.lines();
    lines.map(|it| it.split_once("] ").unwrap().1).collect()
}
