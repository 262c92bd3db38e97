//! What a rank's `run` and its node's sealer say to each other.

use std::ffi::OsString;
use std::time::Duration;

use serde::{Deserialize, Serialize};

/// The hidden command that is a node's sealer.
pub const SUBCOMMAND: &str = "seal-node";

/// How a node records. Ranks share a sealer only if they agree on this.
#[derive(Clone, Hash, Serialize, Deserialize)]
pub struct Settings {
    pub job: String,
    /// `None` if the launcher does not say.
    pub size: Option<u32>,
    /// Whether an earlier log is kept even if the job succeeds.
    pub may_be_restart: bool,
    /// Absolute.
    pub log: OsString,
    /// Whether the log that it replaces is kept as `LOG.old`.
    pub keeps_old: bool,
    pub spool: Option<OsString>,
    pub spool_limit: Option<u64>,
    pub keeps_arguments: bool,
    pub stacks: bool,
    pub include: Vec<OsString>,
    pub exclude: Vec<OsString>,
    pub linger: Duration,
}

/// A rank's first message.
#[derive(Serialize, Deserialize)]
pub struct Hello {
    pub settings: Settings,
    pub rank: wakeline_seal::Rank,
    pub ranks_on_node: Option<u32>,
    pub program: OsString,
    pub arguments: Vec<OsString>,
}

/// The answer to it.
#[derive(Default, Serialize, Deserialize)]
pub struct Welcome {
    /// The variable that leads to the spool; `None` if nothing can be recorded.
    pub session: Option<(OsString, OsString)>,
    /// Given to the node's first rank only.
    pub warnings: Vec<String>,
}

/// A rank's later messages.
#[derive(Serialize, Deserialize)]
pub enum News {
    Started {
        pid: u32,
    },
    /// With the status as `wait` gives it.
    Ended {
        status: i32,
    },
}

/// The answer to [`News::Ended`]. The node's last rank gets it once the node's work is done, so
/// that the job does not end before its log is written.
#[derive(Default, Serialize, Deserialize)]
pub struct Farewell {
    pub warnings: Vec<String>,
    /// Left out by `--quiet`.
    pub remarks: Vec<String>,
    /// Whether this node wrote the job's log.
    pub wrote_log: bool,
}
