//! A rank's place in its job: learned at the start, and compared with the others' at the end.

use core::cell::UnsafeCell;
use core::ffi::c_int;
use core::sync::atomic::{AtomicBool, Ordering};

use wakeline_mpi_abi::{Mpi, Owners, Placement, REDUCE_VARIABLE, Team, is_batch_job};
use wakeline_recorder::{addresses, await_flush, clock, initial, note, sys};
use wakeline_spool_format::{ProcessEvent, Unseen, address_key, digest};
use wakeline_unwind::heap::Lazy;

use super::{Invocation, SYMBOLS};

/// Each round bounds the offset between two clocks, and the tightest bounds count.
const CLOCK_ROUNDS: usize = 8;

/// Small enough for a note to fit any segment.
const KEYS_PER_NOTE: usize = 256;

fn variable(name: &str) -> Option<&'static [u8]> {
    // SAFETY: the initial environment is a valid array.
    unsafe { initial::variable(initial::environment(), name) }
}

/// Called from the library's constructor.
pub fn start() {
    if let Some(placement) = Placement::find(variable) {
        let (launch, rank, size) = (placement.launch, placement.rank, placement.least_size());
        note(&ProcessEvent::Ranked { launch, rank, size });
    }
    // Even a rank that records nothing must take part, or the others would wait for it.
    if variable(REDUCE_VARIABLE).is_some() {
        addresses::want();
        // Now, while there is memory: a rank without them would keep the others waiting.
        SETS.get();
    }
}

/// The loaded MPI. One that is not known is left alone, and named as a gap.
pub fn library() -> Option<Mpi> {
    static UNKNOWN: AtomicBool = AtomicBool::new(false);
    let mpi = Mpi::find(SYMBOLS);
    if mpi.is_none() && !UNKNOWN.swap(true, Ordering::Relaxed) {
        note(&ProcessEvent::Unseen(Unseen::Mpi));
    }
    mpi
}

/// Set between a successful `MPI_Init` and `MPI_Finalize`.
static INITIALISED: AtomicBool = AtomicBool::new(false);

fn initialise(invocation: &Invocation) -> c_int {
    let code = invocation.proceed();
    if code != 0 {
        return code;
    }
    // SAFETY: the library has just been initialised.
    if let Some((rank, size)) = unsafe { invocation.mpi.rank_and_size() } {
        INITIALISED.store(true, Ordering::Release);
        let launch = match Placement::find(variable) {
            Some(placement) if placement.size.is_none_or(|its| its == size) => placement.launch,
            // A process that no launcher has told of others is a world of its own.
            _ if size == 1 => address_key(1, sys::pid().into()),
            _ => size.into(),
        };
        note(&ProcessEvent::Ranked { launch, rank, size });
    }
    code
}

/// A batch system answers by killing the job on all nodes, sealers too, so they go first.
fn abort(invocation: &Invocation) -> c_int {
    if is_batch_job(variable) {
        let is_local = |it: Placement| it.size.is_some() && it.on_node == it.size;
        await_flush(!Placement::find(variable).is_none_or(is_local));
    }
    invocation.proceed()
}

fn finalise(invocation: &Invocation) -> c_int {
    if INITIALISED.swap(false, Ordering::AcqRel) && addresses::are_wanted() {
        // SAFETY: MPI is initialised, this runs once, and `--mpi-reduce` is the user's promise that
        // every rank comes here.
        unsafe { exchange_job_info(invocation.mpi) };
    }
    invocation.proceed()
}

mpi!(MPI_Init MPI_Init_thread = initialise);
mpi!(MPI_Finalize = finalise);
mpi!(MPI_Abort = abort);

// SAFETY: zero bytes are empty sets. Only `exchange_job_info` uses them, and it runs once.
static SETS: Lazy<UnsafeCell<[Owners; 2]>> = unsafe { Lazy::zeroed() };

/// Shares out the addresses to resolve, and compares clocks.
///
/// # Safety
///
/// As for [`Team::gather`], and it is called once.
unsafe fn exchange_job_info(mpi: Mpi) -> Option<()> {
    // SAFETY: the caller's promise.
    let ((rank, _), team, [own, all]) = unsafe {
        (
            mpi.rank_and_size()?,
            Team::gather(mpi)?,
            &mut *SETS.get()?.get(),
        )
    };
    own.fill(rank, host_key(), addresses::keys());
    if team.reduce(own, all).is_some() {
        for owned in [true, false] {
            let is_meant = |key: &u64| {
                all.owner(*key)
                    .is_some_and(|owner| (owner == rank) == owned)
            };
            note_addresses(owned, own.keys().iter().copied().filter(is_meant));
        }
        match all.spans_hosts() {
            true => (0..CLOCK_ROUNDS).for_each(|_| note_clock(|| team.read_root_clock(unix_ns))),
            false => note_clock(|| Some(unix_ns())),
        }
    }
    team.disband();
    Some(())
}

fn note_addresses(owned: bool, mut keys: impl Iterator<Item = u64>) {
    let mut batch = [[0; 8]; KEYS_PER_NOTE];
    loop {
        let filled = batch.iter_mut().zip(&mut keys);
        match filled
            .map(|(bytes, key)| *bytes = key.to_le_bytes())
            .count()
        {
            0 => return,
            count => note(&ProcessEvent::Addresses {
                owned,
                keys: batch[..count].as_flattened(),
            }),
        }
    }
}

fn note_clock(read: impl FnOnce() -> Option<u64>) {
    let since_ticks = clock::ticks();
    if let Some(unix_ns) = read() {
        note(&ProcessEvent::RootClock {
            unix_ns,
            since_ticks,
        });
    }
}

fn unix_ns() -> u64 {
    let mut now = [0u64; 2];
    let arguments = [libc::CLOCK_REALTIME as usize, now.as_mut_ptr() as usize];
    // SAFETY: a `timespec` is two such numbers.
    let _ = unsafe { sys::call(libc::SYS_clock_gettime, arguments) };
    now[0] * 1_000_000_000 + now[1]
}

fn host_key() -> u64 {
    let mut names = [0u8; size_of::<libc::utsname>()];
    // SAFETY: the buffer has the structure's size.
    let _ = unsafe { sys::call(libc::SYS_uname, [names.as_mut_ptr() as usize]) };
    digest(&names)
}
