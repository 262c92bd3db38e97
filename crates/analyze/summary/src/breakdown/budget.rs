//! Shares a fixed number of cells or points among those that need them.

/// A budget for each of `needs`, which come most important first. The budgets add up to at
/// most `total`, none exceeds its need, and what one does not need goes to the others.
pub(super) fn share(total: usize, needs: &[u64]) -> Vec<usize> {
    share_by(total, needs, |rank| (rank + 1).isqrt())
}

/// The same, where none is more important than another.
pub(super) fn share_evenly(total: usize, needs: &[u64]) -> Vec<usize> {
    share_by(total, needs, |_| 1)
}

/// `divisor` does not fall as the rank grows.
fn share_by(total: usize, needs: &[u64], divisor: fn(usize) -> usize) -> Vec<usize> {
    let at = |level: usize| {
        let budget =
            move |(rank, &need): (usize, &u64)| ((level / divisor(rank)) as u64).min(need) as usize;
        needs.iter().enumerate().map(budget)
    };
    let (mut fits, mut too_high) = (0, total * divisor(needs.len()) + 1);
    while too_high - fits > 1 {
        let level = fits.midpoint(too_high);
        if at(level).sum::<usize>() <= total {
            fits = level;
        } else {
            too_high = level;
        }
    }
    at(fits).collect()
}

#[cfg(test)]
mod tests {
    use super::share;

    #[test]
    fn needs_that_fit_are_met() {
        assert_eq!(share(100, &[3, 0, 90, 7]), [3, 0, 90, 7]);
        assert_eq!(share(100, &[1, 1, 1, 1, 96]), [1, 1, 1, 1, 96]);
    }

    #[test]
    fn the_rest_is_shared_in_favour_of_the_first() {
        assert_eq!(share(100, &[u64::MAX, 5, 5, u64::MAX]), [60, 5, 5, 30]);
    }
}
