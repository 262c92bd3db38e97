//! Which configurations can be simulated. Each one that passes makes progress.

use std::ops::RangeInclusive;

use super::{BackEnd, Cache, Config, ConfigError, Dram, LINE_BYTES, MAX_CORES, Tlb};
use crate::OpClass;

type Checked = Result<(), ConfigError>;

pub(super) const WIDTH: RangeInclusive<u64> = 1..=256;
pub(super) const QUEUE: RangeInclusive<u64> = 1..=16_384;
pub(super) const CYCLES: RangeInclusive<u64> = 1..=100_000;
pub(super) const WAYS: RangeInclusive<u64> = 1..=1024;
const TABLE: RangeInclusive<u64> = 0..=1 << 20;
pub(super) const MHZ: RangeInclusive<u64> = 1..=100_000;
pub(super) const INSTRUCTIONS: RangeInclusive<u64> = 0..=1 << 60;
const MAX_CACHE_BYTES: u64 = 4 << 30;
/// Modelling a cache takes about a quarter of its size.
const MAX_BYTES_OF_ALL_CACHES: u64 = 16 << 30;
const MAX_PORTS: usize = 64;

impl Config {
    /// Checks every number. The names of policies are checked when a simulation is built.
    pub fn validate(&self) -> Result<(), ConfigError> {
        self.run.check("run")?;
        self.front_end.check("front_end")?;
        self.branch.check("branch")?;
        self.back_end.check("back_end")?;
        self.latency.check("latency")?;
        self.stream_prefetcher.check("stream_prefetcher")?;
        self.dram.check("dram")?;
        let (front_end, branch) = (&self.front_end, &self.branch);
        table(
            ("front_end.uop_cache_lines", front_end.uop_cache_lines),
            ("front_end.uop_cache_ways", front_end.uop_cache_ways),
        )?;
        table(
            ("branch.indirect_entries", branch.indirect_entries),
            ("branch.indirect_ways", branch.indirect_ways),
        )?;
        for (name, btb) in [
            ("btb_l0", &self.btb_l0),
            ("btb_l1", &self.btb_l1),
            ("btb_l2", &self.btb_l2),
        ] {
            table(
                (&format!("{name}.entries"), btb.entries),
                (&format!("{name}.ways"), btb.ways),
            )?;
            btb.check(name)?;
        }
        for (name, level) in self.caches() {
            cache(name, level)?;
        }
        self.threads.check("threads")?;
        tlb(&self.tlb)?;
        refresh(&self.dram)?;
        ports(&self.back_end)
    }

    /// Checks a valid configuration for this many cores.
    pub(crate) fn validate_for(&self, cores: usize) -> Checked {
        in_range("cores", cores as u64, 1..=MAX_CORES as u64)?;
        let private = [
            ("l1i", self.l1i.bytes),
            ("l1d", self.l1d.bytes),
            ("l2", self.l2.bytes),
        ];
        let total =
            self.llc.bytes + cores as u64 * private.iter().map(|(_, bytes)| bytes).sum::<u64>();
        match private.into_iter().max_by_key(|&(_, bytes)| bytes) {
            Some((largest, _)) if total > MAX_BYTES_OF_ALL_CACHES => Err(ConfigError::new(
                format!("{largest}.bytes"),
                format!(
                    "the caches of {cores} cores come to {total} bytes, and the limit is \
                     {MAX_BYTES_OF_ALL_CACHES}; lower it, or use fewer cores"
                ),
            )),
            _ => Ok(()),
        }
    }
}

pub(super) fn in_range(
    parameter: &str,
    value: impl Into<u64>,
    range: RangeInclusive<u64>,
) -> Checked {
    let value = value.into();
    if range.contains(&value) {
        return Ok(());
    }
    let (least, most) = range.into_inner();
    Err(ConfigError::new(
        parameter,
        format!("{value} is out of range; choose from {least} to {most}"),
    ))
}

fn table((entries_name, entries): (&str, u32), (ways_name, ways): (&str, u32)) -> Checked {
    in_range(entries_name, entries, TABLE)?;
    in_range(ways_name, ways, WAYS)?;
    if entries != 0 && entries < ways {
        return Err(ConfigError::new(
            entries_name,
            format!("{entries} is less than one set of {ways}; raise it, or lower {ways_name}"),
        ));
    }
    Ok(())
}

fn tlb(tlb: &Tlb) -> Checked {
    tlb.check("tlb")?;
    table(
        ("tlb.l1i_entries", tlb.l1i_entries),
        ("tlb.l1i_ways", tlb.l1i_ways),
    )?;
    table(
        ("tlb.l1d_entries", tlb.l1d_entries),
        ("tlb.l1d_ways", tlb.l1d_ways),
    )?;
    table(
        ("tlb.l2_entries", tlb.l2_entries),
        ("tlb.l2_ways", tlb.l2_ways),
    )?;
    if tlb.page_bytes.is_power_of_two() {
        return Ok(());
    }
    let problem = format!(
        "{} is no power of two; choose one, such as 4096 or 2097152",
        tlb.page_bytes
    );
    Err(ConfigError::new("tlb.page_bytes", problem))
}

fn cache(name: &str, cache: &Cache) -> Checked {
    cache.check(name)?;
    let set_bytes = u64::from(cache.ways) * LINE_BYTES;
    if cache.bytes < set_bytes {
        return Err(ConfigError::new(
            format!("{name}.bytes"),
            format!(
                "{} is less than one set of {} lines; raise it to {set_bytes} or more, or lower {name}.ways",
                cache.bytes, cache.ways
            ),
        ));
    }
    in_range(
        &format!("{name}.bytes"),
        cache.bytes,
        set_bytes..=MAX_CACHE_BYTES,
    )
}

/// A request that cannot finish between two refreshes would never finish.
fn refresh(dram: &Dram) -> Checked {
    let closing = dram.ras + dram.rtp + dram.cwl + dram.burst + dram.wr + dram.rp;
    let opening = dram.rfc + dram.faw + dram.rrd + dram.rcd;
    let least = 2 * (closing + opening);
    if dram.refi != 0 && dram.refi < least {
        return Err(ConfigError::new(
            "dram.refi",
            format!(
                "{} leaves too little time between refreshes; raise it to {least} or more, or set 0 for none",
                dram.refi
            ),
        ));
    }
    Ok(())
}

fn ports(back_end: &BackEnd) -> Checked {
    let fail = |problem: String| Err(ConfigError::new("back_end.ports", problem));
    let schedulers = back_end.scheduler_entries.len();
    if !(1..=MAX_PORTS).contains(&schedulers) {
        return Err(ConfigError::new(
            "back_end.scheduler_entries",
            format!("lists {schedulers} schedulers; give from 1 to {MAX_PORTS} sizes"),
        ));
    }
    for &entries in &back_end.scheduler_entries {
        in_range("back_end.scheduler_entries", entries, QUEUE)?;
    }
    if back_end.ports.len() > MAX_PORTS {
        return fail(format!(
            "lists {} ports; give at most {MAX_PORTS}",
            back_end.ports.len()
        ));
    }
    if let Some(port) = back_end
        .ports
        .iter()
        .find(|port| port.scheduler as usize >= schedulers)
    {
        return fail(format!(
            "a port is fed by scheduler {}, but back_end.scheduler_entries has only 0 to {}; change one of them",
            port.scheduler,
            schedulers - 1
        ));
    }
    for class in OpClass::ALL
        .into_iter()
        .filter(|&class| class != OpClass::Nop)
    {
        if !back_end
            .ports
            .iter()
            .any(|port| port.executes.contains(&class))
        {
            let name = toml::Value::try_from(class).expect("a class is a name");
            return fail(format!("no port executes {name}; add it to one"));
        }
    }
    Ok(())
}
