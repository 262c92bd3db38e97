//! What `doctor` found.

use serde::Serialize;

/// One thing that was looked at.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Check {
    /// One word that programs can match.
    pub topic: &'static str,
    /// How it is.
    pub health: Health,
    /// What was found, in sentences.
    pub found: String,
    /// What to do about it.
    pub remedy: Option<String>,
}

/// From best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Health {
    /// Nothing is in the way.
    Fine,
    /// An optional part is missing or slower.
    Note,
    /// Tracing works, but may be slow or lose records.
    Warning,
    /// Tracing does not work.
    Problem,
}
