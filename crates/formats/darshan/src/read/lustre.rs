//! How files are striped on Lustre.

use super::stream::Stream;
use crate::{Fault, limits};

/// The layout of one file.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Striping {
    /// The id of its name.
    pub id: u64,
    /// The rank, or [`ALL_RANKS`](crate::ALL_RANKS).
    pub rank: i64,
    /// Its parts, each with a striping of its own.
    pub components: Vec<Component>,
}

/// A stretch of a file that is striped in one way. -1 means not known.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Component {
    /// The bytes in one stripe.
    pub stripe_size: i64,
    /// Lustre's number for the layout: 0 is RAID 0.
    pub pattern: i64,
    /// Lustre's flags.
    pub flags: i64,
    /// The offset at which it starts.
    pub start: i64,
    /// The offset at which it ends; -1 for the end of the file.
    pub end: i64,
    /// The mirror that it belongs to.
    pub mirror: i64,
    /// The pool of targets; empty if it has none.
    pub pool: Vec<u8>,
    /// The object storage target of each stripe.
    pub targets: Vec<i64>,
}

impl Striping {
    pub(super) fn read(
        stream: &mut Stream<'_>,
        (id, rank): (u64, i64),
        version: u32,
    ) -> Result<Self, Fault> {
        let components = match version {
            1 => vec![read_whole_file(stream)?],
            _ => read_components(stream)?,
        };
        Ok(Self {
            id,
            rank,
            components,
        })
    }

    /// Calls `visit` with the targets that hold `length` bytes from `offset`, in order. It stops
    /// at as many as one component has.
    pub fn each_target(&self, offset: i64, length: i64, mut visit: impl FnMut(i64)) {
        let (mut at, end) = (offset, offset.saturating_add(length));
        let mut visited = 0;
        for part in &self.components {
            let part_end = if part.end == -1 { i64::MAX } else { part.end };
            let (size, count) = (part.stripe_size, part.targets.len());
            if count == 0 || size <= 0 || part.start < 0 {
                continue;
            }
            while (part.start..part_end.min(end)).contains(&at) {
                let stripe = (at - part.start) / size;
                visit(part.targets[stripe as usize % count]);
                visited += 1;
                at = match visited < count {
                    true => (part.start + stripe * size).saturating_add(size),
                    false => part_end,
                };
            }
        }
    }
}

fn read_whole_file(stream: &mut Stream<'_>) -> Result<Component, Fault> {
    // Before the size are the file system's counts of targets, and the first stripe's offset.
    let fields = stream.take_integers(5)?;
    let stripes = Fault::check("stripes", fields[4], limits::ENTRIES)?;
    Ok(Component {
        stripe_size: fields[3],
        pattern: -1,
        flags: -1,
        start: 0,
        end: -1,
        mirror: -1,
        pool: Vec::new(),
        targets: stream.take_integers(stripes)?,
    })
}

fn read_components(stream: &mut Stream<'_>) -> Result<Vec<Component>, Fault> {
    let counts = stream.take_integers(2)?;
    if counts[0] < 1 {
        return Ok(Vec::new());
    }
    let count = Fault::check("components", counts[0], limits::ENTRIES)? as usize;
    let stripes = Fault::check("stripes", counts[1], limits::ENTRIES)?;
    let stored = stream.take(72 * count)?.list(count, |fields| {
        let (stripe_size, stripes) = (fields.i64(), fields.i64());
        let component = Component {
            stripe_size,
            pattern: fields.i64(),
            flags: fields.i64(),
            start: fields.i64(),
            end: fields.i64(),
            mirror: fields.i64(),
            pool: fields.text::<16>(),
            targets: Vec::new(),
        };
        (component, stripes)
    });
    let targets = stream.take_integers(stripes)?;
    let mut targets = &targets[..];
    let used = stored
        .into_iter()
        .take_while(|(it, _)| it.stripe_size != -1);
    used.map(|(mut component, stripes)| {
        let own = usize::try_from(stripes)
            .ok()
            .and_then(|it| targets.split_off(..it));
        let own = own.ok_or(Fault::Corrupt("a file has more stripes than targets"))?;
        component.targets = own.to_vec();
        Ok(component)
    })
    .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn targets_follow_the_stripes_across_components() {
        let component = |start, end, targets: &[i64]| Component {
            stripe_size: 10,
            start,
            end,
            targets: targets.to_vec(),
            ..Component::default()
        };
        let file = Striping {
            components: vec![component(0, 20, &[7]), component(20, -1, &[1, 2, 3])],
            ..Striping::default()
        };
        let targets = |offset, length| {
            let mut targets = Vec::new();
            file.each_target(offset, length, |target| targets.push(target));
            targets
        };
        assert_eq!(targets(0, 20), [7]);
        assert_eq!(targets(15, 16), [7, 1, 2]);
        assert_eq!(targets(45, 10), [3, 1]);
        assert_eq!(targets(30, i64::MAX), [2, 3, 1]);
        assert_eq!((targets(5, 0), targets(-1, 9)), (vec![], vec![]));
    }
}
