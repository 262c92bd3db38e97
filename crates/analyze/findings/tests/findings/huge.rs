//! A log so large that only a sample of its quick transfers is judged.

use wakeline_findings::summarize;
use wakeline_model::{Block, Catalog, Event, Gap, ProcessId, Source};
use wakeline_summary::{Filter, Finding};

use crate::run::{MS, Run, Thread};

const EVENTS: u64 = 4096;
const BLOCKS: u64 = 160;
const CALL_NS: u64 = 1000;

/// Two processes side by side, whose events are made on demand. Each syncs in one block only.
struct Huge {
    catalog: Catalog,
    blocks: Vec<Block>,
}

impl Source for Huge {
    fn catalog(&self) -> &Catalog {
        &self.catalog
    }

    fn blocks(&self) -> &[Block] {
        &self.blocks
    }

    fn read_block(&self, index: usize, events: &mut Vec<Event>) -> Result<(), Gap> {
        let Block {
            process,
            first_start_ns,
            ..
        } = self.blocks[index];
        let mut thread = Thread {
            now_ns: first_start_ns,
            line: 1,
            file: process.0,
            events: Vec::new(),
        };
        for number in (0..EVENTS).filter(|_| process.0 < 2) {
            thread.transfer("pwrite", first_start_ns / CALL_NS + number, 1, CALL_NS);
        }
        if index as u64 % BLOCKS == 77 {
            thread.line = 2;
            (0..20).for_each(|_| _ = thread.call("fsync", 2 * MS));
        }
        *events = thread.events;
        events.iter_mut().for_each(|event| event.process = process);
        Ok(())
    }
}

#[test]
fn a_sample_stands_for_the_transfers_and_other_calls_are_all_seen() {
    let block = |index: u64| Block {
        process: ProcessId((index / BLOCKS) as u32),
        events: EVENTS,
        first_start_ns: index % BLOCKS * EVENTS * CALL_NS,
        last_start_ns: (index % BLOCKS + 1) * EVENTS * CALL_NS,
    };
    let mut blocks: Vec<_> = (0..2 * BLOCKS).map(block).collect();
    // The index alone makes the log huge, which keeps the test short.
    blocks.push(Block {
        events: 8_000_000,
        ..block(2 * BLOCKS)
    });
    let catalog = Run::new(3).catalog;
    let findings = summarize(&Huge { catalog, blocks }, &Filter::default(), &|_| {}).findings;
    let [small, syncs] = &findings[..] else {
        panic!("{findings:#?}");
    };
    assert_eq!((small.rule, syncs.calls), ("small_transfers", 40));
    let says_so = |it: &Finding| it.reason.contains("from a sample");
    assert!(says_so(small) && !says_so(syncs));
    let calls = small.calls as f64 / (2 * BLOCKS * EVENTS) as f64;
    assert!((0.94..1.06).contains(&calls) && calls != 1.0, "{calls}");
    let saving = small.saving_ns as f64 / (BLOCKS * EVENTS * CALL_NS) as f64;
    assert!((0.8..1.2).contains(&saving), "{saving}");
}
