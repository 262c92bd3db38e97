//! `inspect --json`.

mod counters;
mod scopes;
mod tasks;
mod tensors;

use serde::Serialize;
use wakeline_instrumentation as analysis;
use wakeline_model::{Catalog, ProcessId};

pub use counters::write_counters_json;
pub use scopes::write_scopes_json;
pub use tasks::write_tasks_json;
pub use tensors::{write_first_nan_json, write_tensor_comparison_json, write_tensors_json};

use super::parts::{Accounting, Gap, list};

#[derive(Serialize)]
struct Completeness<'a> {
    accounting: Vec<Balance<'a>>,
    gaps: Vec<Gap<'a>>,
}

impl<'a> From<&'a analysis::Completeness> for Completeness<'a> {
    fn from(of: &'a analysis::Completeness) -> Self {
        Self {
            accounting: list(&of.balances),
            gaps: list(&of.gaps),
        }
    }
}

#[derive(Serialize)]
struct Balance<'a> {
    #[serde(flatten)]
    counted: Accounting<'a>,
    found: u64,
    balanced: bool,
}

impl<'a> From<&'a analysis::Balance> for Balance<'a> {
    fn from(balance: &'a analysis::Balance) -> Self {
        Self {
            counted: (&balance.accounting).into(),
            found: balance.found,
            balanced: balance.holds(),
        }
    }
}

#[derive(Default, Serialize)]
struct Process {
    pid: Option<u32>,
    rank: Option<u32>,
}

impl Process {
    fn new(catalog: &Catalog, id: ProcessId) -> Self {
        let process = &catalog.processes[id.index()];
        Self {
            pid: Some(process.pid),
            rank: process.rank,
        }
    }
}
