//! Samples, their targets, and the table that shows them.

use std::fmt;

/// What a figure's median must be.
#[derive(Clone, Copy)]
pub enum Target {
    /// Anything: the figure is only shown.
    Unset,
    AtMost(f64),
    Under(f64),
    /// At most this, for a cost. One that comes out negative is lost in noise, and meets nothing.
    Overhead(f64),
    AtLeast(f64),
    /// Unlike the others, this holds for every sample.
    Exactly(f64),
}

impl Target {
    /// This target if `is_judged`, and otherwise none.
    pub fn only_if(self, is_judged: bool) -> Self {
        if is_judged { self } else { Self::Unset }
    }
}

struct Figure {
    name: String,
    target: Target,
    /// Ascending, and never empty.
    samples: Vec<f64>,
}

impl Figure {
    fn median(&self) -> f64 {
        median(&self.samples)
    }

    fn is_met(&self) -> Option<bool> {
        match self.target {
            Target::Unset => None,
            Target::AtMost(limit) => Some(self.median() <= limit),
            Target::Overhead(limit) => Some((0.0..=limit).contains(&self.median())),
            Target::Under(limit) => Some(self.median() < limit),
            Target::AtLeast(limit) => Some(self.median() >= limit),
            Target::Exactly(value) => Some(self.samples.iter().all(|sample| *sample == value)),
        }
    }
}

/// A suite's figures, in the order of their first samples.
#[derive(Default)]
pub struct Figures(Vec<Figure>);

impl Figures {
    /// Adds one round's sample to the figure of this name, which should end with its unit.
    pub fn sample(&mut self, name: impl Into<String>, target: Target, value: f64) {
        let name = name.into();
        match self.0.iter_mut().find(|figure| figure.name == name) {
            Some(figure) => {
                figure.samples.push(value);
                figure.samples.sort_by(f64::total_cmp);
            }
            None => self.0.push(Figure {
                name,
                target,
                samples: vec![value],
            }),
        }
    }

    /// The same for a figure that has no target.
    pub fn show(&mut self, name: impl Into<String>, value: f64) {
        self.sample(name, Target::Unset, value);
    }

    pub fn any_missed(&self) -> bool {
        self.0.iter().any(|figure| figure.is_met() == Some(false))
    }
}

impl fmt::Display for Figures {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        for figure in &self.0 {
            let [least, most] = [0, figure.samples.len() - 1].map(|n| rounded(figure.samples[n]));
            let spread = match least == most {
                true => "none".to_owned(),
                false => format!("{least} to {most}"),
            };
            let target = match figure.target {
                Target::Unset => String::new(),
                Target::AtMost(limit) | Target::Overhead(limit) => format!("<= {limit}"),
                Target::Under(limit) => format!("< {limit}"),
                Target::AtLeast(limit) => format!(">= {limit}"),
                Target::Exactly(value) => format!("= {value}"),
            };
            let verdict = match figure.is_met() {
                None => "",
                Some(true) => "met",
                Some(false) if figure.median() < 0.0 => "LOST IN NOISE",
                Some(false) => "MISSED",
            };
            let (name, median) = (format!("  {}", figure.name), rounded(figure.median()));
            writeln!(out, "{}", row([&name, &median, &spread, &target, verdict]))?;
        }
        Ok(())
    }
}

/// The middle of some samples, of which there must be one at least.
pub fn median(samples: &[f64]) -> f64 {
    let (mut sorted, count) = (samples.to_vec(), samples.len());
    sorted.sort_by(f64::total_cmp);
    sorted[(count - 1) / 2].midpoint(sorted[count / 2])
}

/// Whether so many more of the rounds found a cost than a gain that chance does not explain it: by
/// two standard deviations of the sign test.
pub fn is_settled(costs: &[f64]) -> bool {
    let lead: f64 = costs.iter().map(|cost| cost.signum()).sum();
    lead > 0.0 && lead * lead >= 4.0 * costs.len() as f64
}

/// The table's first line.
pub fn heading() -> String {
    row(["figure", "median", "spread", "target", ""])
}

fn row([name, median, spread, target, verdict]: [&str; 5]) -> String {
    let row = format!("{name:<62}{median:>9}  {spread:<16}{target:<12}{verdict}");
    row.trim_end().to_owned()
}

/// With about three digits.
pub fn rounded(value: f64) -> String {
    let decimals = match value.abs() {
        100.0.. => 0,
        10.0.. => 1,
        _ => 2,
    };
    format!("{value:.decimals$}")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn figures(target: Target, samples: &[f64]) -> Figures {
        let mut figures = Figures::default();
        for sample in samples {
            figures.sample("cost, ns", target, *sample);
        }
        figures
    }

    #[test]
    fn a_row_shows_the_median_the_range_and_the_verdict() {
        let table = figures(Target::AtMost(20.0), &[900.0, 1.0, 30.0, 20.0]).to_string();
        let words = table.split_whitespace().collect::<Vec<_>>().join(" ");
        assert_eq!(words, "cost, ns 25.0 1.00 to 900 <= 20 MISSED");
    }

    #[test]
    fn a_negative_overhead_meets_no_target_and_wants_more_rounds() {
        let noisy = [-1.0, -2.0, 1.0];
        assert!(figures(Target::Overhead(3.0), &noisy).any_missed());
        assert!(!figures(Target::Overhead(3.0), &[-1.0, 2.0, 9.0]).any_missed());
        assert!(!is_settled(&noisy) && !is_settled(&[-1.0; 9]) && is_settled(&[1.0; 4]));
    }

    #[test]
    fn limits_judge_the_median_and_counts_every_sample() {
        for (target, missed) in [
            (Target::Unset, false),
            (Target::AtMost(5.0), false),
            (Target::AtMost(4.9), true),
            (Target::Under(5.1), false),
            (Target::Under(5.0), true),
            (Target::AtLeast(5.0), false),
            (Target::AtLeast(5.1), true),
            (Target::Exactly(5.0), true),
        ] {
            assert_eq!(figures(target, &[9.0, 1.0, 5.0]).any_missed(), missed);
        }
        assert!(!figures(Target::Exactly(5.0), &[5.0, 5.0]).any_missed());
    }
}
