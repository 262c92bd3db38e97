//! The AutoPerf modules: APMPI for MPI's communication, and APXC for a Cray XC's routers.

use std::sync::LazyLock;

use super::fields::Fields;
use super::stream::Stream;
use crate::Fault;

const NO_MAGIC: Fault = Fault::Corrupt("its first record lacks the module's magic number");

/// MPI's time over all ranks.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct MpiSummary {
    /// The id of its name.
    pub id: u64,
    /// The rank that wrote it.
    pub rank: i64,
    /// Whether the time that collectives spent synchronising was measured.
    pub measures_sync: bool,
    /// The variance of the ranks' time in MPI.
    pub time_variance: f64,
    /// The variance of their time synchronising.
    pub sync_time_variance: f64,
}

/// One rank's MPI calls. Times are seconds.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct MpiRank {
    /// The id of its name.
    pub id: u64,
    /// The rank.
    pub rank: i64,
    /// See [`Self::count_names`].
    pub counts: Vec<u64>,
    /// See [`Self::time_names`].
    pub times: Vec<f64>,
    /// See [`Self::sync_time_names`].
    pub sync_times: Vec<f64>,
    /// Its time in MPI.
    pub total_time: f64,
    /// Its time synchronising.
    pub total_sync_time: f64,
    /// The machine that it ran on.
    pub host: Vec<u8>,
}

const COLLECTIVES: &str = "BCAST GATHER GATHERV SCATTER SCATTERV SCAN EXSCAN ALLGATHER ALLGATHERV \
    REDUCE ALLREDUCE REDUCE_SCATTER ALLTOALL ALLTOALLV ALLTOALLW";

/// Every operation, and whether it has a size.
fn operations() -> impl Iterator<Item = (String, bool)> {
    let messages = "SEND SSEND RSEND BSEND RECV SENDRECV SENDRECV_REPLACE ISEND ISSEND IRSEND \
        IBSEND IRECV";
    let waits = "PROBE IPROBE TEST TESTANY TESTALL TESTSOME WAIT WAITANY WAITALL WAITSOME \
        BARRIER IBARRIER";
    let windows = "FENCE START COMPLETE POST WAIT TEST LOCK UNLOCK UNLOCK_ALL FLUSH FLUSH_ALL \
        FLUSH_LOCAL FLUSH_LOCAL_ALL SYNC";
    let groups = [
        ("", messages, true),
        ("", waits, false),
        ("", COLLECTIVES, true),
        ("I", COLLECTIVES, true),
        ("", "PUT GET ACCUMULATE GET_ACCUMULATE", true),
        ("", "FETCH_AND_OP COMPARE_AND_SWAP", false),
        ("WIN_", windows, false),
    ];
    groups.into_iter().flat_map(|(prefix, names, is_sized)| {
        (names.split(' ')).map(move |name| (format!("MPI_{prefix}{name}"), is_sized))
    })
}

impl MpiSummary {
    pub(super) fn read(stream: &mut Stream<'_>, (id, rank): (u64, i64)) -> Result<Self, Fault> {
        let mut fields = stream.take(32)?;
        if fields.u64() != 0x41_504d_5049 {
            return Err(NO_MAGIC);
        }
        let (sync_flag, _padding) = (fields.u32(), fields.u32());
        Ok(Self {
            id,
            rank,
            measures_sync: sync_flag != 0,
            time_variance: fields.f64(),
            sync_time_variance: fields.f64(),
        })
    }
}

impl MpiRank {
    /// The names of [`Self::counts`]: each operation's calls, and its bytes and sizes if it has any.
    pub fn count_names() -> &'static [String] {
        static NAMES: LazyLock<Vec<String>> = LazyLock::new(|| {
            let mut names = Vec::new();
            for (operation, is_sized) in operations() {
                names.push(format!("{operation}_CALL_COUNT"));
                if is_sized {
                    names.push(format!("{operation}_TOTAL_BYTES"));
                    let sizes = ["0_256", "256_1K", "1K_8K", "8K_256K", "256K_1M", "1M_PLUS"];
                    names.extend(sizes.map(|size| format!("{operation}_MSG_SIZE_AGG_{size}")));
                }
            }
            names
        });
        &NAMES
    }

    /// The names of [`Self::times`]: each operation's total, shortest and longest.
    pub fn time_names() -> &'static [String] {
        static NAMES: LazyLock<Vec<String>> = LazyLock::new(|| {
            let of = |(name, _)| ["TOTAL", "MIN", "MAX"].map(|kind| format!("{name}_{kind}_TIME"));
            operations().flat_map(of).collect()
        });
        &NAMES
    }

    /// The names of [`Self::sync_times`]: one for each blocking collective.
    pub fn sync_time_names() -> &'static [String] {
        static NAMES: LazyLock<Vec<String>> = LazyLock::new(|| {
            let blocking = ["BARRIER"].into_iter().chain(COLLECTIVES.split(' '));
            blocking
                .map(|it| format!("MPI_{it}_TOTAL_SYNC_TIME"))
                .collect()
        });
        &NAMES
    }

    pub(super) fn read(stream: &mut Stream<'_>, (id, rank): (u64, i64)) -> Result<Self, Fault> {
        let names = [
            Self::count_names(),
            Self::time_names(),
            Self::sync_time_names(),
        ];
        let [counts, times, sync_times] = names.map(<[String]>::len);
        let mut fields = stream.take(8 * (counts + times + sync_times + 2) + 128)?;
        Ok(Self {
            id,
            rank,
            counts: fields.list(counts, Fields::u64),
            times: fields.list(times, Fields::f64),
            sync_times: fields.list(sync_times, Fields::f64),
            total_time: fields.f64(),
            total_sync_time: fields.f64(),
            host: fields.text::<128>(),
        })
    }
}

/// The part of a Cray XC that a job had.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct RouterSummary {
    /// The id of its name.
    pub id: u64,
    /// The rank that wrote it.
    pub rank: i64,
    /// How many blades.
    pub blades: i64,
    /// How many chassis.
    pub chassis: i64,
    /// How many groups.
    pub groups: i64,
    /// `flat`, `equal`, `split`, `cache` or `unknown`.
    pub memory_mode: &'static str,
    /// `all2all`, `quad`, `hemi`, `snc4`, `snc2` or `unknown`.
    pub cluster_mode: &'static str,
    /// The launcher's number for the application.
    pub application: u64,
}

/// The traffic through one router.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Router {
    /// The id of its name.
    pub id: u64,
    /// The rank that read it.
    pub rank: i64,
    /// Its group, chassis, blade and node.
    pub place: [i64; 4],
    /// See [`Self::count_names`].
    pub counts: Vec<u64>,
}

impl RouterSummary {
    pub(super) fn read(stream: &mut Stream<'_>, (id, rank): (u64, i64)) -> Result<Self, Fault> {
        let mut fields = stream.take(56)?;
        if fields.u64() != 0x4155_544f_5045_5246 {
            return Err(NO_MAGIC);
        }
        // Bit 31 is a flag, and the modes count from 1.
        let mode = |value: u64, modes: &[&'static str]| {
            let nth = (value & !(1 << 31)).wrapping_sub(1);
            modes.get(nth as usize).copied().unwrap_or("unknown")
        };
        Ok(Self {
            id,
            rank,
            blades: fields.i64(),
            chassis: fields.i64(),
            groups: fields.i64(),
            memory_mode: mode(fields.u64(), &["flat", "equal", "split", "cache"]),
            cluster_mode: mode(fields.u64(), &["all2all", "quad", "hemi", "snc4", "snc2"]),
            application: fields.u64(),
        })
    }
}

impl Router {
    /// The names of [`Self::counts`]: the flits and stalls of each tile.
    pub fn count_names() -> &'static [String] {
        static NAMES: LazyLock<Vec<String>> = LazyLock::new(|| {
            let mut names = Vec::new();
            for (row, column) in (0..5).flat_map(|row| (0..8).map(move |it| (row, it))) {
                let tile = format!("AR_RTR_{row}_{column}_INQ_PRF");
                names.extend((0..8).map(|channel| format!("{tile}_INCOMING_FLIT_VC{channel}")));
                names.push(format!("{tile}_ROWBUS_STALL_CNT"));
            }
            for column in 0..8 {
                let tile = format!("AR_RTR_PT_5_{column}_INQ_PRF");
                names.extend([0, 4].map(|channel| format!("{tile}_INCOMING_FLIT_VC{channel}")));
                names.extend(["REQ", "RSP"].map(|way| format!("{tile}_{way}_ROWBUS_STALL_CNT")));
            }
            names
        });
        &NAMES
    }

    pub(super) fn read(stream: &mut Stream<'_>, (id, rank): (u64, i64)) -> Result<Self, Fault> {
        let counts = Self::count_names().len();
        let mut fields = stream.take(8 * (4 + counts))?;
        Ok(Self {
            id,
            rank,
            place: std::array::from_fn(|_| fields.i64()),
            counts: fields.list(counts, Fields::u64),
        })
    }
}
