//! The tools in the race, and how each is put in front of a command.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::job::{Job, lacks_programs};
use crate::harness::{Harness, words};
use crate::peers::{DARSHAN_VARIABLE, Darshan, darshan_settings};

/// Names `libdftracer_preload.so`.
const DFTRACER_VARIABLE: &str = "WAKELINE_DFTRACER_LIBRARY";

#[derive(Clone, Copy, PartialEq)]
pub enum Tool {
    Untraced,
    Wakeline,
    DarshanCounters,
    DarshanDxt,
    DfTracer,
    Strace,
    StraceStacks,
}

impl Tool {
    pub const ALL: [Self; 7] = [
        Self::Untraced,
        Self::Wakeline,
        Self::DarshanCounters,
        Self::DarshanDxt,
        Self::DfTracer,
        Self::Strace,
        Self::StraceStacks,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Untraced => "untraced",
            Self::Wakeline => "Wakeline",
            Self::DarshanCounters => "Darshan counters",
            Self::DarshanDxt => "Darshan DXT",
            Self::DfTracer => "DFTracer",
            Self::Strace => "strace -f",
            Self::StraceStacks => "strace -k",
        }
    }

    /// Whether it also records the system calls that do not pass through libc.
    pub fn sees_bare_calls(self) -> bool {
        matches!(self, Self::Strace | Self::StraceStacks)
    }
}

/// The peers that the environment names.
pub struct Tools {
    darshan: Option<Darshan>,
    dftracer: Option<PathBuf>,
}

impl Tools {
    pub fn find() -> Result<Self> {
        let dftracer = std::env::var_os(DFTRACER_VARIABLE).map(|path| {
            fs::canonicalize(&path).with_context(|| {
                format!("cannot find {path:?}; set {DFTRACER_VARIABLE} to libdftracer_preload.so")
            })
        });
        Ok(Self {
            darshan: Darshan::find()?,
            dftracer: dftracer.transpose()?,
        })
    }

    /// What to do, if the tool is absent.
    pub fn lacks(&self, tool: Tool) -> Option<String> {
        let set = |variable| format!("set {variable}");
        match tool {
            Tool::Untraced | Tool::Wakeline => None,
            Tool::DarshanCounters | Tool::DarshanDxt => {
                self.darshan.is_none().then(|| set(DARSHAN_VARIABLE))
            }
            Tool::DfTracer => self.dftracer.is_none().then(|| set(DFTRACER_VARIABLE)),
            Tool::Strace | Tool::StraceStacks => lacks_programs(&["strace"]),
        }
    }

    /// The words that go before the job's command. A peer records into the folder `recordings`.
    pub fn wrapper(
        &self,
        harness: &Harness,
        tool: Tool,
        job: &Job,
        recordings: &Path,
    ) -> Result<Vec<OsString>> {
        // All start with `env`, so that it is no part of any difference.
        let mut wrapper = vec![OsString::from("env")];
        match tool {
            Tool::Untraced => {}
            Tool::Wakeline => {
                let mut run = harness.reading(&["run", "-o"]);
                wrapper.extend(words(run.arg("--")).map(OsString::from));
            }
            Tool::DarshanCounters | Tool::DarshanDxt => {
                let darshan = self.darshan.as_ref().context("Darshan is absent")?;
                let dxt_events = (tool == Tool::DarshanDxt).then_some(job.dxt_events);
                let settings = recordings.with_extension("conf");
                fs::write(
                    &settings,
                    darshan_settings(job.folder(), job.files, dxt_events),
                )?;
                wrapper.extend([
                    setting("LD_PRELOAD", &darshan.library),
                    setting("DARSHAN_CONFIG_PATH", settings),
                    setting("DARSHAN_LOGPATH", recordings),
                ]);
                if job.launcher.is_empty() {
                    wrapper.push(setting("DARSHAN_ENABLE_NONMPI", "1"));
                }
            }
            Tool::DfTracer => wrapper.extend([
                setting(
                    "LD_PRELOAD",
                    self.dftracer.as_ref().context("DFTracer is absent")?,
                ),
                setting("DFTRACER_ENABLE", "1"),
                setting("DFTRACER_INIT", "PRELOAD"),
                setting("DFTRACER_INC_METADATA", "1"),
                setting("DFTRACER_LOG_FILE", recordings.join("trace")),
                setting("DFTRACER_DATA_DIR", job.folder()),
            ]),
            Tool::Strace | Tool::StraceStacks => {
                // Like the others, it names each call's file and keeps none of the data.
                wrapper.extend(["strace", "-ff", "-y", "-s0", "-o"].map(OsString::from));
                wrapper.push(recordings.join("trace").into());
                wrapper.extend((tool == Tool::StraceStacks).then(|| "-k".into()));
            }
        }
        Ok(wrapper)
    }
}

fn setting(name: &str, value: impl AsRef<OsStr>) -> OsString {
    OsString::from_iter([name.as_ref(), "=".as_ref(), value.as_ref()])
}
