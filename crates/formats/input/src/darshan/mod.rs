//! A Darshan log as records: its counters, its heat maps, and its DXT segments as events.

mod counters;
mod gaps;
mod libraries;
mod packing;
mod stacks;
mod store;
mod tables;
mod traces;
mod values;

use wakeline_darshan::{Damage, Dxt, Header, Heatmap, Log, Module, Record};
use wakeline_model::{
    Activity, Block, CallTally, Catalog, Event, FileCounters, Gap, Layer, LibraryCounters, Source,
    View,
};

use crate::SectionTotal;
use crate::error::ErrorKind;
use crate::format::Opened;
use stacks::Stacks;
pub use stacks::darshan_trailer;
use tables::{Tables, nanoseconds};
use traces::Traces;

const TRACED_LAYERS: [(Module, Layer); 2] = [
    (Module::DxtPosix, Layer::Posix),
    (Module::DxtMpiIo, Layer::MpiIo),
];

/// What a log's header says is missing, and `damage` that was met in reading it.
pub fn darshan_gaps(log: &Log, damage: &[Damage]) -> Vec<Gap> {
    let mut gaps = gaps::of_header(log);
    gaps.extend(damage.iter().map(gaps::damaged));
    gaps
}

pub(crate) struct Darshan {
    header: Header,
    catalog: Catalog,
    counters: Vec<FileCounters>,
    libraries: Vec<LibraryCounters>,
    activity: Vec<Activity>,
    traces: Traces,
    stacks: Stacks,
    has_damaged_trace: bool,
}

impl Darshan {
    /// Decodes every region, so that all damage is in the catalog's gaps.
    pub fn open(log: &Log) -> Result<Self, ErrorKind> {
        // Damage is rare, and finding it before using a segment means decoding twice.
        let hopeful = Self::read(log, Log::dxt_unchecked)?;
        if !hopeful.has_damaged_trace {
            return Ok(hopeful);
        }
        drop(hopeful);
        Self::read(log, Log::dxt)
    }

    fn read(log: &Log, dxt: fn(&Log, Module) -> Dxt<'_>) -> Result<Self, ErrorKind> {
        let mut tables = Tables::new(log);
        let mut gaps = gaps::of_header(log);
        gaps.extend(log.names_damage().map(gaps::damaged));
        let (mut counters, mut libraries, mut activity) = (Vec::new(), Vec::new(), Vec::new());
        for module in log.header().slots.iter().filter_map(|slot| slot.module) {
            let mut records = log.records(module);
            for record in &mut records {
                match record {
                    Ok(Record::Counters(it)) => {
                        counters.extend(counters::of(&it, &mut tables));
                        libraries.extend(libraries::of(&it, &mut tables));
                    }
                    Ok(Record::Striping(it)) if !it.components.is_empty() => {
                        let path = tables.newly_striped(it.id);
                        let striping = path.map(|path| libraries::striping(&it, path));
                        tables.catalog().stripes.extend(striping);
                    }
                    Ok(Record::Heatmap(it)) => activity.extend(activity_of(log, &it, &mut tables)),
                    Ok(Record::MpiRank(it)) => tables.set_host(it.rank, &it.host),
                    Ok(_) => {}
                    Err(damage) => gaps.push(gaps::damaged(&damage)),
                }
            }
            gaps.extend(gaps::passed_over(records.passed_over()));
            gaps.extend(gaps::other_layer(module));
        }
        let (mut traces, mut has_damaged_trace) = (Traces::default(), false);
        for (module, layer) in TRACED_LAYERS {
            let damage = traces.add(dxt(log, module), layer, &mut tables)?;
            has_damaged_trace |= damage.is_some();
            gaps.extend(damage.as_ref().map(gaps::damaged));
        }
        counters::add_traced(&mut counters, traces.pieces());
        counters::mark_layers(&mut counters);
        traces.link_layers(&counters);
        gaps.extend(gaps::untraced(log, &counters));
        let trailer = darshan_trailer(log).unwrap_or_else(|gap| {
            gaps.push(gap);
            None
        });
        let inherited = trailer.iter().flat_map(|trailer| &trailer.gaps);
        gaps.extend(inherited.map(|(reason, detail)| stacks::inherited_gap(reason, detail)));
        let stacks = trailer.map(|it| Stacks::new(it, traces.pieces(), &mut tables));
        Ok(Self {
            stacks: stacks.unwrap_or_default(),
            header: log.header().clone(),
            catalog: tables.into_catalog(gaps),
            counters,
            libraries,
            activity,
            traces,
            has_damaged_trace,
        })
    }
}

fn activity_of(log: &Log, heatmap: &Heatmap, tables: &mut Tables<'_>) -> Option<Activity> {
    let layer = match log.names().get(heatmap.id)? {
        b"heatmap:POSIX" => Layer::Posix,
        b"heatmap:MPIIO" => Layer::MpiIo,
        b"heatmap:STDIO" => Layer::Stdio,
        _ => return None,
    };
    let bytes = |bins: &[i64]| bins.iter().map(|&it| it.max(0).cast_unsigned()).collect();
    Some(Activity {
        interval_ns: Some(nanoseconds(heatmap.bin_width)).filter(|&ns| ns > 0)?,
        process: tables.process(heatmap.rank)?,
        layer,
        bytes_read: bytes(&heatmap.read),
        bytes_written: bytes(&heatmap.written),
    })
}

impl Source for Darshan {
    fn catalog(&self) -> &Catalog {
        &self.catalog
    }

    fn blocks(&self) -> &[Block] {
        self.traces.blocks()
    }

    fn read_block(&self, index: usize, events: &mut Vec<Event>) -> Result<(), Gap> {
        self.traces.read(index, events).map_err(|error| {
            events.clear();
            let detail = format!("A temporary file of DXT segments cannot be read: {error}.");
            Gap::new("damaged", detail)
        })?;
        self.stacks.attach(index, events);
        Ok(())
    }

    fn call_tallies(&self) -> &[CallTally] {
        &self.stacks.tallies
    }

    fn counters(&self) -> &[FileCounters] {
        &self.counters
    }

    fn library_counters(&self) -> &[LibraryCounters] {
        &self.libraries
    }

    fn activity(&self) -> &[Activity] {
        &self.activity
    }

    fn lacks(&self, view: View) -> Option<&str> {
        let has_dxt = || (self.header.slots.iter()).any(|it| it.module.is_some_and(Module::is_dxt));
        match view {
            View::Sites if !self.catalog.run.stacks && self.header.line_maps.is_some() => Some(
                "This log of Darshan's stack-trace patch has no stacks. Run the job again with \
                 DXT_ENABLE_IO_TRACE=1 and DXT_ENABLE_STACK_TRACE=1, or with `wakeline run`.",
            ),
            View::Sites if !self.catalog.run.stacks => Some(
                "Darshan records no stacks, so there are no source lines. \
                 Trace the program with `wakeline run` to get them.",
            ),
            View::Events if !has_dxt() && self.catalog.run.stacks => Some(
                "A Darshan log lists only POSIX and MPI-IO reads and writes, and this run has none. \
                 Read the log that it was exported from.",
            ),
            View::Events if !has_dxt() => Some(
                "This Darshan log has no DXT trace, so it counts calls and does not list them. \
                 Run the job again with DXT_ENABLE_IO_TRACE=1, or with `wakeline run`.",
            ),
            View::Spans => Some(
                "A Darshan log holds no spans, tasks, tensors, scopes or performance counters. \
                 Trace an instrumented program with `wakeline run` to get them.",
            ),
            _ => None,
        }
    }
}

impl Opened for Darshan {
    fn catalog_mut(&mut self) -> Option<&mut Catalog> {
        Some(&mut self.catalog)
    }

    fn source(&self) -> &dyn Source {
        self
    }

    fn format(&self) -> &'static str {
        "darshan"
    }

    fn format_version(&self) -> u32 {
        self.header.version.number()
    }

    fn version_name(&self) -> String {
        self.header.version.to_string()
    }

    fn is_whole(&self) -> bool {
        let is_damaged = self.catalog.gaps.iter().any(|gap| gap.reason == "damaged");
        !is_damaged && self.catalog.run.duration_ns.is_some()
    }

    fn sections(&self) -> Vec<SectionTotal> {
        let header = &self.header;
        let modules = header.slots.iter().map(|slot| match slot.module {
            Some(module) => (module.to_string(), slot.extent),
            None => (format!("module_{}", slot.number), slot.extent),
        });
        let tables = [
            ("job".to_owned(), header.job),
            ("names".to_owned(), header.names),
        ];
        let regions = tables.into_iter().chain(modules);
        (regions.map(|(kind, extent)| SectionTotal::new(kind, 1, extent.length))).collect()
    }
}

impl std::fmt::Debug for Darshan {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.header.fmt(formatter)
    }
}
