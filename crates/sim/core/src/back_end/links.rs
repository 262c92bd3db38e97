//! Lists of micro-ops, in a pool that is used again and again.

/// A micro-op that may since have been squashed. Its stamp then no longer matches.
#[derive(Clone, Copy)]
pub(super) struct Handle {
    pub position: u64,
    pub stamp: u32,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct List(u32);

impl List {
    pub const EMPTY: Self = Self(u32::MAX);
}

struct Link {
    position: u64,
    stamp: u32,
    rest: List,
}

pub(super) struct Links {
    links: Vec<Link>,
    free: List,
}

impl Links {
    pub fn new() -> Self {
        Self {
            links: Vec::new(),
            free: List::EMPTY,
        }
    }

    #[inline]
    pub fn push(&mut self, list: &mut List, Handle { position, stamp }: Handle) {
        let link = Link {
            position,
            stamp,
            rest: *list,
        };
        if let Some(free) = self.links.get_mut(self.free.0 as usize) {
            *list = std::mem::replace(&mut self.free, free.rest);
            *free = link;
        } else {
            *list = List(self.links.len() as u32);
            self.links.push(link);
        }
    }

    #[inline]
    pub fn pop(&mut self, list: &mut List) -> Option<Handle> {
        let first = *list;
        let link = self.links.get_mut(first.0 as usize)?;
        *list = std::mem::replace(&mut link.rest, self.free);
        self.free = first;
        Some(Handle {
            position: link.position,
            stamp: link.stamp,
        })
    }
}
