//! A run's results for a terminal.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::iter::once;

use unicode_width::UnicodeWidthStr;
use wakeline_sim::config::{Cache, WhenFinished};
use wakeline_sim::results::{CoreResults, InstructionCost, QueueOccupancy};

use super::tables::{Column, by_core, decimal};
use super::{SimulationFacts, studies, waits};
use wakeline_report::toolkit::units;
use wakeline_report::toolkit::{ALERT, PLAIN, Page, STRONG, label};
use wakeline_report::toolkit::{COMPILE_WITH_G, describe_site};
use wakeline_report::{TextStyle, escape};

/// Queues are shown for this many cores a table, so that it fits a screen.
const QUEUE_COLUMNS: usize = 4;

/// Writes a run as tables, or those of a sweep as one.
pub fn write_text(
    out: &mut dyn Write,
    runs: &[SimulationFacts],
    style: TextStyle,
) -> io::Result<()> {
    let page = &mut Page::new(out, style);
    let Some(facts) = runs.first() else {
        return Ok(());
    };
    overview(page, facts)?;
    if !facts.swept.is_empty() {
        studies::sweep(page, runs)?;
    } else if facts.is_timed() {
        studies::fields(page, facts)?;
        cores(page, facts)?;
        top_down(page, facts)?;
        misses(page, facts)?;
        studies::memory(page, facts)?;
        studies::policies(page, facts)?;
        studies::intervals(page, facts)?;
        queues(page, facts)?;
        costliest(page, facts)?;
        waiting(page, facts)?;
        bouncing_lines(page, facts)?;
    } else {
        caches_alone(page, facts)?;
        studies::policies(page, facts)?;
        studies::intervals(page, facts)?;
    }
    if !facts.gaps.is_empty() {
        page.heading(ALERT, "Gaps")?;
    }
    let mut gaps = facts.gaps.iter();
    gaps.try_for_each(|gap| page.prose(&format!("  {}: ", gap.reason), &escape::prose(&gap.detail)))
}

fn overview(page: &mut Page, facts: &SimulationFacts) -> io::Result<()> {
    let (config, count) = (&facts.config, facts.cores.len() as u64);
    let cores = units::counted(count, "core");
    if let Some(reason) = &facts.cache_only {
        let size = |cache: &Cache| format!("{}, {} ways", units::bytes(cache.bytes), cache.ways);
        let (l1i, l1d, llc) = (size(&config.l1i), size(&config.l1d), size(&config.llc));
        page.field("Model", &format!("caches only: {}", escape::prose(reason)))?;
        page.field(
            "Caches",
            &format!("{cores}; L1I {l1i}; L1D {l1d}; shared LLC {llc}"),
        )?;
    } else {
        let finished = match config.run.when_finished {
            _ if count == 1 => "",
            WhenFinished::Stop => "; a finished core stops, and leaves the others less contention",
            WhenFinished::KeepRunning => "; a finished core runs on, uncounted",
            WhenFinished::EndRun => "; the first core to finish ends the run",
        };
        let clock = f64::from(config.run.clock_mhz) / 1000.0;
        let manner = if config.run.as_scarab {
            " as Scarab models it"
        } else {
            ""
        };
        page.field(
            "Model",
            &format!("{}{manner}, {cores} at {clock} GHz{finished}", facts.preset),
        )?;
    }
    let total = |of: fn(&CoreResults) -> u64| facts.results.cores.iter().map(of).sum::<u64>();
    let mut ran = units::counted(total(|core| core.instructions), "instruction");
    if let repeats @ 1.. = total(|core| core.repeats) {
        let relation = if config.run.count_repeats {
            "including"
        } else {
            "and"
        };
        ran += &format!(", {relation} {}", units::counted(repeats, "string repeat"));
    }
    if let warm_up @ 1.. = total(|core| core.warm_up_instructions) {
        ran += &format!(", after {} of warm-up", units::count(warm_up));
    }
    if let fallbacks @ 1.. = total(|core| core.fallbacks) {
        ran += &format!(
            "; {} had unknown opcodes, and ran as one simple operation",
            units::count(fallbacks)
        );
    }
    if let spun @ 1.. = total(|core| core.waiting.spin_instructions) {
        ran += &format!("; {} more only spun, and were left out", units::count(spun));
    }
    page.field("Ran", &ran)?;
    if facts.failure.is_some() {
        page.line(
            &label("Stopped"),
            ALERT,
            "early; these are the statistics so far",
        )?;
    }
    Ok(())
}

fn caches_alone(page: &mut Page, facts: &SimulationFacts) -> io::Result<()> {
    page.heading(STRONG, "Misses")?;
    let columns: [Column; _] = [
        ("Instructions", &|it| units::count(it.instructions)),
        ("L1I", &|it| units::count(it.l1i.misses)),
        ("L1D", &|it| units::count(it.l1d.misses)),
        ("LLC", &|it| units::count(it.llc.misses)),
    ];
    by_core(page, facts, &columns, true)?;
    misses(page, facts)
}

fn cores(page: &mut Page, facts: &SimulationFacts) -> io::Result<()> {
    page.heading(STRONG, "Cores")?;
    let columns: [Column; _] = [
        ("Instructions", &|it| units::count(it.instructions)),
        ("Cycles", &|it| units::count(it.cycles)),
        ("IPC", &|it| decimal(it.ipc(), 2)),
    ];
    by_core(page, facts, &columns, true)
}

fn top_down(page: &mut Page, facts: &SimulationFacts) -> io::Result<()> {
    page.heading(STRONG, "Where the rename slots went")?;
    let waits = facts
        .results
        .cores
        .iter()
        .any(|core| core.top_down.waiting > 0);
    let of = |core: &CoreResults, part| units::share(Some(part), core.top_down.slots());
    let columns: [Column; _] = [
        ("Retiring", &|it| of(it, it.top_down.retiring)),
        ("Bad speculation", &|it| of(it, it.top_down.bad_speculation)),
        ("Front end", &|it| of(it, it.top_down.front_end)),
        ("Memory", &|it| of(it, it.top_down.back_end_memory)),
        ("Execution", &|it| of(it, it.top_down.back_end_core)),
        (if waits { "Waiting" } else { "" }, &|it| {
            of(it, it.top_down.waiting)
        }),
    ];
    by_core(page, facts, &columns, false)
}

fn misses(page: &mut Page, facts: &SimulationFacts) -> io::Result<()> {
    page.heading(STRONG, "Misses per thousand instructions")?;
    let timed = |title| if facts.is_timed() { title } else { "" };
    let translated = |title| {
        if facts.config.perfect.tlb {
            ""
        } else {
            timed(title)
        }
    };
    let of = |core: &CoreResults, count| decimal(core.per_thousand(count), 2);
    let columns: [Column; _] = [
        (timed("Branch"), &|it| of(it, it.branches.mispredictions())),
        ("L1I", &|it| of(it, it.l1i.misses)),
        ("L1D", &|it| of(it, it.l1d.misses)),
        (timed("L2"), &|it| of(it, it.l2.misses)),
        ("LLC", &|it| of(it, it.llc.misses)),
        (translated("ITLB"), &|it| of(it, it.tlb.l1i_misses)),
        (translated("DTLB"), &|it| of(it, it.tlb.l1d_misses)),
        (translated("Walks"), &|it| of(it, it.tlb.walks)),
    ];
    by_core(page, facts, &columns, false)
}

fn queues(page: &mut Page, facts: &SimulationFacts) -> io::Result<()> {
    page.heading(STRONG, "Queues: mean entries (share of cycles full)")?;
    let cell = |queue: &QueueOccupancy| {
        format!(
            "{} ({})",
            decimal(queue.mean(), 1),
            units::share(Some(queue.full_cycles), queue.cycles)
        )
    };
    for (table, cores) in facts.results.cores.chunks(QUEUE_COLUMNS).enumerate() {
        let names = (0..cores.len()).map(|at| format!("Core {}", table * QUEUE_COLUMNS + at));
        let names = Vec::from_iter(names);
        let titles = Vec::from_iter(once("Size").chain(names.iter().map(String::as_str)));
        let rows = cores[0].queues.iter().enumerate().map(|(row, queue)| {
            let cells = cores
                .iter()
                .map(|core| core.queues.get(row).map(cell).unwrap_or_default());
            Vec::from_iter(once(units::count(queue.capacity)).chain(cells))
        });
        let leads = page.columns(titles, "Queue", rows)?;
        for (lead, queue) in leads.iter().zip(&cores[0].queues) {
            page.line(lead, PLAIN, &queue.name.replace('_', " "))?;
        }
    }
    Ok(())
}

fn place(facts: &SimulationFacts, address_space: u64, pc: u64, room: usize) -> String {
    match facts.sites.get(&(address_space, pc)) {
        Some(site) => describe_site(site, room),
        None => String::new(),
    }
}

/// One instruction's cost on the cores that ran the same trace and list it.
struct Merged {
    cost: InstructionCost,
    address_space: u64,
    cores: Vec<usize>,
}

fn merge_costs(facts: &SimulationFacts) -> Vec<Merged> {
    let mut merged = BTreeMap::new();
    for (number, (core, results)) in facts.cores.iter().zip(&facts.results.cores).enumerate() {
        for cost in &results.costliest {
            let row = merged
                .entry((&core.trace, cost.pc))
                .or_insert_with(|| Merged {
                    cost: InstructionCost {
                        pc: cost.pc,
                        ..Default::default()
                    },
                    address_space: core.address_space,
                    cores: Vec::new(),
                });
            row.cost.cycles += cost.cycles;
            row.cost.executions += cost.executions;
            row.cost.load_misses += cost.load_misses;
            row.cost.mispredictions += cost.mispredictions;
            row.cores.push(number);
        }
    }
    let mut rows: Vec<_> = merged.into_values().collect();
    rows.sort_by_key(|row| std::cmp::Reverse(row.cost.cycles));
    rows
}

/// `0-3,5`.
fn core_list(cores: &[usize]) -> String {
    let runs = cores.chunk_by(|a, b| a + 1 == *b).map(|run| match run {
        [first, .., last] => format!("{first}-{last}"),
        _ => run[0].to_string(),
    });
    runs.collect::<Vec<_>>().join(",")
}

fn source_title(facts: &SimulationFacts) -> &'static str {
    if facts.sites.is_empty() { "" } else { "Source" }
}

/// The end of a row, which goes on a line of its own where the screen is narrow.
fn with_place(
    page: &mut Page,
    facts: &SimulationFacts,
    lead: &str,
    address_space: u64,
    pc: u64,
) -> io::Result<()> {
    const INDENT: &str = "      ";
    let whole = place(facts, address_space, pc, usize::MAX);
    if whole.width() <= page.room(lead.width()) {
        return page.line(
            if whole.is_empty() {
                lead.trim_end()
            } else {
                lead
            },
            STRONG,
            &whole,
        );
    }
    page.line(lead.trim_end(), PLAIN, "")?;
    page.line(
        INDENT,
        STRONG,
        &place(facts, address_space, pc, page.room(INDENT.len())),
    )
}

fn costliest(page: &mut Page, facts: &SimulationFacts) -> io::Result<()> {
    let mut rows = merge_costs(facts);
    rows.truncate(page.style.top);
    if rows.is_empty() {
        return Ok(());
    }
    page.heading(STRONG, "Costliest instructions")?;
    let all_cycles = facts.results.cores.iter().map(|core| core.cycles).sum();
    let cells = rows.iter().map(|Merged { cost, cores, .. }| {
        let counts = [
            cost.cycles,
            cost.executions,
            cost.load_misses,
            cost.mispredictions,
        ];
        let [cycles, runs, misses, wrong] = counts.map(units::count);
        let share = units::share(Some(cost.cycles), all_cycles);
        [
            cycles,
            share,
            runs,
            misses,
            wrong,
            core_list(cores),
            format!("{:#x}", cost.pc),
        ]
    });
    let cores = if facts.cores.len() > 1 { "Cores" } else { "" };
    let titles = [
        "Cycles",
        "Share",
        "Runs",
        "L1D misses",
        "Mispredicted",
        cores,
        "Address",
    ];
    for (lead, row) in page
        .columns(titles, source_title(facts), cells)?
        .iter()
        .zip(&rows)
    {
        with_place(page, facts, lead, row.address_space, row.cost.pc)?;
    }
    for binary in &facts.unavailable_binaries {
        let name = escape::name(binary);
        page.prose(
            "  ",
            &format!("No lines for {name}: it is missing, or is not the file that ran."),
        )?;
    }
    if facts.sites.is_empty() {
        page.prose(
            "  ",
            "For source lines, keep the tracer's raw/modules.log with the trace.",
        )?;
    } else if facts.unavailable_binaries.is_empty()
        && facts.sites.values().any(|it| it.lacks_debug_information())
    {
        page.prose("  ", COMPILE_WITH_G)?;
    }
    Ok(())
}

fn waiting(page: &mut Page, facts: &SimulationFacts) -> io::Result<()> {
    let rows = waits::by_place(facts);
    if rows.is_empty() {
        return Ok(());
    }
    page.heading(STRONG, "Waiting for other threads")?;
    let all_cycles = facts.results.cores.iter().map(|core| core.cycles).sum();
    let cells = rows.iter().map(|row| {
        [
            units::count(row.cycles),
            units::share(Some(row.cycles), all_cycles),
            units::count(row.waits),
            row.kind.name().to_owned(),
            core_list(&row.cores),
            format!("{:#x}", row.pc),
        ]
    });
    let titles = ["Cycles", "Share", "Waits", "For", "Cores", "Address"];
    let leads = page.columns(titles, source_title(facts), cells)?;
    (leads.iter().zip(&rows))
        .try_for_each(|(lead, row)| with_place(page, facts, lead, row.address_space, row.pc))
}

fn bouncing_lines(page: &mut Page, facts: &SimulationFacts) -> io::Result<()> {
    let lines = facts.results.bouncing_lines.iter().take(page.style.top);
    if lines.len() == 0 {
        return Ok(());
    }
    page.heading(STRONG, "Lines that bounce between cores")?;
    let cells = lines.clone().map(|line| {
        let (address, pc) = (format!("{:#x}", line.address), format!("{:#x}", line.pc));
        [
            units::count(line.transfers),
            address,
            core_list(&line.cores),
            pc,
        ]
    });
    let titles = ["Transfers", "Line", "Cores", "Most taken by"];
    for (lead, line) in page
        .columns(titles, source_title(facts), cells)?
        .iter()
        .zip(lines)
    {
        with_place(page, facts, lead, line.address_space, line.pc)?;
    }
    Ok(())
}
