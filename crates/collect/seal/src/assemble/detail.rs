//! A call's detail, from the spool's form to the record model's.

use wakeline_model::{Detail, StreamUse};
use wakeline_spool_format as spool;

#[inline]
pub fn detail_of(detail: spool::Detail) -> Detail {
    match detail {
        spool::Detail::Stream(used) => Detail::Stream(StreamUse {
            reads: used.reads,
            writes: used.writes,
            flushes: used.flushes,
            seeks: used.seeks,
            filenos: used.filenos,
            bytes_read: used.bytes_read,
            bytes_written: used.bytes_written,
            read_end: used.read_end,
        }),
        spool::Detail::Create(mode) => Detail::Create { mode },
        spool::Detail::MpiOpen {
            ranks,
            mode,
            has_hints,
        } => Detail::MpiOpen {
            ranks,
            mode,
            has_hints,
        },
        spool::Detail::MpiView(has_hints) => Detail::MpiView { has_hints },
    }
}
