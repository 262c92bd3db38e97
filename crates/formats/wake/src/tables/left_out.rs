//! The sums of the calls that are no events, which end a `status` section.

use wakeline_model::{LeftOut, LeftOutKind, LeftOutSums, Op, StackId};

use crate::error::Fault;
use crate::wire::{Cursor, Put};

pub(crate) fn encode(out: &mut Vec<u8>, rows: &[LeftOut]) {
    out.list(rows, |out, row| {
        out.bytes(row.kind.name());
        out.bytes(row.op.name());
        out.option(row.stack, |out, stack| out.number(stack.0));
        out.number(row.sums.calls);
        out.number(row.sums.bytes);
        out.number(row.sums.duration_ns);
    });
}

/// `None` for a log that has no such sums. A stack beyond the first `stacks` is read as none.
pub(crate) fn decode(from: &mut Cursor<'_>, stacks: usize) -> Result<Option<Vec<LeftOut>>, Fault> {
    if from.is_empty() {
        return Ok(None);
    }
    let rows = from.list(|from| {
        Ok(LeftOut {
            kind: LeftOutKind::from_name(from.text()?).unwrap_or(LeftOutKind::Other),
            op: Op::from_name(from.text()?).unwrap_or(Op::Other),
            stack: (from.option(Cursor::number)?.map(StackId)).filter(|id| id.index() < stacks),
            sums: LeftOutSums {
                calls: from.number()?,
                bytes: from.number()?,
                duration_ns: from.number()?,
            },
        })
    });
    rows.map(Some)
}
