//! Debug information for code that the linker discarded.
//!
//! Linkers keep such entries and move them to address 0 with their size intact. In a
//! position-independent file, a large one then lies over real code.

use gimli::{Dwarf, Range};

use super::sections::Reader;

/// Where discarded code lies over a module's real code.
#[derive(Default)]
pub(super) struct Discarded {
    /// The ends of the discarded ranges, ascending.
    ends: Vec<u64>,
    /// The real ranges beneath them.
    real: Vec<Range>,
}

impl Discarded {
    pub fn scan(sections: &Dwarf<Reader>) -> Self {
        let mut found = Self::default();
        let mut headers = sections.units();
        while let Ok(Some(header)) = headers.next() {
            let ranges = (sections.unit(header)).and_then(|unit| sections.unit_ranges(&unit));
            let Ok(mut ranges) = ranges else { continue };
            while let Ok(Some(range)) = ranges.next() {
                match range.begin {
                    0 => found.ends.push(range.end),
                    _ => found.real.push(range),
                }
            }
        }
        found.ends.sort_unstable();
        let reach = found.ends.last().copied().unwrap_or(0);
        found.real.retain(|range| range.begin < reach);
        found
    }

    /// Whether a lookup of `address` could answer with discarded code. Of the ranges that hold an
    /// address, addr2line takes the one that ends first.
    pub fn shadows(&self, address: u64) -> bool {
        let next = self.ends.partition_point(|end| *end <= address);
        self.ends.get(next).is_some_and(|discarded_end| {
            !(self.real.iter())
                .any(|real| (real.begin..real.end).contains(&address) && real.end < *discarded_end)
        })
    }
}
