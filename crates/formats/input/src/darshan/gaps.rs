//! What a Darshan log is known to be missing.

use wakeline_darshan::{Damage, Fault, Log, Module};
use wakeline_model::{FileCounters, Gap};

pub(super) fn damaged(damage: &Damage) -> Gap {
    let reason = match damage.fault {
        Fault::Version { .. } => "unknown_section",
        _ => "damaged",
    };
    Gap::new(reason, format!("The {} {}.", damage.region, damage.fault))
}

pub(super) fn of_header(log: &Log) -> Vec<Gap> {
    let mut gaps = Vec::new();
    let warning = log.header().version.warning();
    gaps.extend(warning.map(|warning| Gap::new("unreliable", warning)));
    if log.run_seconds().is_none() {
        let detail = "The log has no end time, as when its process is killed. \
            It holds the counts up to then.";
        gaps.push(Gap::new("unfinished", detail));
    }
    for slot in &log.header().slots {
        let Some(module) = slot.module else {
            let (number, size) = (slot.number, slot.extent.length);
            let detail = format!(
                "Module {number} ({size} bytes) is unknown to this release, and was skipped. \
                 Read it with the tools of the Darshan that wrote it."
            );
            gaps.push(Gap::new("unknown_section", detail));
            continue;
        };
        if slot.partial && log.job().metadata_value("exporter").is_some() {
            let detail = format!("{module} may lack calls, which the exported log did not hold.");
            gaps.push(Gap::new("dropped", detail));
        } else if slot.partial {
            let (lost, setting) = match module.is_dxt() {
                true => ("Some reads and writes are counted and not listed", "MODMEM"),
                false => ("Some of its records are missing", "MAX_RECORDS and MODMEM"),
            };
            let detail = format!(
                "Darshan's {module} module ran out of memory. {lost}; \
                 raise {setting} in Darshan's configuration."
            );
            gaps.push(Gap::new("dropped", detail));
        }
    }
    gaps
}

pub(super) fn other_layer(module: Module) -> Option<Gap> {
    matches!(module, Module::Dfs | Module::Daos | Module::Mdhim).then(|| {
        let detail = format!(
            "I/O through {module} is in no total, unless POSIX or MPI-IO calls caused it. \
             `wakeline darshan counters` prints it."
        );
        Gap::new("other_layer", detail)
    })
}

pub(super) fn passed_over(records: u64) -> Option<Gap> {
    (records > 0).then(|| {
        let detail = format!(
            "Darshan 3.0 mixed the calls on streams into its POSIX records. \
             Such records are left out, as by Darshan's own tools: {records} here."
        );
        Gap::new("stdio", detail)
    })
}

/// A trace can lack calls without being marked partial: Darshan can be told to drop some.
pub(super) fn untraced(log: &Log, counters: &[FileCounters]) -> impl Iterator<Item = Gap> {
    super::TRACED_LAYERS
        .into_iter()
        .filter_map(|(module, layer)| {
            log.header().slot(module)?;
            let files = counters.iter().filter(|file| file.layer == layer);
            let (mut all, mut traced) = (0u128, 0u128);
            for transfers in files.flat_map(|file| [&file.reads, &file.writes]) {
                all += u128::from(transfers.all.calls);
                traced += u128::from(transfers.traced.calls);
            }
            let detail = format!(
                "{module} lists {traced} of {all} reads and writes. \
             Totals count them all; events are only those listed."
            );
            (traced < all).then(|| Gap::new("counted", detail))
        })
}
