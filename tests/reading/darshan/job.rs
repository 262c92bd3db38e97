//! A job of two ranks, with as much of a trace as a test wants.
//!
//! Each rank writes 2 × 1000 bytes to `/data/shared` through MPI-IO, in calls of 0.5 s, and POSIX
//! carries each out in 0.25 s. Rank 1 reads 4 × 100 bytes of `/data/own`, and rank 0 prints 50.

use std::io::Cursor;

use wakeline_darshan::counters::{mpiio, posix, stdio};
use wakeline_darshan::{
    ALL_RANKS, CounterRecord, DxtHead, Job, Module, Mount, Segment, Timestamp, Writer,
};

pub const SHARED: u64 = 1;
const OWN: u64 = 2;
const PRINTED: u64 = 3;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Traced {
    All,
    Nothing,
    /// The first half of every trace.
    Half,
    /// No segment of this module.
    AllBut(Module),
}

pub type Log = Writer<Cursor<Vec<u8>>>;

pub fn begin(shared_name: &[u8]) -> Log {
    let at = |seconds| Timestamp {
        seconds,
        nanoseconds: 0,
    };
    let job = Job {
        start: at(1_700_000_000),
        end: at(1_700_000_010),
        nprocs: 2,
        metadata: vec![("lib_ver".into(), "3.5.0".into())],
        command: "./solver --steps 2".into(),
        mounts: vec![Mount {
            path: "/data".into(),
            file_system: "xfs".into(),
        }],
        ..Job::default()
    };
    let names = [
        (SHARED, shared_name),
        (OWN, b"/data/own"),
        (PRINTED, b"<STDOUT>"),
    ];
    Writer::new(Cursor::new(Vec::new()), &job, names).unwrap()
}

macro_rules! record {
    ($module:ident in $names:ident, $id:expr, $rank:expr;
     $($integer:ident = $count:expr),*; $($float:ident = $time:expr),*) => {{
        let mut record = CounterRecord::new(Module::$module, $id, $rank);
        $(record.integers[$names::$integer] = $count;)*
        $(record.floats[$names::$float] = $time;)*
        record
    }};
}

pub fn records() -> Vec<CounterRecord> {
    vec![
        record!(Posix in posix, SHARED, ALL_RANKS; OPENS = 2, WRITES = 4, BYTES_WRITTEN = 4000;
            F_WRITE_TIME = 1.0, F_WRITE_START_TIMESTAMP = 1.125, F_WRITE_END_TIMESTAMP = 2.375),
        record!(Posix in posix, OWN, 1; OPENS = 2, DUPS = 1, READS = 4, BYTES_READ = 400;
            F_READ_TIME = 0.5, F_META_TIME = 0.25,
            F_OPEN_START_TIMESTAMP = 4.5, F_READ_END_TIMESTAMP = 8.125),
        record!(MpiIo in mpiio, SHARED, ALL_RANKS;
            COLL_OPENS = 2, COLL_WRITES = 3, NB_WRITES = 1, BYTES_WRITTEN = 4000;
            F_WRITE_TIME = 2.0, F_WRITE_START_TIMESTAMP = 1.0, F_WRITE_END_TIMESTAMP = 2.5),
        record!(Stdio in stdio, PRINTED, 0; OPENS = 1, WRITES = 5, BYTES_WRITTEN = 50;
            F_WRITE_TIME = 0.125, F_WRITE_START_TIMESTAMP = 9.0, F_WRITE_END_TIMESTAMP = 9.5),
    ]
}

pub fn log(traced: Traced) -> Vec<u8> {
    finish(begin(b"/data/shared"), &records(), traced)
}

pub fn finish(mut log: Log, records: &[CounterRecord], traced: Traced) -> Vec<u8> {
    records.iter().for_each(|it| log.counters(it).unwrap());
    let traces = [
        (Module::DxtPosix, SHARED, 0, 1.125, 0.25),
        (Module::DxtPosix, SHARED, 1, 1.125, 0.25),
        (Module::DxtPosix, OWN, 1, 5.0, 0.125),
        (Module::DxtMpiIo, SHARED, 0, 1.0, 0.5),
        (Module::DxtMpiIo, SHARED, 1, 1.0, 0.5),
    ];
    for (module, id, rank, first_start, seconds) in traces {
        let (mut count, length) = if id == OWN { (4, 100) } else { (2, 1000) };
        match traced {
            Traced::Nothing => continue,
            Traced::AllBut(lost) if lost == module => continue,
            Traced::Half => {
                log.mark_partial(module);
                count /= 2;
            }
            _ => {}
        }
        let (writes, reads) = if id == OWN { (0, count) } else { (count, 0) };
        let host = format!("node{rank}").into();
        log.dxt_head(
            module,
            &DxtHead {
                id,
                rank,
                host,
                writes,
                reads,
            },
        )
        .unwrap();
        for n in 0..count as i64 {
            let (offset, start) = ((2 * n + rank) * length, first_start + n as f64);
            let (end, thread) = (start + seconds, None);
            log.segment(&Segment {
                offset,
                length,
                start,
                end,
                thread,
            })
            .unwrap();
        }
    }
    log.finish(None).unwrap().into_inner()
}
