//! A Darshan log, with the counters that Darshan would have kept had it seen every call.
//!
//! One pass feeds the events, in the order of their completion, to each rank's state for each file.
//! Memory follows the number of those and of sites; DXT's segments overflow into a scratch file.

mod calls;
mod common;
mod completion;
mod hdf5;
mod heatmap;
mod job;
mod lustre;
mod mounts;
mod mpiio;
mod names;
mod objects;
mod output;
mod pnetcdf;
mod posix;
mod ranks;
mod reduce;
mod segments;
mod stacks;
mod state;
mod stdio;
mod tallies;
mod top_four;

use std::io::{self, Seek, Write};

use crate::{Exported, Request, signed};
use completion::by_completion;
use ranks::Ranks;
use state::State;

/// Writes a log of version 3.41 to `out`.
///
/// # Errors
///
/// The output or the scratch file cannot be written, or the stacks pass the trailer's limit.
pub fn export(request: &Request<'_>, out: impl Write + Seek) -> io::Result<Exported> {
    let ranks = Ranks::new(request.source.catalog(), request.filter);
    let mut state = State::new(request, &ranks);
    let mut exported = Exported::default();
    let mut without_rank = 0_u64;

    let mut events = request.events();
    let kinds = calls::kinds(request.source.catalog());
    by_completion(&mut events, &kinds, |event| {
        match ranks.of(event.process) {
            Some(rank) => {
                exported.records += 1;
                state.add(rank, kinds[event.call.index()], event)?;
            }
            None => without_rank += 1,
        }
        Ok(())
    })?;
    exported.gaps = events.gaps();
    if without_rank > 0 {
        exported.notices.push(format!(
            "{without_rank} calls of processes that are no rank, such as the launcher, are left \
             out; export those alone with --pid"
        ));
    }
    let is_recount = !request.source.counters().is_empty();
    if is_recount {
        exported.notices.push(
            "the input keeps counters, and only its traced reads and writes are exported; keep \
             the input for the rest"
                .into(),
        );
    }

    let mut accounts = request.source.catalog().accounting.iter();
    let is_partial = is_recount
        || accounts.any(|account| account.kind == "io" && account.total_dropped() > 0)
        || exported.gaps.iter().any(|row| row.gap.reason == "damaged");
    let uid = request
        .uid
        .unwrap_or_else(|| rustix::process::geteuid().as_raw());
    output::write(state, uid, is_partial, &exported.gaps, out)?;
    Ok(exported)
}

fn seconds(ns: u64) -> f64 {
    ns as f64 / 1e9
}
