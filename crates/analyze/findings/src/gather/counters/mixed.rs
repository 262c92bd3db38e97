//! Tells a file's independent MPI-IO calls from its collective ones, of which a record has one sum.

use wakeline_model::{CallSums, Transfers};

use crate::load::BLOCK_BYTES;

/// The size assumed for a call of each of [`Transfers::SIZE_LIMITS`], before sizes are scaled to
/// add up to the bytes moved.
pub(super) const USUAL_SIZES: [f64; 10] = [50.0, 500.0, 4e3, 4e4, 5e5, 2e6, 7e6, 4e7, 4e8, 2e9];

/// MPI-IO calls of one kind, and the system calls that they made.
pub(super) struct Calls {
    pub(super) is_collective: bool,
    pub(super) own: Transfers,
    pub(super) kernel: Option<Transfers>,
}

/// An independent call reaches the kernel with the size that it had, and in a file with both kinds
/// it is as a rule a header's or an index's. So the smallest sizes that both layers show are taken
/// as theirs. Where those are too few, all calls are taken to be of the commoner kind.
pub(super) fn separate(own: &Transfers, kernel: Option<&Transfers>) -> Vec<Calls> {
    let collective = own.collective.unwrap_or(0).min(own.all.calls);
    let independent = own.all.calls - collective;
    let mut left = independent;
    let own_sizes = own.sizes.unwrap_or_default();
    let kernel_sizes = kernel.and_then(|it| it.sizes).unwrap_or(own_sizes);
    let sizes: [u64; 10] = std::array::from_fn(|class| {
        let taken = own_sizes[class].min(kernel_sizes[class]).min(left);
        left -= taken;
        taken
    });
    if collective == 0 || left >= independent - left {
        return vec![Calls {
            is_collective: collective > independent,
            own: own.clone(),
            kernel: kernel.cloned(),
        }];
    }
    let mut small = part(kernel.unwrap_or(own), sizes);
    small.all.duration_ns = small.all.duration_ns.min(own.all.duration_ns);
    small.all.bytes = small.all.bytes.min(own.all.bytes);
    vec![
        Calls {
            is_collective: true,
            own: without(own, &small),
            kernel: kernel.map(|it| without(it, &small)),
        },
        Calls {
            is_collective: false,
            kernel: kernel.map(|_| small.clone()),
            own: small,
        },
    ]
}

/// The calls of these sizes. They took at least what the others cannot have.
fn part(whole: &Transfers, sizes: [u64; 10]) -> Transfers {
    let usual_bytes = |sizes: [u64; 10]| -> f64 {
        (sizes.iter().zip(USUAL_SIZES))
            .map(|(calls, size)| *calls as f64 * size)
            .sum()
    };
    let (all, calls) = (whole.all, sizes.into_iter().fold(0, u64::saturating_add));
    let others = all.calls.saturating_sub(calls);
    let bytes =
        all.bytes as f64 * usual_bytes(sizes) / usual_bytes(whole.sizes.unwrap_or(sizes)).max(1.0);
    let cost = |calls: u64, bytes: f64| calls as f64 * BLOCK_BYTES as f64 + bytes;
    let share = (cost(calls, bytes) / cost(all.calls, all.bytes as f64).max(1.0)).min(1.0);
    let others_most_ns = whole.longest_ns.unwrap_or(u64::MAX).saturating_mul(others);
    Transfers {
        all: CallSums {
            calls,
            bytes: bytes as u64,
            duration_ns: ((all.duration_ns as f64 * share) as u64)
                .max(all.duration_ns.saturating_sub(others_most_ns)),
        },
        sizes: Some(sizes),
        sequential: whole.sequential.map(|it| it.saturating_sub(others)),
        consecutive: whole.consecutive.map(|it| it.saturating_sub(others)),
        ..whole.clone()
    }
}

fn without(whole: &Transfers, part: &Transfers) -> Transfers {
    let taken = part.sizes.unwrap_or_default();
    Transfers {
        all: CallSums {
            calls: whole.all.calls.saturating_sub(part.all.calls),
            bytes: whole.all.bytes.saturating_sub(part.all.bytes),
            duration_ns: whole.all.duration_ns.saturating_sub(part.all.duration_ns),
        },
        sizes: (whole.sizes)
            .map(|it| std::array::from_fn(|class| it[class].saturating_sub(taken[class]))),
        ..whole.clone()
    }
}

/// Adds another rank's.
pub(super) fn add(sum: &mut Transfers, more: &Transfers) {
    let both = |a: Option<u64>, b: Option<u64>| Some(a?.saturating_add(b?));
    sum.all.add(more.all);
    sum.sizes = (sum.sizes.zip(more.sizes))
        .map(|(a, b)| std::array::from_fn(|class| a[class].saturating_add(b[class])));
    sum.sequential = both(sum.sequential, more.sequential);
    sum.consecutive = both(sum.consecutive, more.consecutive);
    sum.extent = sum.extent.max(more.extent);
    sum.longest_ns = sum.longest_ns.max(more.longest_ns);
}
