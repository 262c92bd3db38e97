//! An input that holds only the collectors' records.

use wakeline_model::{
    Accounting, Block, Catalog, Event, Gap, NameId, Process, ProcessId, Record, RecordBlock,
    RecordKind, Source,
};

pub struct Records {
    pub catalog: Catalog,
    pub damaged: Option<usize>,
    blocks: Vec<RecordBlock>,
    records: Vec<Vec<Record>>,
}

impl Records {
    /// Two processes, with the pids 100 and 101.
    pub fn new() -> Self {
        let process = |pid| Process {
            pid,
            ..Process::default()
        };
        Self {
            catalog: Catalog {
                processes: vec![process(100), process(101)],
                ..Catalog::default()
            },
            damaged: None,
            blocks: Vec::new(),
            records: Vec::new(),
        }
    }

    pub fn name(&mut self, text: &str) -> NameId {
        let names = &mut self.catalog.names;
        let known = names.iter().position(|name| name == text);
        NameId(known.unwrap_or_else(|| {
            names.push(text.to_owned());
            names.len() - 1
        }) as u32)
    }

    /// Adds a block of one process's records, and counts them as recorded.
    pub fn add(&mut self, kind: RecordKind, process: u32, records: Vec<Record>) {
        let account = match kind {
            RecordKind::Counters => "counters",
            RecordKind::Task => "task",
            RecordKind::Tensor => "tensor",
            RecordKind::TensorData => "tensor_data",
            _ => "scope",
        };
        let accounts = &mut self.catalog.accounting;
        if !accounts.iter().any(|it| it.kind == account) {
            accounts.push(Accounting {
                kind: account.to_owned(),
                ..Accounting::default()
            });
        }
        let account = accounts.iter_mut().find(|it| it.kind == account).unwrap();
        account.recorded += records.len() as u64;
        self.blocks.push(RecordBlock {
            kind,
            process: ProcessId(process),
            records: records.len() as u64,
            first_start_ns: 0,
            last_start_ns: u64::MAX,
        });
        self.records.push(records);
    }
}

impl Source for Records {
    fn catalog(&self) -> &Catalog {
        &self.catalog
    }

    fn blocks(&self) -> &[Block] {
        &[]
    }

    fn read_block(&self, _: usize, _: &mut Vec<Event>) -> Result<(), Gap> {
        unreachable!("there are no blocks of events")
    }

    fn record_blocks(&self) -> &[RecordBlock] {
        &self.blocks
    }

    fn read_records(&self, index: usize, records: &mut Vec<Record>) -> Result<(), Gap> {
        records.clear();
        if self.damaged == Some(index) {
            return Err(Gap::new("damaged", "A block is damaged."));
        }
        records.extend_from_slice(&self.records[index]);
        Ok(())
    }
}
