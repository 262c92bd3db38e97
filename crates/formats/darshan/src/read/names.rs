//! The name region.

use std::collections::HashMap;

use super::header::Version;
use super::stream::Stream;
use crate::{Fault, limits};

/// The names of a log's records. They are raw bytes, and a record may have none.
#[derive(Clone, Debug, Default)]
pub struct Names(HashMap<u64, Box<[u8]>>);

impl Names {
    /// The name with this id.
    pub fn get(&self, id: u64) -> Option<&[u8]> {
        self.0.get(&id).map(|name| &name[..])
    }

    /// Every id and name, in no particular order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (u64, &[u8])> {
        self.0.iter().map(|(&id, name)| (id, &name[..]))
    }

    /// Adds the names that come before any fault.
    pub(super) fn read(&mut self, mut stream: Stream<'_>, version: Version) -> Result<(), Fault> {
        while stream.has_record()? {
            let id = stream.take(8)?.u64();
            let name = if version == Version::V3_00 {
                let length = stream.take(4)?.u32();
                let length = Fault::check("bytes in a name", length.into(), limits::TEXT_BYTES)?;
                stream.take(length as usize)?.rest()
            } else {
                stream.take_terminated()?
            };
            let known = self.0.entry(id).or_default();
            if known.is_empty() {
                *known = name.into();
            }
        }
        Ok(())
    }
}
