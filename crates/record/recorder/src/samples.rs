//! Writing samples, from a signal handler that may have interrupted anything.
//!
//! They have record streams and stack caches of their own, as many as handlers have needed at once.
//! So they evict no call's stack, and a thread that only computes holds no slot of the spool.

use core::mem::MaybeUninit;
use core::sync::atomic::Ordering::Relaxed;

use wakeline_runtimes::StackCache;
use wakeline_spool_format::Sample;
use wakeline_unwind::Registers;
use wakeline_unwind::heap::Pool;

use crate::call_args::FileName;
pub use crate::call_buffer::is_in_call;
use crate::definitions::Output;
pub use crate::definitions::Site;
use crate::process;
use crate::segment::Mapped;

/// Sampled stacks seldom recur, so a cache is emptied this often and stays small.
const WALKS_BETWEEN_RESETS: u64 = 256;

/// It starts as zero bytes.
struct Stream {
    is_prepared: bool,
    mapped: MaybeUninit<Mapped>,
    output: MaybeUninit<Output>,
    cache: StackCache,
}

static STREAMS: Pool<Stream> = Pool::new();

/// Signals must be blocked. A forked child finds its parent's segment closed, and moves on from it.
fn with_stream<T>(work: impl FnOnce(&mut Output, &mut StackCache) -> Option<T>) -> Option<T> {
    let lease = STREAMS.take(1)?;
    // SAFETY: the lease is exclusive, and the block is never freed. Zero bytes are a valid cache, and
    // once prepared, a valid output.
    unsafe {
        let stream = lease.block().as_ptr();
        let output = (&raw mut (*stream).output).cast::<Output>();
        if !(*stream).is_prepared {
            Output::prepare(output, (*stream).mapped.write(Mapped::new(None)))?;
            (*stream).is_prepared = true;
        }
        work(&mut *output, &mut (*stream).cache)
    }
}

/// Records a sample that ends at `ticks`, with the stack of the code that the caller's signal
/// interrupted at `address`. `None` if the spool has no room to spare.
#[inline(never)]
pub fn record_here(
    address: usize,
    file: Option<FileName>,
    ticks: u64,
    sample: Sample,
) -> Option<Site> {
    let registers = Registers::here();
    with_stream(|output, cache| {
        if cache.walks() % WALKS_BETWEEN_RESETS == 0 {
            cache.reset();
        }
        // No allocator faults on a mapped file.
        let may_ask = || file.is_some() || wakeline_runtimes::may_be_asked_at(address as u64);
        let wants_stack = process::switches().stacks.load(Relaxed);
        // SAFETY: this frame is live, and no handler can jump out of the capture.
        let mut stack = wants_stack
            .then(|| unsafe { cache.sample(&registers, may_ask) })
            .flatten();
        output.sample(ticks, sample, |output| {
            output.define_site(stack.as_mut().map(|(stack, _guard)| &mut **stack), file)
        })
    })
}

/// The same with the stack and file of an earlier sample, if they can still be referred to.
pub fn record_at(site: Site, ticks: u64, sample: Sample) -> Option<Site> {
    with_stream(|output, _| output.sample(ticks, sample, |_| Ok(site)))
}
