//! Summing the calls that are no events. The recorder gives their kind of file in place of a path.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use wakeline_model::{LeftOut, LeftOutKind, LeftOutSums, Op, StackId};
use wakeline_spool_format::Wait;

/// The kind that a recorded name stands for, if it is that of a kind of file.
#[inline(always)]
pub fn kind_of(name: &[u8]) -> Option<LeftOutKind> {
    let is_named = |kind: &LeftOutKind| kind.name().as_bytes() == name;
    let socket = [Wait::RemoteSocket.name(), Wait::SOCKET_PAIR]
        .contains(&name)
        .then_some(LeftOutKind::Socket);
    LeftOutKind::ALL.iter().copied().find(is_named).or(socket)
}

/// Calls, bytes and nanoseconds, by the numbers of their kind, operation and stack.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct LeftOutCalls(BTreeMap<(u8, u8, Option<u32>), [u64; 3]>);

impl LeftOutCalls {
    pub fn count(
        &mut self,
        kind: LeftOutKind,
        op: Op,
        stack: Option<StackId>,
        bytes: u64,
        ns: u64,
    ) {
        self.add_row((kind as u8, op as u8, stack.map(|id| id.0)), [1, bytes, ns]);
    }

    fn add_row(&mut self, key: (u8, u8, Option<u32>), more: [u64; 3]) {
        for (sum, more) in self.0.entry(key).or_default().iter_mut().zip(more) {
            *sum = sum.saturating_add(more);
        }
    }

    pub fn add(&mut self, other: Self) {
        (other.0.into_iter()).for_each(|(key, sums)| self.add_row(key, sums));
    }

    pub fn rows(&self) -> Vec<LeftOut> {
        let rows = self.0.iter();
        let rows = rows.filter_map(|(&(kind, op, stack), &[calls, bytes, duration_ns])| {
            Some(LeftOut {
                kind: *LeftOutKind::ALL.get(usize::from(kind))?,
                op: *Op::ALL.get(usize::from(op))?,
                stack: stack.map(StackId),
                sums: LeftOutSums {
                    calls,
                    bytes,
                    duration_ns,
                },
            })
        });
        rows.collect()
    }
}
