//! Fetching debug files from the servers in `DEBUGINFOD_URLS`. Nothing else uses the network.
//!
//! `curl` makes the requests, so proxies and certificates work as they do for the machine's other
//! programs. A server learns only build ids, and what it sends is checked against them when read.

use std::cell::RefCell;
use std::env;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

/// How long a server may send next to nothing, unless `DEBUGINFOD_TIMEOUT` says. Some unpack a
/// package first. It is elfutils' default.
const TIMEOUT_SECONDS: u32 = 90;

pub(super) struct Servers {
    /// Each with why it failed, after which it is not asked again.
    urls: RefCell<Vec<(String, Option<String>)>>,
    timeout: String,
}

impl Servers {
    pub fn from_environment() -> Self {
        let listed = env::var("DEBUGINFOD_URLS").unwrap_or_default();
        // `ima:…` between them is a policy for elfutils' own client.
        let urls = listed
            .split_whitespace()
            .filter(|it| !it.starts_with("ima:"));
        let timeout = env::var("DEBUGINFOD_TIMEOUT")
            .ok()
            .and_then(|it| it.parse().ok());
        Self {
            urls: RefCell::new(
                urls.map(|it| (it.trim_end_matches('/').to_owned(), None))
                    .collect(),
            ),
            timeout: timeout.unwrap_or(TIMEOUT_SECONDS).to_string(),
        }
    }

    /// The debug file with this build id, from the first server that has one, kept in `folder`.
    pub fn fetch(&self, build_id: &[u8], folder: &Path) -> Option<PathBuf> {
        let id: String = build_id.iter().map(|byte| format!("{byte:02x}")).collect();
        let path = folder.join(&id);
        let mut urls = self.urls.borrow_mut();
        let mut working = urls.iter_mut().filter(|(_, failure)| failure.is_none());
        let is_there = path.is_file()
            || working.any(|(url, failure)| {
                let found = self.download(&format!("{url}/buildid/{id}/debuginfo"), &path);
                found.unwrap_or_else(|cause| {
                    *failure = Some(cause);
                    false
                })
            });
        is_there.then_some(path)
    }

    /// Whether the server has the file.
    fn download(&self, url: &str, path: &Path) -> Result<bool, String> {
        let output = Command::new("curl")
            .args([
                "--silent",
                "--show-error",
                "--fail",
                "--location",
                "--globoff",
            ])
            .args(["--proto", "=http,https,file", "--write-out", "%{http_code}"])
            .args([
                "--connect-timeout",
                &self.timeout,
                "--speed-time",
                &self.timeout,
            ])
            .args(["--speed-limit", "1024", "--url", url, "--output"])
            .arg(path)
            .stdin(Stdio::null())
            .output()
            .map_err(|error| format!("cannot run curl ({error}); install it"))?;
        if output.status.success() {
            return Ok(true);
        }
        _ = std::fs::remove_file(path);
        // 37 is curl's word for a `file:` URL that names nothing.
        match output.stdout == b"404" || output.status.code() == Some(37) {
            true => Ok(false),
            false => Err(String::from_utf8_lossy(&output.stderr).trim().to_owned()),
        }
    }

    /// What went wrong with each server that failed.
    pub fn failures(self) -> Vec<String> {
        let failure = |(url, failure): (String, Option<String>)| {
            // Without the `user:password@` that it may have.
            let server = url.rsplit('@').next().unwrap_or_default();
            Some(format!("cannot fetch from {server}: {}", failure?))
        };
        self.urls
            .into_inner()
            .into_iter()
            .filter_map(failure)
            .collect()
    }
}
