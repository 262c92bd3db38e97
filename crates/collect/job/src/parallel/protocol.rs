//! What a rank's `run` and its node's sealer say to each other.

use std::ffi::OsString;

use serde::{Deserialize, Serialize};

use crate::Settings;

/// The hidden command that is a node's sealer.
pub const NODE_SEALER_COMMAND: &str = "seal-node";

/// How a node records. Ranks share a sealer only if they agree on this.
#[derive(Clone, Hash, Serialize, Deserialize)]
pub struct NodeSettings {
    pub job: String,
    /// `None` if the launcher does not say.
    pub size: Option<u32>,
    /// Whether an earlier log is kept even if the job succeeds.
    pub may_be_restart: bool,
    /// Its paths are absolute.
    pub recording: Settings,
}

/// A rank's first message.
#[derive(Serialize, Deserialize)]
pub struct Hello {
    pub settings: NodeSettings,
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
pub enum RankEvent {
    Started {
        pid: u32,
    },
    /// With the status as `wait` gives it.
    Ended {
        status: i32,
    },
}

/// The answer to a rank's last message. The node's last rank gets it once the node's work is done, so
/// that the job does not end before its log is written.
#[derive(Default, Serialize, Deserialize)]
pub struct NodeOutcome {
    /// What went wrong on the node.
    pub warnings: Vec<String>,
    /// Left out by `--quiet`.
    pub remarks: Vec<String>,
    /// Whether this node wrote the job's log.
    pub wrote_log: bool,
}
