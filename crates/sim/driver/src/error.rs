//! Why a run gives nothing.

use std::fmt::Display;

/// Why there are no results. The message names the cause and the next step.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The options make no sense.
    #[error("{0}")]
    Usage(String),
    /// Bad input, or a failed step.
    #[error("{0}")]
    Failed(String),
}

impl Error {
    pub(crate) fn new(message: impl Display) -> Self {
        Self::Failed(message.to_string())
    }

    pub(crate) fn usage(message: impl Display) -> Self {
        Self::Usage(message.to_string())
    }
}
