//! The events that can be counted, under the names that `perf` gives them.

use perf_event_open_sys::bindings as perf;

/// Each pair that makes a ratio falls in one group of four.
pub(super) const DEFAULT_EVENTS: &str = "cycles,instructions,branches,branch-misses,\
    cache-references,cache-misses,task-clock,page-faults,context-switches,cpu-migrations";

/// What `perf_event_open` calls the type and the configuration.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Code {
    pub kind: u32,
    pub config: u64,
}

impl Code {
    pub fn is_software(self) -> bool {
        self.kind == perf::PERF_TYPE_SOFTWARE
    }

    /// Whether it happens only in the kernel, and so would read 0 if that were left out.
    pub fn needs_kernel(self) -> bool {
        let in_kernel = [
            perf::PERF_COUNT_SW_CONTEXT_SWITCHES,
            perf::PERF_COUNT_SW_CPU_MIGRATIONS,
        ];
        self.is_software() && in_kernel.map(u64::from).contains(&self.config)
    }

    pub fn of(name: &str) -> Option<Self> {
        let hardware = |config| (perf::PERF_TYPE_HARDWARE, config);
        let software = |config| (perf::PERF_TYPE_SOFTWARE, config);
        let loads = |cache: u32| (perf::PERF_TYPE_HW_CACHE, cache);
        let misses = |cache: u32| loads(cache | perf::PERF_COUNT_HW_CACHE_RESULT_MISS << 16);
        let (kind, config) = match name {
            "cycles" => hardware(perf::PERF_COUNT_HW_CPU_CYCLES),
            "instructions" => hardware(perf::PERF_COUNT_HW_INSTRUCTIONS),
            "branches" => hardware(perf::PERF_COUNT_HW_BRANCH_INSTRUCTIONS),
            "branch-misses" => hardware(perf::PERF_COUNT_HW_BRANCH_MISSES),
            "cache-references" => hardware(perf::PERF_COUNT_HW_CACHE_REFERENCES),
            "cache-misses" => hardware(perf::PERF_COUNT_HW_CACHE_MISSES),
            "ref-cycles" => hardware(perf::PERF_COUNT_HW_REF_CPU_CYCLES),
            "stalled-cycles-frontend" => hardware(perf::PERF_COUNT_HW_STALLED_CYCLES_FRONTEND),
            "stalled-cycles-backend" => hardware(perf::PERF_COUNT_HW_STALLED_CYCLES_BACKEND),
            "L1-dcache-loads" => loads(perf::PERF_COUNT_HW_CACHE_L1D),
            "L1-dcache-load-misses" => misses(perf::PERF_COUNT_HW_CACHE_L1D),
            "L1-icache-load-misses" => misses(perf::PERF_COUNT_HW_CACHE_L1I),
            "LLC-loads" => loads(perf::PERF_COUNT_HW_CACHE_LL),
            "LLC-load-misses" => misses(perf::PERF_COUNT_HW_CACHE_LL),
            "dTLB-loads" => loads(perf::PERF_COUNT_HW_CACHE_DTLB),
            "dTLB-load-misses" => misses(perf::PERF_COUNT_HW_CACHE_DTLB),
            "task-clock" => software(perf::PERF_COUNT_SW_TASK_CLOCK),
            "page-faults" => software(perf::PERF_COUNT_SW_PAGE_FAULTS),
            "minor-faults" => software(perf::PERF_COUNT_SW_PAGE_FAULTS_MIN),
            "major-faults" => software(perf::PERF_COUNT_SW_PAGE_FAULTS_MAJ),
            "context-switches" => software(perf::PERF_COUNT_SW_CONTEXT_SWITCHES),
            "cpu-migrations" => software(perf::PERF_COUNT_SW_CPU_MIGRATIONS),
            _ => {
                let config = u64::from_str_radix(name.strip_prefix('r')?, 16).ok()?;
                let kind = perf::PERF_TYPE_RAW;
                return Some(Self { kind, config });
            }
        };
        let config = config.into();
        Some(Self { kind, config })
    }
}
