//! Everything that a program recorded of itself, for a view that shows it all.

use wakeline_model::Source;
use wakeline_summary::Filter;

use crate::{CounterTable, ScopeTable, SpanSummary, TaskGraphs, span_table};

/// The spans and the collectors' results of one input.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Instrumented {
    /// The spans by name.
    pub spans: SpanSummary,
    /// The counters by span.
    pub counters: CounterTable,
    /// The scopes and their gauges.
    pub scopes: ScopeTable,
    /// The tasks.
    pub tasks: TaskGraphs,
    /// The names that tasks point at.
    pub names: Vec<String>,
}

impl Instrumented {
    /// Runs each of those analyses.
    pub fn of(source: &dyn Source, filter: &Filter) -> Self {
        Self {
            spans: span_table(source, filter),
            counters: CounterTable::of(source, filter),
            scopes: ScopeTable::of(source, filter),
            tasks: TaskGraphs::of(source, filter),
            names: source.catalog().names.clone(),
        }
    }
}
