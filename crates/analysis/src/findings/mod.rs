//! Findings: what to change, and about how much time that would save.

mod finding;

pub use finding::{Amount, Finding, Rule};
