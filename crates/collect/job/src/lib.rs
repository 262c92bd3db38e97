//! Records a job from start to finish, on one node or many, and recovers one that did not finish.
//!
//! A [`Recording`] joins a launched command to a sealer. Under a parallel launcher each process is a
//! [`Rank`] instead, and a node's ranks share one sealer. This crate prints nothing: the caller
//! supplies a [`Warn`] and a [`Progress`].

mod inputs;
mod no_log;
mod parallel;
mod parts;
mod recording;
mod recovery;
mod resolve;
mod settings;

use std::fmt::Display;

pub use inputs::{Member, file_named, is_same_file, members, open_unfinished};
pub use no_log::{abandoned, set_aside};
pub use parallel::{
    Job, LAUNCHERS, NODE_SEALER_COMMAND, NodeOutcome, Rank, per_rank_form, seal_node,
    under_batch_system,
};
pub use recording::{Finished, NoRecording, Recording};
pub use recovery::{UnfinishedJob, leftover_spools};
pub use resolve::{Resolved, resolve};
pub use settings::Settings;

/// Takes a warning for the user.
pub type Warn<'a> = &'a dyn Fn(String);

/// Takes the name of each step as it begins.
pub type Progress<'a> = &'a (dyn Fn(&str) + Sync);

/// A failure. Its message names the cause and the next step.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Error(String);

impl Error {
    fn new(message: impl Display) -> Self {
        Self(message.to_string())
    }
}
