//! The sections that describe the run as a whole, of which the last one counts.

use wakeline_model::{Accounting, ClockAlignment, Gap, LeftOut, OwnerRule, Run};

use crate::error::{Fault, ensure};
use crate::wire::{Cursor, Put};

pub(crate) fn encode_run(run: &Run) -> Vec<u8> {
    let mut out = Vec::new();
    out.number(run.start_unix_ns);
    out.option(run.duration_ns, |out, duration_ns| {
        out.number(duration_ns.min(u64::MAX - run.start_unix_ns));
    });
    encode_command(&mut out, &run.command);
    out.bytes(&run.host);
    out.number(run.stacks);
    out.bytes(&run.recorder);
    out.option(run.ranks, Put::number);
    out.option(run.clock, |out, clock| {
        out.number(clock.measured);
        out.number(clock.offset_ns.cast_unsigned());
        out.option(clock.uncertainty_ns, Put::number);
    });
    let has_rules = !run.owner_rules.is_empty();
    if run.waited_ns.is_some() || run.job_id.is_some() || has_rules {
        out.option(run.waited_ns, Put::number);
    }
    if run.job_id.is_some() || has_rules {
        out.option(run.job_id.as_ref(), |out, id| out.bytes(id));
    }
    if has_rules {
        out.list(&run.owner_rules, |out, rule| {
            out.number(rule.is_mine);
            out.bytes(&rule.pattern);
            out.list(&rule.globs, |out, glob| out.bytes(glob));
        });
    }
    out
}

pub(crate) fn decode_run(from: &mut Cursor<'_>) -> Result<Run, Fault> {
    let start_unix_ns = from.number()?;
    Ok(Run {
        start_unix_ns,
        duration_ns: decode_duration(from, start_unix_ns)?,
        command: decode_command(from)?,
        host: from.text()?.to_owned(),
        stacks: from.flag()?,
        recorder: from.text()?.to_owned(),
        ranks: from.trailing_option(Cursor::number)?,
        clock: from.trailing_option(|from| {
            Ok(ClockAlignment {
                measured: from.flag()?,
                offset_ns: from.number::<u64>()?.cast_signed(),
                uncertainty_ns: from.option(Cursor::number)?,
            })
        })?,
        waited_ns: from.trailing_option(Cursor::number)?,
        job_id: from.trailing_option(|from| Ok(from.text()?.to_owned()))?,
        owner_rules: match from.is_empty() {
            true => Vec::new(),
            false => from.list(decode_rule)?,
        },
    })
}

fn decode_rule(from: &mut Cursor<'_>) -> Result<OwnerRule, Fault> {
    Ok(OwnerRule {
        is_mine: from.flag()?,
        pattern: from.bytes()?.to_vec(),
        globs: from.list(|from| from.bytes().map(Vec::from))?,
    })
}

pub(crate) fn encode_status(
    accounting: &[Accounting],
    gaps: &[Gap],
    left_out: Option<&[LeftOut]>,
) -> Vec<u8> {
    let mut out = Vec::new();
    out.list(accounting, |out, account| {
        out.bytes(&account.kind);
        out.number(account.recorded);
        out.count(account.dropped.len());
        for (cause, count) in &account.dropped {
            out.bytes(cause);
            out.number(*count);
        }
    });
    out.list(gaps, |out, gap| {
        out.bytes(&gap.reason);
        out.bytes(&gap.detail);
    });
    if left_out.is_some() || accounting.iter().any(|account| account.counted.is_some()) {
        (accounting.iter()).for_each(|account| out.option(account.counted, Put::number));
    }
    if let Some(rows) = left_out {
        super::left_out::encode(&mut out, rows);
    }
    out
}

pub(crate) fn decode_status(from: &mut Cursor<'_>) -> Result<(Vec<Accounting>, Vec<Gap>), Fault> {
    let mut accounting = from.list(|from| {
        Ok(Accounting {
            kind: from.text()?.to_owned(),
            counted: None,
            recorded: from.number()?,
            dropped: from
                .list(|from| Ok((from.text()?.to_owned(), from.number()?)))?
                .into_iter()
                .collect(),
        })
    })?;
    let gaps = from.list(|from| Ok(Gap::new(from.text()?, from.text()?)))?;
    for account in &mut accounting {
        account.counted = from.trailing_option(Cursor::number)?;
    }
    Ok((accounting, gaps))
}

pub(super) fn encode_command(out: &mut Vec<u8>, command: &[Vec<u8>]) {
    out.list(command, |out, argument| out.bytes(argument));
}

pub(super) fn decode_command(from: &mut Cursor<'_>) -> Result<Vec<Vec<u8>>, Fault> {
    from.list(|from| from.bytes().map(Vec::from))
}

/// An optional duration that can be added to `start_ns`.
pub(super) fn decode_duration(from: &mut Cursor<'_>, start_ns: u64) -> Result<Option<u64>, Fault> {
    let duration_ns = from.option(Cursor::number)?;
    let end_ns = start_ns.checked_add(duration_ns.unwrap_or(0));
    ensure(end_ns.is_some(), "a time in it overflows")?;
    Ok(duration_ns)
}
