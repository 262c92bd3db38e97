//! What the collectors' packets mean.

use wakeline_model::{
    Access, Content, CounterNotice, CounterReading, ElementType, GaugePeak, NameId, Record,
    RecordKind, ScopeVisit, SpanId, Stage, Task, TaskRun, Tensor, TensorPiece, TensorStatistics,
};

use super::Packet;
use crate::error::{Fault, ensure};
use crate::wire::Cursor;

const MAX_DIMENSIONS: usize = 64;
const UNKNOWN_WORD: Fault = Fault::Invalid("a record in it is of an unknown form");
const WRONG_NAMES: &str = "a record in it has the wrong number of names";

/// Appends what `packet` stands for. Its ids and times are the job's; its payload is untrusted.
pub(super) fn decode(packet: &Packet<'_>, records: &mut Vec<Record>) -> Result<(), Fault> {
    let from = &mut Cursor::new(packet.payload);
    let duration_ns = packet.end_ns - packet.start_ns;
    records.push(match (packet.kind, from.number::<u8>()?) {
        (RecordKind::Counters, 0) => Record::Counters(reading(packet, from)?),
        (RecordKind::Counters, 1) => Record::CounterNotice(notice(packet, from)?),
        (RecordKind::Task, 0) => Record::Task(task(packet, from)?),
        (RecordKind::Task, 1) => Record::TaskStart(run(packet, from, None)?),
        (RecordKind::Task, 2) => Record::TaskRun(run(packet, from, Some(duration_ns))?),
        (RecordKind::Tensor, 0) => Record::Tensor(Box::new(tensor(packet, from)?)),
        (RecordKind::TensorData, 0) => Record::TensorPiece(piece(packet, from)?),
        (RecordKind::Scope, 0) => Record::ScopeEntry(visit(packet, &[], None)?),
        (RecordKind::Scope, 1) => {
            let marks = from.list(|from| Ok((from.number()?, from.option(Cursor::number)?)))?;
            Record::Scope(visit(packet, &marks, Some(duration_ns))?)
        }
        _ => return Err(UNKNOWN_WORD),
    });
    Ok(())
}

fn first_name(packet: &Packet<'_>) -> Result<NameId, Fault> {
    packet
        .names
        .first()
        .copied()
        .ok_or(Fault::Invalid(WRONG_NAMES))
}

fn reading(packet: &Packet<'_>, from: &mut Cursor<'_>) -> Result<CounterReading, Fault> {
    let counts = from.list(|from| Ok((from.number::<u8>()?, from.number()?)))?;
    ensure(packet.names.len() == counts.len() + 1, WRONG_NAMES)?;
    let mut reading = CounterReading {
        process: packet.process,
        tid: packet.tid,
        name: packet.names[0],
        start_ns: packet.start_ns,
        duration_ns: packet.end_ns - packet.start_ns,
        ..CounterReading::default()
    };
    for (&event, (basis, count)) in packet.names[1..].iter().zip(counts) {
        match basis {
            0 => reading.counts.push((event, count)),
            1 => {
                reading.counts.push((event, count));
                reading.scaled.push(event);
            }
            2 => reading.unscheduled.push(event),
            _ => return Err(UNKNOWN_WORD),
        }
    }
    Ok(reading)
}

fn notice(packet: &Packet<'_>, from: &mut Cursor<'_>) -> Result<CounterNotice, Fault> {
    Ok(CounterNotice {
        process: packet.process,
        tid: packet.tid,
        time_ns: packet.start_ns,
        event: first_name(packet)?,
        absent: from.flag()?,
        reason: from.text()?.to_owned(),
    })
}

fn task(packet: &Packet<'_>, from: &mut Cursor<'_>) -> Result<Task, Fault> {
    let access = |from: &mut Cursor<'_>| {
        let mode: u8 = from.number()?;
        Ok(Access {
            reads: mode & 1 != 0,
            writes: mode & 2 != 0,
            address: from.number()?,
            length: from.number()?,
            stride: from.number()?,
            count: from.number()?,
        })
    };
    Ok(Task {
        process: packet.process,
        tid: packet.tid,
        name: first_name(packet)?,
        submit_ns: packet.start_ns,
        series: from.number()?,
        number: from.number()?,
        accesses: from.list(access)?,
        after: from.list(Cursor::number)?,
        after_others: match from.is_empty() {
            true => Vec::new(),
            false => from.list(|from| Ok((from.number()?, from.number()?)))?,
        },
    })
}

fn run(
    packet: &Packet<'_>,
    from: &mut Cursor<'_>,
    duration_ns: Option<u64>,
) -> Result<TaskRun, Fault> {
    Ok(TaskRun {
        process: packet.process,
        tid: packet.tid,
        start_ns: packet.start_ns,
        duration_ns,
        series: from.number()?,
        number: from.number()?,
        span: Some(SpanId(from.number()?)).filter(|span| span.0 != 0),
    })
}

fn tensor(packet: &Packet<'_>, from: &mut Cursor<'_>) -> Result<Tensor, Fault> {
    let task = |from: &mut Cursor<'_>| {
        Ok((
            from.number()?,
            Stage::from_name(from.text()?).ok_or(UNKNOWN_WORD)?,
        ))
    };
    let signed = |stored: u64| wakeline_varint::apply(stored, 0).cast_signed();
    let series = from.number()?;
    let tensor = Tensor {
        process: packet.process,
        tid: packet.tid,
        name: first_name(packet)?,
        time_ns: packet.start_ns,
        series,
        number: from.number()?,
        task: from.option(task)?,
        element: ElementType::from_name(from.text()?).ok_or(UNKNOWN_WORD)?,
        shape: from.list(Cursor::number)?,
        strides: from.list(|from| from.number().map(signed))?,
        content: Content::from_name(from.text()?).ok_or(UNKNOWN_WORD)?,
        budget: from.number()?,
        statistics: statistics(from)?,
        task_series: from.trailing_option(Cursor::number)?.unwrap_or(series),
    };
    let dimensions = tensor.shape.len();
    let is_possible = dimensions <= MAX_DIMENSIONS && dimensions == tensor.strides.len();
    ensure(
        is_possible && tensor.bytes().is_some(),
        "a tensor in it has an impossible shape",
    )?;
    Ok(tensor)
}

fn statistics(from: &mut Cursor<'_>) -> Result<TensorStatistics, Fault> {
    let float = |from: &mut Cursor<'_>| from.number().map(f64::from_bits);
    let range = from.option(|from| Ok([float(from)?, float(from)?, float(from)?]))?;
    let [min, max, mean] = range.map_or([None; 3], |range| range.map(Some));
    Ok(TensorStatistics {
        min,
        max,
        mean,
        nans: from.number()?,
        infinities: from.number()?,
        first_nan: from.option(Cursor::number)?,
        checksum: from.number()?,
    })
}

fn piece(packet: &Packet<'_>, from: &mut Cursor<'_>) -> Result<TensorPiece, Fault> {
    Ok(TensorPiece {
        process: packet.process,
        tid: packet.tid,
        time_ns: packet.start_ns,
        series: from.number()?,
        number: from.number()?,
        offset: from.number()?,
        bytes: from.bytes()?.to_vec(),
    })
}

fn visit(
    packet: &Packet<'_>,
    marks: &[(u64, Option<u64>)],
    duration_ns: Option<u64>,
) -> Result<ScopeVisit, Fault> {
    ensure(packet.names.len() > marks.len(), WRONG_NAMES)?;
    let (path, gauges) = packet.names.split_at(packet.names.len() - marks.len());
    let peak = |(&name, &(peak, capacity))| GaugePeak {
        name,
        peak,
        capacity,
    };
    Ok(ScopeVisit {
        process: packet.process,
        tid: packet.tid,
        path: path.to_vec(),
        start_ns: packet.start_ns,
        duration_ns,
        gauges: gauges.iter().zip(marks).map(peak).collect(),
    })
}
