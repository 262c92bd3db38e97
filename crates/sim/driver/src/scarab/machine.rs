//! The parameters that describe the machine. Scarab calls the second level `mlc`, and the last `l1`.

use wakeline_sim::{Config, ConfigError};

use super::{Error, Parameters, fixed};

const FEMTOSECONDS_IN_MICROSECOND: u64 = 1_000_000_000;
/// The request buffers that only write-backs may take.
const WRITE_BACK_BUFFERS: u64 = 2;
const DEFAULT_HEARTBEAT: u64 = 1_000_000;

/// How a value of Scarab's becomes one of ours.
#[derive(Clone, Copy)]
enum Form {
    Number,
    Numbers,
    Switch,
    NegatedSwitch,
    /// Femtoseconds a cycle, for megahertz.
    Period,
    /// With 0 the parameter gets this value, and with 1 it is left alone.
    Off(&'static str),
    /// Any other word is not modelled.
    Words(&'static [(&'static str, &'static str)]),
    /// One factor of the number of banks.
    Banks,
    /// Request buffers, less those of the write-backs.
    Buffers,
    /// The least of this and another parameter.
    Least(&'static str),
    /// With 1, the heartbeat's interval.
    Periodic,
}

use Form::{
    Banks, Buffers, Least, NegatedSwitch, Number, Numbers, Off, Period, Periodic, Switch, Words,
};

const PREDICTORS: &[(&str, &str)] = &[
    ("tage64k", "tage"),
    ("tagescl", "tage"),
    ("gshare", "gshare"),
    ("bimodal", "bimodal"),
];
const BANK_FACTORS: [(&str, u64); 3] = [
    ("ramulator_ranks", 1),
    ("ramulator_bankgroups", 4),
    ("ramulator_banks", 4),
];

/// In the order of their use: a part is switched off after it has been given its size.
#[rustfmt::skip]
const TRANSLATIONS: &[(&str, &str, Form)] = &[
    ("chip_cycle_time", "run.clock_mhz", Period),
    ("warmup", "run.warm_up", Number),
    ("full_warmup", "run.timed_warm_up", Number),
    ("use_fetched_count", "run.count_repeats", NegatedSwitch),
    ("exit_cond", "run.when_finished", Words(&[("last_done", "stop"), ("first_done", "end_run")])),
    ("lookahead_buf_size", "run.lookahead", Number),
    ("forward_progress_limit", "run.watchdog_cycles", Number),
    ("periodic_dump", "run.interval", Periodic),
    ("fe_ftq_block_num", "front_end.ftq_entries", Number),
    ("fe_ftq_FT_per_cycle", "front_end.targets_per_cycle", Number),
    ("fdip_enable", "front_end.prefetch", Switch),
    ("fetch_off_path_ops", "front_end.wrong_path", Switch),
    ("uop_cache_lines", "front_end.uop_cache_lines", Number),
    ("uop_cache_assoc", "front_end.uop_cache_ways", Number),
    ("uop_cache_width", "front_end.uop_cache_width", Number),
    ("uop_cache_enable", "front_end.uop_cache_lines", Off("0")),
    ("decode_width", "front_end.decode_width", Number),
    ("decode_cycles", "front_end.decode_cycles", Number),
    ("idq_size", "front_end.idq_entries", Number),
    ("bp_mech", "branch.predictor", Words(PREDICTORS)),
    ("bp_main_latency", "branch.predictor_cycles", Number),
    ("crs_entries", "branch.return_stack_entries", Number),
    ("tc_entries", "branch.indirect_entries", Number),
    ("tc_assoc", "branch.indirect_ways", Number),
    ("btb_l0_entries", "btb_l0.entries", Number),
    ("btb_l0_assoc", "btb_l0.ways", Number),
    ("btb_l0_latency", "btb_l0.cycles", Number),
    ("btb_l0_present", "btb_l0.entries", Off("0")),
    ("btb_l1_entries", "btb_l1.entries", Number),
    ("btb_l1_assoc", "btb_l1.ways", Number),
    ("btb_l1_latency", "btb_l1.cycles", Number),
    ("btb_l1_present", "btb_l1.entries", Off("0")),
    ("btb_entries", "btb_l2.entries", Number),
    ("btb_assoc", "btb_l2.ways", Number),
    ("btb_main_latency", "btb_l2.cycles", Number),
    ("rename_width", "back_end.rename_width", Least("dispatch_width")),
    ("dispatch_width", "back_end.rename_width", Least("rename_width")),
    ("map_cycles", "back_end.rename_cycles", Number),
    ("reg_table_integer_physical_size", "back_end.integer_registers", Number),
    ("reg_table_vector_physical_size", "back_end.vector_registers", Number),
    ("reg_renaming_scheme", "back_end.integer_registers", Off("1048576")),
    ("reg_renaming_scheme", "back_end.vector_registers", Off("1048576")),
    ("node_table_size", "back_end.rob_entries", Number),
    ("node_ret_width", "back_end.retire_width", Number),
    ("load_queue_entry_num", "back_end.load_queue_entries", Number),
    ("store_queue_entry_num", "back_end.store_queue_entries", Number),
    ("rs_sizes", "back_end.scheduler_entries", Numbers),
    ("op_imul_delay", "latency.multiply", Number),
    ("op_cf_delay", "latency.branch", Number),
    ("icache_size", "l1i.bytes", Number),
    ("icache_assoc", "l1i.ways", Number),
    ("icache_latency", "l1i.cycles", Number),
    ("dcache_size", "l1d.bytes", Number),
    ("dcache_assoc", "l1d.ways", Number),
    ("dcache_cycles", "l1d.cycles", Number),
    ("dcache_banks", "l1d.banks", Number),
    ("mlc_size", "l2.bytes", Number),
    ("mlc_assoc", "l2.ways", Number),
    ("mlc_cycles", "l2.cycles", Number),
    ("mlc_banks", "l2.banks", Number),
    ("l1_size", "llc.bytes", Number),
    ("l1_assoc", "llc.ways", Number),
    ("l1_cycles", "llc.cycles", Number),
    ("l1_banks", "llc.banks", Number),
    ("mem_req_buffer_entries", "l1i.miss_buffers", Buffers),
    ("mem_req_buffer_entries", "l1d.miss_buffers", Buffers),
    ("mem_req_buffer_entries", "l2.miss_buffers", Buffers),
    ("mem_req_buffer_entries", "llc.miss_buffers", Buffers),
    ("pref_l1_prefetchers", "llc.prefetcher", Words(&[("TYPE_STREAM,DEST_L1", "feedback_stream")])),
    ("pref_num_l1_prefetchers", "llc.prefetcher", Off("none")),
    ("pref_framework_on", "llc.prefetcher", Off("none")),
    ("pref_update_interval", "llc.feedback_stream.period", Number),
    ("pref_throttlefb_on", "llc.feedback_stream.period", Off("0")),
    ("stream_length", "stream_prefetcher.distance", Number),
    ("stream_prefetch_n", "stream_prefetcher.degree", Number),
    ("stream_train_num", "stream_prefetcher.training_misses", Number),
    ("stream_buffer_n", "stream_prefetcher.streams", Number),
    ("addr_translation", "dram.scatter_pages", Words(&[("random", "true"), ("none", "false")])),
    ("ramulator_tCK", "dram.clock_mhz", Period),
    ("ramulator_channels", "dram.channels", Number),
    ("ramulator_ranks", "dram.banks", Banks),
    ("ramulator_bankgroups", "dram.banks", Banks),
    ("ramulator_banks", "dram.banks", Banks),
    ("ramulator_readq_entries", "dram.read_queue_entries", Number),
    ("ramulator_writeq_entries", "dram.write_queue_entries", Number),
    ("ramulator_tCL", "dram.cl", Number),
    ("ramulator_tCWL", "dram.cwl", Number),
    ("ramulator_tRCD", "dram.rcd", Number),
    ("ramulator_tRP", "dram.rp", Number),
    ("ramulator_tRAS", "dram.ras", Number),
    ("ramulator_tCCDL", "dram.ccd", Number),
    ("ramulator_tWTRL", "dram.wtr", Number),
    ("ramulator_tBL", "dram.burst", Number),
    ("perfect_bp", "perfect.direction", Switch),
    ("perfect_btb", "perfect.btb", Switch),
    ("perfect_ibp", "perfect.indirect", Switch),
    ("perfect_crs", "perfect.returns", Switch),
    ("perfect_icache", "perfect.l1i", Switch),
    ("perfect_dcache", "perfect.l1d", Switch),
    ("perfect_mlc", "perfect.l2", Switch),
    ("perfect_l1", "perfect.llc", Switch),
];

fn word(words: &[(&str, &'static str)], value: &str) -> Option<&'static str> {
    let found = words
        .iter()
        .find(|(theirs, _)| theirs.eq_ignore_ascii_case(value));
    found.map(|&(_, ours)| ours)
}

pub(super) fn models(name: &str, value: &str) -> bool {
    match TRANSLATIONS.iter().find(|row| row.0 == name) {
        Some((_, _, Words(words))) => word(words, value).is_some(),
        Some(_) => true,
        None => ["fu_types", "rs_connections", "fe_ftq_taken_cfs_per_cycle"].contains(&name),
    }
}

impl Parameters {
    /// Makes the machine Scarab's, if there is any parameter that can change a result.
    pub fn prepare(&self, config: &mut Config) -> Result<(), Error> {
        let is_neutral = |name: &String| fixed::is_inert(name) || name == "lookahead_buf_size";
        match self.0.keys().all(is_neutral) {
            true => Ok(()),
            false => config
                .apply_toml(include_str!("machine.toml"))
                .map_err(Error::new),
        }
    }

    /// Sets each parameter of `config` that `only` has a say in, from all of these parameters.
    pub fn configure(&self, config: &mut Config, only: &Self) -> Result<(), Error> {
        if only.has("fu_types") || only.has("rs_connections") {
            config.back_end.ports = self.ports()?;
        }
        let taken = self.number("fe_ftq_taken_cfs_per_cycle")?.unwrap_or(2);
        if let Some(targets) = self
            .number("fe_ftq_FT_per_cycle")?
            .or(Some(1))
            .filter(|&it| it > taken)
        {
            let problem = "a lower limit on taken branches is not modelled; raise --fe_ftq_taken_cfs_per_cycle";
            return Err(Error::of(
                "fe_ftq_FT_per_cycle",
                &targets.to_string(),
                problem,
            ));
        }
        let is_changed = |ours| {
            TRANSLATIONS
                .iter()
                .any(|row| row.1 == ours && only.has(row.0))
        };
        let rows = TRANSLATIONS
            .iter()
            .filter(|row| self.has(row.0) && is_changed(row.1));
        for &(name, parameter, form) in rows {
            if let Some(value) = self.translate(name, form)? {
                (config.set(parameter, &value)).map_err(|error| {
                    Error::of(name, self.text(name).unwrap_or_default(), error.problem)
                })?;
            }
        }
        Ok(())
    }

    /// An impossible configuration's message, with Scarab's name for the parameter if that set it.
    pub fn explain(&self, error: &ConfigError) -> String {
        let mut rows = TRANSLATIONS.iter().filter(|row| row.1 == error.parameter);
        match rows.find_map(|row| Some((row.0, self.text(row.0)?))) {
            Some((name, value)) => format!("{error} (it was set by --{name} {value})"),
            None => error.to_string(),
        }
    }

    fn translate(&self, name: &str, form: Form) -> Result<Option<String>, Error> {
        Ok(match form {
            Number => self.number(name)?.map(|number| number.to_string()),
            Numbers => self.numbers(name)?.map(|numbers| format!("{numbers:?}")),
            Switch => self.switch(name)?.map(|is_on| is_on.to_string()),
            NegatedSwitch => self.switch(name)?.map(|is_on| (!is_on).to_string()),
            Period => self.number(name)?.map(|period| {
                let megahertz = (FEMTOSECONDS_IN_MICROSECOND + period / 2).checked_div(period);
                megahertz.unwrap_or(0).to_string()
            }),
            Off(value) => (self.switch(name)? == Some(false)).then(|| value.to_owned()),
            Words(words) => self
                .text(name)
                .and_then(|value| word(words, value))
                .map(str::to_owned),
            Buffers => {
                (self.number(name)?).map(|all| all.saturating_sub(WRITE_BACK_BUFFERS).to_string())
            }
            Least(other) => {
                let both = self.number(name)?.into_iter().chain(self.number(other)?);
                both.min().map(|least| least.to_string())
            }
            Periodic => {
                let interval = self
                    .number("heartbeat_interval")?
                    .unwrap_or(DEFAULT_HEARTBEAT);
                (self.switch(name)?).map(|is_on| (u64::from(is_on) * interval).to_string())
            }
            Banks => {
                let mut banks = 1_u64;
                for (factor, default) in BANK_FACTORS {
                    banks = banks.saturating_mul(self.number(factor)?.unwrap_or(default));
                }
                Some(banks.to_string())
            }
        })
    }
}
