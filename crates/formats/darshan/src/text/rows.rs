//! A record's counters as rows.

use std::borrow::Cow;
use std::fmt::{Display, Write};

use super::number::Fixed;
use crate::counters::posix;
use crate::{
    Component, CounterRecord, Extra, Heatmap, Module, MpiRank, Record, Router, RouterSummary,
    Striping,
};

/// Makes the rows of one module's records, in order.
pub(super) struct Rows {
    escape: fn(&[u8]) -> Cow<'_, str>,
    /// What the present record's rows have before the counter, and after the value.
    before: String,
    after: String,
    text: String,
    /// APMPI's first record says this of the rest.
    measures_sync: bool,
}

impl Rows {
    pub fn new(escape: fn(&[u8]) -> Cow<'_, str>) -> Self {
        Self {
            escape,
            before: String::new(),
            after: String::new(),
            text: String::new(),
            measures_sync: false,
        }
    }

    pub fn of(&mut self, module: Module, record: &Record, last_columns: &str) -> &str {
        let (id, rank) = record.id_and_rank();
        self.before = format!("{module}\t{rank}\t{id}\t");
        self.after = format!("\t{last_columns}\n");
        self.text.clear();
        match record {
            Record::Counters(record) => self.counters(record),
            Record::Heatmap(heatmap) => self.heatmap(heatmap),
            Record::Striping(file) => self.striping(file),
            Record::MpiSummary(summary) => {
                self.measures_sync = summary.measures_sync;
                self.float("MPI_TOTAL_COMM_TIME_VARIANCE", summary.time_variance);
                if self.measures_sync {
                    self.float(
                        "MPI_TOTAL_COMM_SYNC_TIME_VARIANCE",
                        summary.sync_time_variance,
                    );
                }
            }
            Record::MpiRank(rank) => self.mpi_rank(rank),
            Record::RouterSummary(summary) => self.router_summary(summary),
            Record::Router(router) => self.router(router),
        }
        &self.text
    }

    fn row(&mut self, name: impl Display, value: impl Display) {
        // Writing to a string cannot fail.
        let _ = write!(self.text, "{}{name}\t{value}{}", self.before, self.after);
    }

    fn float(&mut self, name: &str, value: f64) {
        self.row(name, Fixed::<6>(value));
    }

    fn floats(&mut self, names: &[impl AsRef<str>], values: &[f64]) {
        for (name, &value) in names.iter().zip(values) {
            self.float(name.as_ref(), value);
        }
    }

    fn numbered(&mut self, prefix: &str, values: &[i64]) {
        for (number, value) in values.iter().enumerate() {
            self.row(format_args!("{prefix}_{number}"), value);
        }
    }

    fn counters(&mut self, record: &CounterRecord) {
        let module = record.module;
        let Some(names) = module.counter_names() else {
            return;
        };
        for (at, (name, value)) in names.integers.iter().zip(&record.integers).enumerate() {
            match (module, at) {
                (Module::Posix, posix::RENAMED_FROM) => self.row(name, value.cast_unsigned()),
                _ => self.row(name, value),
            }
        }
        self.floats(names.floats, &record.floats);
        match &record.extra {
            Extra::File(id) => self.row(format_args!("{module}_FILE_REC_ID"), id),
            Extra::Servers(operations) => self.numbered("MDHIM_SERVER", operations),
            Extra::None | Extra::Daos { .. } => {}
        }
    }

    fn heatmap(&mut self, heatmap: &Heatmap) {
        self.float("HEATMAP_F_BIN_WIDTH_SECONDS", heatmap.bin_width);
        self.numbered("HEATMAP_READ_BIN", &heatmap.read);
        self.numbered("HEATMAP_WRITE_BIN", &heatmap.written);
    }

    fn striping(&mut self, file: &Striping) {
        let stripes = file.components.iter().map(|it| it.targets.len());
        self.row("LUSTRE_NUM_COMPONENTS", file.components.len());
        self.row("LUSTRE_NUM_STRIPES", stripes.sum::<usize>());
        for (number, part) in (1..).zip(&file.components) {
            let pool = (self.escape)(if part.pool.is_empty() {
                b"N/A"
            } else {
                &part.pool
            });
            let values: [(&str, &dyn Display); 8] = [
                ("STRIPE_SIZE", &part.stripe_size),
                ("STRIPE_COUNT", &part.targets.len()),
                ("STRIPE_PATTERN", &pattern(part)),
                ("FLAGS", &flags(part)),
                ("EXT_START", &part.start),
                ("EXT_END", &part.end),
                ("MIRROR_ID", &part.mirror),
                ("POOL_NAME", &pool),
            ];
            for (name, value) in values {
                self.row(format_args!("LUSTRE_COMP{number}_{name}"), value);
            }
            self.numbered(&format!("LUSTRE_COMP{number}_OST_ID"), &part.targets);
        }
    }

    fn mpi_rank(&mut self, rank: &MpiRank) {
        self.row("MPI_PROCESSOR_NAME", (self.escape)(&rank.host));
        for (name, count) in MpiRank::count_names().iter().zip(&rank.counts) {
            self.row(name, count);
        }
        self.floats(MpiRank::time_names(), &rank.times);
        if self.measures_sync {
            self.floats(MpiRank::sync_time_names(), &rank.sync_times);
        }
        self.float("MPI_TOTAL_COMM_TIME", rank.total_time);
        if self.measures_sync {
            self.float("MPI_TOTAL_COMM_SYNC_TIME", rank.total_sync_time);
        }
    }

    fn router_summary(&mut self, summary: &RouterSummary) {
        self.row("APXC_GROUPS", summary.groups);
        self.row("APXC_CHASSIS", summary.chassis);
        self.row("APXC_BLADES", summary.blades);
        self.row("APXC_MEMORY_MODE", summary.memory_mode);
        self.row("APXC_CLUSTER_MODE", summary.cluster_mode);
        self.row("APXC_APPLICATION_ID", summary.application);
    }

    fn router(&mut self, router: &Router) {
        for (name, value) in ["GROUP", "CHASSIS", "BLADE", "NODE"]
            .iter()
            .zip(router.place)
        {
            self.row(format_args!("APXC_{name}"), value);
        }
        for (name, count) in Router::count_names().iter().zip(&router.counts) {
            self.row(format_args!("APXC_{name}"), count);
        }
    }
}

fn pattern(component: &Component) -> &'static str {
    match component.pattern {
        0 => "raid0",
        2 => "mdt",
        4 => "raid0,overstriped",
        8 => "foreign",
        _ => "N/A",
    }
}

fn flags(component: &Component) -> String {
    const BY_BIT: &str =
        "stale prefrd prefwr offline init nosync extension parity compress partial nocompr neg";
    let named = BY_BIT.split(' ').enumerate();
    let set = named.filter(|(bit, _)| component.flags >> bit & 1 == 1);
    let set: Vec<_> = set.map(|(_, name)| name).collect();
    match component.flags {
        -1 => "N/A".to_owned(),
        _ if set.is_empty() => "0".to_owned(),
        _ => set.join(","),
    }
}
