//! Weights for the regions that make them look like the whole run: a regression estimator.
//!
//! A region starts with the weight of its stretch. Its cycles are regressed on its profile, which
//! is known for the whole run too, so the sample's excess or lack of each feature can be corrected.
//! The sum of the weights stays as it is.

use std::array::from_fn;

use super::profile::FEATURES;

/// Holds a coefficient near 0 while its feature has hardly varied. It is the square of a region's
/// noise over a feature's likely effect, both taken as orders of magnitude.
const RIDGE: f64 = 0.1;

pub(super) type Vector = [f64; FEATURES];

/// One region.
pub(super) struct Observation {
    /// The instructions that it stands for.
    pub weight: f64,
    /// For each of its instructions.
    pub features: Vector,
    pub cycles: f64,
}

/// Moves the weights towards giving `totals`, and returns the variance of the cycles that they give.
pub(super) fn calibrate(regions: &mut [Observation], totals: Vector) -> f64 {
    let share = 1.0 / regions.len() as f64;
    let (mut mean, mut lack) = ([0.0; FEATURES], totals);
    for region in &*regions {
        add(&mut mean, &region.features, share);
        add(&mut lack, &region.features, -region.weight);
    }
    let mean_cycles: f64 = regions.iter().map(|it| it.cycles * share).sum();
    // The inverse of the normal equations' matrix, by Sherman and Morrison's update for each region.
    let mut inverse: [Vector; FEATURES] =
        from_fn(|row| from_fn(|column| f64::from(row == column) / RIDGE));
    let mut moments = [0.0; FEATURES];
    let centred = |region: &Observation| -> Vector { from_fn(|it| region.features[it] - mean[it]) };
    for region in &*regions {
        let features = centred(region);
        let gain = inverse.map(|row| dot(&row, &features));
        let scale = -1.0 / (1.0 + dot(&gain, &features));
        for (row, times) in inverse.iter_mut().zip(gain) {
            add(row, &gain, times * scale);
        }
        add(&mut moments, &features, region.cycles);
    }
    let solve = |vector: &Vector| inverse.map(|row| dot(&row, vector));
    let (coefficients, correction) = (solve(&moments), solve(&lack));
    // Each residual is the one that its region has when the fit leaves it out. What neighbours
    // share is no error, since each stands only for its own stretch.
    let (mut variance, mut last) = (0.0, None);
    for region in regions {
        let features = centred(region);
        region.weight += dot(&correction, &features);
        let leverage = dot(&solve(&features), &features);
        let residual =
            (region.cycles - mean_cycles - dot(&coefficients, &features)) / (1.0 - leverage);
        let step = residual - last.replace(residual).unwrap_or(residual);
        variance += (region.weight * step).powi(2) / 2.0;
    }
    variance
}

fn dot(a: &Vector, b: &Vector) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

fn add(sum: &mut Vector, other: &Vector, times: f64) {
    (sum.iter_mut().zip(other)).for_each(|(sum, other)| *sum += other * times);
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A share of the instructions costs 10 cycles and the rest 1. It is a third in the whole run,
    /// and about a half in the regions.
    #[test]
    fn a_sample_with_too_much_of_the_slow_code_is_corrected() {
        let mut rng = fastrand::Rng::with_seed(1);
        let profile =
            |slow: f64, all: f64| from_fn(|it| *[slow, all - slow].get(it).unwrap_or(&0.0));
        let mut regions = Vec::from_iter((0..100).map(|_| {
            let slow = rng.f64();
            Observation {
                weight: 30.0,
                features: profile(slow, 1.0),
                cycles: 1.0 + 9.0 * slow + (rng.f64() - 0.5) / 2.0,
            }
        }));
        let error = 2.0 * calibrate(&mut regions, profile(1000.0, 3000.0)).sqrt();
        let total =
            |of: fn(&Observation) -> f64| regions.iter().map(|it| it.weight * of(it)).sum::<f64>();
        assert!((total(|_| 1.0) - 3000.0).abs() < 1e-6);
        assert!(
            (total(|it| it.cycles) - 12_000.0).abs() < error && error < 240.0,
            "{error}"
        );
    }
}
