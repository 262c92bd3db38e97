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
use crate::object;

fn completeness(of: &analysis::Completeness) -> impl Serialize {
    let balances = of.balances.iter().map(|balance| {
        object!(Balance {
            #[serde(flatten)]
            counted: Accounting::from(&balance.accounting),
            found: balance.found,
            balanced: balance.holds(),
        })
    });
    object!(Completeness {
        missing_ranks: &of.missing_ranks,
        missing: super::spans::absences(&of.absences),
        accounting: Vec::from_iter(balances),
        gaps: list::<_, Gap>(&of.gaps),
    })
}

fn process(catalog: &Catalog, id: Option<ProcessId>) -> impl Serialize {
    let process = id.map(|id| &catalog.processes[id.index()]);
    object!(Process {
        pid: process.map(|it| it.pid),
        rank: process.and_then(|it| it.rank),
    })
}
