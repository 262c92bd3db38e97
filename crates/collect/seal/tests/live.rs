//! The sealer against a writer of the test's own, which can stop between any two records.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::ptr::NonNull;
use std::sync::atomic::Ordering::Relaxed;

use memmap2::{MmapOptions, MmapRaw};
use wakeline_model::{Event, Record, Source};
use wakeline_seal::{Options, Sealer, recover};
use wakeline_spool_format::{Call, Context, Control, Encoder, NameRef, Op, ProcessKey, RecordKind};
use wakeline_spool_format::{SIZE_CLASSES, SegmentHeader, SimpleTransfer, Slot, SlotState};
use wakeline_wake::Reader;

struct Run {
    folder: tempfile::TempDir,
    sealer: Sealer,
    map: MmapRaw,
    control: Control,
}

struct Writer<'a> {
    run: &'a Run,
    slot: Slot,
    header: &'a SegmentHeader,
    encoder: Encoder,
}

impl Run {
    /// With no partial log named, it is an ordinary file.
    fn start(spool_limit: u64, partial_log: Option<&str>) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let spool = folder.path().join("spool");
        fs::create_dir_all(spool.join("overflow")).unwrap();
        File::create(folder.path().join("log")).unwrap();
        let partial_log = partial_log.map_or_else(|| folder.path().join("log"), PathBuf::from);
        let sealer = Sealer::start(Options {
            spool: spool.clone(),
            spool_limit,
            partial_log: wakeline_seal::PartialLog::open(&partial_log).unwrap(),
            job: None,
            flushes: false,
            command: Vec::new(),
            keeps_arguments: false,
            stacks: false,
            samples: false,
            has_sandbox: false,
            forbids_loading: false,
            owner_rules: Vec::new(),
            include: Vec::new(),
            exclude: Vec::new(),
        });
        let file = (File::options().read(true).write(true)).open(spool.join("records"));
        let map = MmapOptions::new().map_raw(&file.unwrap()).unwrap();
        // SAFETY: the sealer has just made the file, and the mapping is kept beside the control.
        let control = unsafe { Control::at(NonNull::new(map.as_mut_ptr().cast()).unwrap()) };
        Self {
            folder,
            sealer: sealer.unwrap(),
            map,
            control,
        }
    }

    /// Opens a segment of this process as soon as there is a slot.
    fn writer(&self) -> Writer<'_> {
        let slot = loop {
            match self.control.claim(SIZE_CLASSES.len() - 1, 0) {
                Some(slot) => break slot,
                None => _ = self.control.header().requests.want_slot(),
            }
            std::thread::sleep(std::time::Duration::from_millis(1));
        };
        let extent = self.control.geometry().extent(slot);
        let room = (extent.end - extent.start) as usize - SegmentHeader::BYTES;
        // SAFETY: the slot is claimed and mapped, and any bytes are a valid header.
        let (header, mut encoder) = unsafe {
            let start = self.map.as_mut_ptr().add(extent.start as usize);
            let header = &*start.cast::<SegmentHeader>();
            (header, Encoder::new(start.add(SegmentHeader::BYTES), room))
        };
        let process = ProcessKey {
            pid: std::process::id(),
            ..ProcessKey::default()
        };
        let number = self.control.header().last_segment.fetch_add(1, Relaxed) + 1;
        header.start(number, process, 0);
        self.control.set_state(slot, SlotState::Open);
        encoder.context(&Context { process, tid: 1 }).unwrap();
        encoder.file(b"/data").unwrap();
        Writer {
            run: self,
            slot,
            header,
            encoder,
        }
    }

    /// Writes a byte at each of the first `count` offsets, in closed segments.
    fn flood(&self, count: u64) {
        let mut writer = self.writer();
        for offset in 0..count {
            while !writer.begin(offset) {
                writer.close();
                writer = self.writer();
            }
            writer.end();
        }
        writer.close();
    }

    fn recovered(&self) -> Reader {
        let mut log = tempfile::tempfile().unwrap();
        recover(&self.folder.path().join("spool"), &mut log, &|_| ()).unwrap();
        Reader::open(log).unwrap()
    }

    fn finished(self) -> Reader {
        self.sealer.finish_from_within().unwrap();
        open(&self.folder.path().join("log"))
    }
}

impl Writer<'_> {
    fn publish(&self, kind: RecordKind) {
        (self.header).publish_counted(self.encoder.written(), kind, 1);
    }

    fn begin(&mut self, offset: u64) -> bool {
        let transfer = SimpleTransfer {
            call: Call::pwrite,
            op: Op::Write,
            offset,
            requested: 1,
        };
        let fits = self.encoder.begin_transfer(transfer, 0, None, 0);
        (self.header).publish_counted(self.encoder.written(), RecordKind::Io, fits.into());
        fits
    }

    fn end(&mut self) {
        self.encoder.end_in_full(0).unwrap();
        self.header.publish(self.encoder.written());
    }

    fn close(self) {
        self.run.control.set_state(self.slot, SlotState::Closed);
    }
}

fn open(path: &Path) -> Reader {
    Reader::open(File::open(path).unwrap()).unwrap()
}

fn events(log: &Reader) -> Vec<Event> {
    let mut all = Vec::new();
    for block in 0..log.blocks().len() {
        let mut events = Vec::new();
        log.read_block(block, &mut events).unwrap();
        all.extend(events);
    }
    all.sort_by_key(|event| event.offset);
    all
}

#[track_caller]
fn assert_has_each_write_once(log: &Reader, count: u64) {
    let offsets = events(log).into_iter().map(|event| event.offset.unwrap());
    assert!(offsets.eq(0..count));
    let calls = &log.catalog().accounting[0];
    assert_eq!((calls.counted, calls.recorded), (Some(count), count));
}

#[test]
fn a_backlog_for_several_threads_is_sealed_once() {
    let run = Run::start(64 << 20, None);
    run.flood(1_000_000);
    assert_has_each_write_once(&run.recovered(), 1_000_000);
    assert_has_each_write_once(&run.finished(), 1_000_000);
}

#[test]
fn while_the_log_takes_nothing_the_overflow_does() {
    let run = Run::start(4 << 20, Some("/dev/full"));
    run.flood(500_000);
    assert!(run.control.header().requests.releases.get() > 0);
    assert_has_each_write_once(&run.recovered(), 500_000);
    assert!(run.sealer.finish_from_within().is_err());
}

#[test]
fn an_open_segment_can_be_flushed_between_any_two_records() {
    let run = Run::start(1 << 20, None);
    let mut writer = run.writer();
    let flush = |finished: u64| {
        run.sealer.flush();
        let partial = open(&run.folder.path().join("log"));
        assert_eq!(events(&partial).len() as u64, finished);
    };
    for (round, name) in (0..).zip([NameRef::New(b"step"), NameRef::Known(0)]) {
        writer.encoder.enter(name, 0).unwrap();
        writer.publish(RecordKind::Span);
        flush(round);
        writer.begin(round);
        flush(round);
        assert_has_each_write_once(&run.recovered(), round + 1);
        writer.end();
        flush(round + 1);
        writer.encoder.leave(0, 0).unwrap();
        writer.publish(RecordKind::SpanDetail);
        flush(round + 1);
    }
    let log = run.finished();
    assert_has_each_write_once(&log, 2);
    let is_whole = |event: &Event| event.duration_ns.is_some() && event.span.is_some();
    assert!(events(&log).iter().all(is_whole));
    let mut spans = Vec::new();
    for block in 0..log.record_blocks().len() {
        let mut records = Vec::new();
        log.read_records(block, &mut records).unwrap();
        spans.extend(records);
    }
    spans.retain(|record| !matches!(record, Record::Time(_)));
    let is_ended = |record: &Record| matches!(record, Record::Span(it) if it.duration_ns.is_some());
    assert!(spans.len() == 2 && spans.iter().all(is_ended), "{spans:?}");
    assert_eq!(log.catalog().gaps, []);
}
