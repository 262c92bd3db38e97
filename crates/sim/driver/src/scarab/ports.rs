//! Scarab's functional units, as ports. `fu_types` has a mask of operation types for each unit, and
//! `rs_connections` a mask of units for each scheduler. A mask of 0 stands for all.

use wakeline_sim::OpClass;
use wakeline_sim::config::Port;

use super::{Error, Parameters};

/// A mask has a bit for each type of scalar operation, and then one for each as SIMD.
const TYPES: u32 = 31;

/// The type that stands for each class.
const CLASSES: [(OpClass, u32); 12] = [
    (OpClass::Integer, 8),
    (OpClass::Shift, 13),
    (OpClass::Multiply, 9),
    (OpClass::Divide, 10),
    (OpClass::Branch, 2),
    (OpClass::Vector, TYPES + 12),
    (OpClass::FloatAdd, 17),
    (OpClass::FloatMultiply, 18),
    (OpClass::FloatDivide, 20),
    (OpClass::Load, 6),
    (OpClass::Prefetch, 6),
    (OpClass::Store, 7),
];

impl Parameters {
    pub(super) fn ports(&self) -> Result<Vec<Port>, Error> {
        let (units, schedulers) = (self.masks("fu_types")?, self.masks("rs_connections")?);
        let port = |(unit, &types): (usize, &u64)| {
            let feeds = |units: &u64| units.checked_shr(unit as u32).is_some_and(|it| it & 1 == 1);
            let scheduler = schedulers.iter().rposition(feeds).ok_or_else(|| {
                Error::Failed(format!(
                    "no scheduler feeds unit {unit}; add it to --rs_connections"
                ))
            })?;
            let classes = CLASSES.iter().filter(|(_, bit)| types >> bit & 1 == 1);
            Ok(Port {
                scheduler: scheduler as u32,
                executes: classes.map(|it| it.0).collect(),
            })
        };
        units.iter().enumerate().map(port).collect()
    }

    fn masks(&self, name: &str) -> Result<Vec<u64>, Error> {
        let text = self.text(name).ok_or_else(|| {
            Error::Failed(format!(
                "--fu_types and --rs_connections go together; add --{name}"
            ))
        })?;
        let parse = |word: &str| {
            let mask = match word.split_at_checked(1) {
                Some(("b", digits)) => u64::from_str_radix(digits, 2),
                Some(("x", digits)) => u64::from_str_radix(digits, 16),
                _ => word.parse(),
            };
            let mask =
                mask.map_err(|_| Error::of(name, word, "write a mask, such as b0101 or x5"))?;
            Ok(if mask == 0 { u64::MAX } else { mask })
        };
        text.replace(',', " ")
            .split_whitespace()
            .map(parse)
            .collect()
    }
}
