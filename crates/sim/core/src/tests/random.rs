//! Seeded programs and configurations.

use fastrand::Rng;

use super::program::START;
use super::*;
use crate::config::{Cache, WhenFinished};
use crate::instruction::Role;
use crate::{AccessKind, Cue, Instruction, MicroOp, Script};

const INSTRUCTIONS: u64 = 200;
const LENGTH: u8 = 7;

fn registers(rng: &mut Rng, most: usize) -> Vec<Register> {
    let kinds = [
        Register::integer,
        Register::integer,
        Register::vector,
        Register::flags,
    ];
    (0..rng.usize(..=most))
        .map(|_| kinds[rng.usize(..4)](rng.u8(..5)))
        .collect()
}

fn instruction(rng: &mut Rng) -> Instruction {
    use BranchKind::*;
    let micro_op = |rng: &mut Rng| {
        let memory = [OpClass::Load, OpClass::Store];
        let classes = if rng.u8(..3) == 0 {
            &memory[..]
        } else {
            &OpClass::ALL
        };
        let class = classes[rng.usize(..classes.len())];
        let mut micro_op = MicroOp::new(class, &registers(rng, 3), &registers(rng, 2));
        micro_op.role = match (class, rng.u8(..12)) {
            (OpClass::Load, 0) => Role::Atomic,
            (OpClass::Store, 0 | 1) => Role::NonTemporal,
            (OpClass::Store, 2 | 3) => Role::FastString,
            (OpClass::Integer, 0) => Role::Fence,
            (OpClass::Shift | OpClass::Divide, 0..4) => Role::Unpipelined,
            _ => micro_op.role,
        };
        micro_op
    };
    let kinds = [
        Conditional,
        Conditional,
        Conditional,
        Jump,
        Call,
        IndirectJump,
        IndirectCall,
        Return,
    ];
    Instruction {
        micro_ops: (0..rng.usize(..4)).map(|_| micro_op(rng)).collect(),
        branch: kinds.get(rng.usize(..40)).copied(),
        serializing: rng.u8(..100) == 0,
        fallback: false,
    }
}

/// A walk through random code, with every oddity that a trace may have. Its data is partly a few
/// hot lines, partly its own code, and partly spread wide.
pub fn program(rng: &mut Rng, steps: u64) -> Program {
    let mut code: Vec<_> = (0..INSTRUCTIONS).map(|_| instruction(rng)).collect();
    let address = |index: u64| START + index * u64::from(LENGTH);
    let has_lengths = rng.u8(..4) != 0;
    let mut program = Program::new();
    let (mut index, mut repeat, mut calls) = (0, false, Vec::new());
    for _ in 0..steps {
        let new_code = rng.u8(..200) == 0;
        if new_code {
            code[index as usize] = instruction(rng);
        }
        let current = code[index as usize].clone();
        (program.pc, program.length) = (address(index), if has_lengths { LENGTH } else { 0 });
        program.nops(1);
        for kind in current
            .micro_ops
            .iter()
            .filter_map(|micro_op| AccessKind::of(micro_op.class()))
        {
            let (base, span) = [
                (DATA, 4 * LINE),
                (DATA, 4 * LINE),
                (START, 1024),
                (DATA, 1 << 22),
            ][rng.usize(..4)];
            // Now and then of a kind that the instruction has no micro-op for.
            let kind = if rng.u8(..50) == 0 {
                AccessKind::ALL[rng.usize(..3)]
            } else {
                kind
            };
            program.touching(
                kind,
                base + rng.u64(..span),
                [0, 1, 8, 8, 8, 32, 200][rng.usize(..7)],
            );
        }
        let taken = rng.u8(..3) == 0;
        let (step, instruction) = program.last();
        (step.taken, step.repeat, step.new_code) = (taken, repeat, new_code);
        let (following, direct) = ((index + 1) % INSTRUCTIONS, (index * 37 + 11) % INSTRUCTIONS);
        if matches!(
            current.branch,
            Some(BranchKind::Call | BranchKind::IndirectCall)
        ) {
            calls.push(following);
        }
        repeat = current.branch.is_none() && rng.u8(..30) == 0;
        index = match current.branch {
            _ if repeat => index,
            _ if rng.u8(..100) == 0 => rng.u64(..INSTRUCTIONS),
            Some(BranchKind::Conditional) if taken => direct,
            None | Some(BranchKind::Conditional) => following,
            Some(BranchKind::Jump | BranchKind::Call) => direct,
            Some(BranchKind::Return) => calls.pop().unwrap_or(0),
            Some(_) => (direct + rng.u64(..3)) % INSTRUCTIONS,
        };
        *instruction = current;
    }
    program
}

/// Cues in no sensible order: locks that are never freed, and waits for marks that never come.
pub fn script(rng: &mut Rng, steps: u64, cores: usize) -> Script {
    let cue = |rng: &mut Rng| {
        let (lock, mark, site) = (rng.u64(..3), rng.u64(..8), rng.u32(..4));
        let core = rng.u8(..=cores as u8);
        let cues = [
            Cue::Lock {
                lock,
                room: 1 + mark as u8 / 3,
                site,
            },
            Cue::Unlock { lock },
            Cue::Reach { mark },
            Cue::Await { core, mark, site },
        ];
        (rng.u64(..steps), cues[rng.usize(..cues.len())])
    };
    let mut cues = Vec::from_iter((0..rng.usize(..30)).map(|_| cue(rng)));
    cues.sort_by_key(|cue| cue.0);
    cues.into()
}

/// Golden Cove with about `percent` of its sizes cut to 1, and as many others changed.
pub fn config(rng: &mut Rng, percent: u8) -> Config {
    let mut config = Config::golden_cove();
    let Config {
        run,
        front_end,
        branch,
        back_end,
        latency,
        dram,
        stream_prefetcher: stream,
        perfect,
        tlb,
        threads,
        btb_l0,
        btb_l1,
        btb_l2,
        ..
    } = &mut config;
    let sizes = [
        &mut front_end.ftq_entries,
        &mut front_end.targets_per_cycle,
        &mut front_end.uop_cache_width,
        &mut front_end.decode_width,
        &mut front_end.decode_cycles,
        &mut front_end.idq_entries,
        &mut branch.predictor_cycles,
        &mut branch.return_stack_entries,
        &mut back_end.rename_width,
        &mut back_end.rename_cycles,
        &mut back_end.integer_registers,
        &mut back_end.vector_registers,
        &mut back_end.rob_entries,
        &mut back_end.retire_width,
        &mut back_end.load_queue_entries,
        &mut back_end.store_queue_entries,
        &mut latency.divide,
        &mut latency.divide_interval,
        &mut latency.address,
        &mut latency.atomic,
        &mut tlb.l2_cycles,
        &mut tlb.walkers,
        &mut tlb.walk_cache_entries,
        &mut threads.wake_cycles,
        &mut stream.streams,
        &mut stream.training_misses,
        &mut stream.distance,
        &mut dram.channels,
        &mut dram.banks,
        &mut dram.read_queue_entries,
        &mut dram.write_queue_entries,
        &mut dram.row_hit_cap,
        &mut dram.cl,
    ];
    for size in sizes.into_iter().chain(&mut back_end.scheduler_entries) {
        vary(rng, percent, size);
    }
    for switch in [
        &mut front_end.prefetch,
        &mut front_end.wrong_path,
        &mut back_end.stores_wait_for_line,
        &mut back_end.bind_ports,
        &mut dram.scatter_pages,
        &mut run.count_repeats,
        &mut run.as_scarab,
        &mut perfect.direction,
        &mut perfect.btb,
        &mut perfect.indirect,
        &mut perfect.returns,
        &mut perfect.tlb,
        &mut perfect.l1i,
        &mut perfect.l1d,
        &mut perfect.l2,
        &mut perfect.llc,
    ] {
        *switch ^= rng.u8(..6) == 0;
    }
    branch.predictor = ["tage", "gshare", "bimodal"][rng.usize(..3)].to_owned();
    run.when_finished = if rng.bool() {
        WhenFinished::Stop
    } else {
        WhenFinished::KeepRunning
    };
    (run.warm_up, run.timed_warm_up) = (rng.u64(..3) * 20, rng.u64(..3) * 20);
    run.watchdog_cycles = 200_000;
    run.top = u32::MAX;
    tlb.page_bytes = 1 << [12, 12, 13, 21][rng.usize(..4)];
    for (entries, ways) in [
        (
            &mut front_end.uop_cache_lines,
            &mut front_end.uop_cache_ways,
        ),
        (&mut branch.indirect_entries, &mut branch.indirect_ways),
        (&mut tlb.l1i_entries, &mut tlb.l1i_ways),
        (&mut tlb.l1d_entries, &mut tlb.l1d_ways),
        (&mut tlb.l2_entries, &mut tlb.l2_ways),
        (&mut btb_l0.entries, &mut btb_l0.ways),
        (&mut btb_l1.entries, &mut btb_l1.ways),
        (&mut btb_l2.entries, &mut btb_l2.ways),
    ] {
        vary(rng, percent, ways);
        *entries = *ways * rng.u32(..8);
    }
    for level in [
        &mut config.l1i,
        &mut config.l1d,
        &mut config.l2,
        &mut config.llc,
    ] {
        vary_cache(rng, percent, level);
    }
    config
}

fn vary(rng: &mut Rng, percent: u8, size: &mut u32) {
    if rng.u8(..100) < percent {
        *size = 1;
    } else if rng.u8(..100) < percent {
        *size = rng.u32(1..=2 * *size + 2);
    }
}

fn vary_cache(rng: &mut Rng, percent: u8, cache: &mut Cache) {
    let mut sets = 16;
    for size in [
        &mut sets,
        &mut cache.ways,
        &mut cache.cycles,
        &mut cache.banks,
        &mut cache.miss_buffers,
    ] {
        vary(rng, percent, size);
    }
    cache.bytes = u64::from(sets * cache.ways) * LINE;
    cache.replacement = ["lru", "srrip", "drrip", "ship"][rng.usize(..4)].to_owned();
    cache.prefetcher =
        ["none", "stream", "next_line", "ip_stride", "best_offset"][rng.usize(..5)].to_owned();
}
