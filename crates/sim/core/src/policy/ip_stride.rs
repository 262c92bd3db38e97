//! Stride-directed prefetching (Fu, Patel and Janssens, 1992; Chen and Baer, 1995): an instruction
//! that has moved by the same number of lines twice running is expected to go on so.

use super::{Counters, Demand, Line, Lookahead, Parameters, Prefetcher, Prefetches};
use crate::ConfigError;
use crate::line::scramble;

#[derive(Clone, Copy, Default)]
struct Entry {
    pc: u64,
    last: Line,
    stride: i64,
}

#[derive(Default)]
pub(super) struct IpStride {
    table: Vec<Entry>,
    degree: i64,
    distance: i64,
    predictions: u64,
}

impl Prefetcher for IpStride {
    fn configure(&mut self, parameters: &mut Parameters) -> Result<(), ConfigError> {
        self.table = vec![Entry::default(); parameters.get("entries", 1024, 1..=1 << 20)?];
        self.degree = parameters.get("degree", 3, 1..=256)?;
        self.distance = parameters.get("distance", 1, 1..=4096)?;
        Ok(())
    }

    fn observe(
        &mut self,
        Demand { pc, line, .. }: Demand,
        _: &Lookahead,
        prefetches: &mut Prefetches,
    ) {
        let index = scramble(pc) as usize % self.table.len();
        let entry = &mut self.table[index];
        let stride = match entry.pc == pc {
            true if line == entry.last => return,
            true => line.distance_from(entry.last),
            false => 0,
        };
        if stride != 0 && stride == entry.stride {
            self.predictions += 1;
            for ahead in self.distance..self.distance + self.degree {
                prefetches.request(line.offset(stride.wrapping_mul(ahead)));
            }
        }
        *entry = Entry {
            pc,
            last: line,
            stride,
        };
    }

    fn counters(&self) -> Counters {
        vec![("predictions", self.predictions)]
    }
}
