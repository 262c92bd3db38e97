//! Events that wait for their turn in a merge, in about a tenth of their size.
//!
//! Each is a mask of the words that differ from the event before, and those differences.

use wakeline_model::{
    ArgumentsId, CallId, Detail, Event, Layer, NameId, ObjectId, ParentCall, Parents, PathId,
    ProcessId, StackId,
};
use wakeline_varint::{apply, decode, difference, encode};

/// The words that every event has. Those that change most come first, which keeps masks short.
const COMMON: usize = 18;
const PARENTS_END: usize = COMMON + 2 * Layer::LIBRARIES.len();
const WORDS: usize = PARENTS_END + Detail::NUMBERS;

/// The word that says which optional fields an event has, and the bits in it for the rarer words.
const PRESENT: usize = 8;
const HAS_PARENTS: u64 = 1;
const HAS_DETAIL: u64 = 2;

/// Gives its events back in order.
pub(crate) struct Backlog {
    bytes: Vec<u8>,
    position: usize,
    left: usize,
    latest: [u64; WORDS],
}

impl Backlog {
    /// Takes the first `least` of `events`, and more until it has `room` bytes.
    pub(crate) fn of(events: &[Event], least: usize, room: usize) -> Self {
        let (mut bytes, mut latest, mut left) = (Vec::new(), [0; WORDS], 0);
        let mut words = latest;
        for event in events {
            if left >= least && bytes.len() >= room {
                break;
            }
            let used = store(event, &mut words);
            let changed = |at: usize| u64::from(words[at] != latest[at]) << at;
            let mut mask = (0..COMMON).map(changed).sum();
            mask |= (COMMON..used).map(changed).sum::<u64>();
            encode(mask, |byte| bytes.push(byte));
            for at in bits(mask) {
                let before = std::mem::replace(&mut latest[at], words[at]);
                encode(difference(words[at], before), |byte| bytes.push(byte));
            }
            left += 1;
        }
        Self {
            // A copy, since shrinking in place would leave a hole beside each of thousands.
            bytes: bytes.clone(),
            position: 0,
            left,
            latest: [0; WORDS],
        }
    }
}

impl Iterator for Backlog {
    type Item = Event;

    #[inline(always)]
    fn next(&mut self) -> Option<Event> {
        self.left = self.left.checked_sub(1)?;
        let mut rest = &self.bytes[self.position..];
        let mut number = || decode(&mut rest).expect("`of` wrote it");
        for at in bits(number()) {
            self.latest[at] = apply(number(), self.latest[at]);
        }
        self.position = self.bytes.len() - rest.len();
        Some(load(&self.latest))
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.left, Some(self.left))
    }
}

impl ExactSizeIterator for Backlog {}

#[inline(always)]
fn bits(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let at = (mask != 0).then_some(mask.trailing_zeros() as usize);
        mask &= mask.wrapping_sub(1);
        at
    })
}

/// Gives how many of the first words it may have changed.
#[inline(always)]
fn store(event: &Event, words: &mut [u64; WORDS]) -> usize {
    let (has_parents, has_detail) = (!event.parents.is_empty(), event.detail.is_some());
    let mut present = u64::from(has_parents) * HAS_PARENTS + u64::from(has_detail) * HAS_DETAIL;
    let mut optional = |bit: u32, value: Option<u64>| {
        present |= u64::from(value.is_some()) << bit;
        value.unwrap_or(0)
    };
    let id = |id: Option<u32>| id.map_or(0, |it| u64::from(it) + 1);
    let common: [u64; COMMON] = [
        event.start_ns,
        optional(2, event.duration_ns),
        optional(3, event.offset),
        optional(4, event.bytes),
        optional(5, event.requested),
        event.call.0.into(),
        id(event.stack.map(|it| it.0)),
        event.path.0.into(),
        present,
        event.tid.into(),
        event.errno.into(),
        id(event.flags),
        event.buffered_calls,
        id(event.span.map(|it| it.0)),
        id(event.object.map(|it| it.0)),
        id(event.arguments.map(|it| it.0)),
        id(event.other_path.map(|it| it.0)),
        event.process.0.into(),
    ];
    words[..COMMON].copy_from_slice(&common);
    if has_parents {
        let pairs = words[COMMON..].as_chunks_mut().0;
        for (pair, &layer) in pairs.iter_mut().zip(Layer::LIBRARIES) {
            let parent = event.parents.get(layer);
            *pair = parent.map_or([0; 2], |it| [id(Some(it.call.0)), it.number.into()]);
        }
    }
    match event.detail {
        Some(detail) => {
            words[PARENTS_END..].copy_from_slice(&detail.to_numbers());
            WORDS
        }
        None if has_parents => PARENTS_END,
        None => COMMON,
    }
}

#[inline(always)]
fn load(words: &[u64; WORDS]) -> Event {
    let optional = |bit: u32, at: usize| (words[PRESENT] >> bit & 1 == 1).then_some(words[at]);
    let id = |at: usize| words[at].checked_sub(1).map(|id| id as u32);
    let mut parents = Parents::default();
    if words[PRESENT] & HAS_PARENTS != 0 {
        for (at, &layer) in (COMMON..).step_by(2).zip(Layer::LIBRARIES) {
            let (call, number) = (id(at).map(CallId), words[at + 1] as u32);
            parents = parents.with(layer, call.map(|call| ParentCall { call, number }));
        }
    }
    let detail = words
        .last_chunk()
        .filter(|_| words[PRESENT] & HAS_DETAIL != 0);
    Event {
        start_ns: words[0],
        duration_ns: optional(2, 1),
        offset: optional(3, 2),
        bytes: optional(4, 3),
        requested: optional(5, 4),
        call: CallId(words[5] as u32),
        stack: id(6).map(StackId),
        path: PathId(words[7] as u32),
        tid: words[9] as u32,
        errno: words[10] as u32,
        flags: id(11),
        buffered_calls: words[12],
        span: id(13).map(NameId),
        object: id(14).map(ObjectId),
        arguments: id(15).map(ArgumentsId),
        other_path: id(16).map(PathId),
        process: ProcessId(words[17] as u32),
        parents,
        detail: detail.copied().and_then(Detail::from_numbers),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn any_event() -> impl Strategy<Value = Event> {
        let number = || prop_oneof![0..3u64, any::<u64>(), Just(u64::MAX)];
        let numbers = proptest::collection::vec(proptest::option::of(number()), 40);
        (numbers, 0..6u64, any::<bool>()).prop_map(|(numbers, kind, has_parents)| {
            let next = |at: usize| numbers[at];
            let short = |at: usize| next(at).map(|it| it as u32);
            let (whole, id) = (|at| next(at).unwrap_or(0), |at| short(at).unwrap_or(0));
            let layers = Layer::LIBRARIES.iter().zip(20..).filter(|_| has_parents);
            let parents = layers.fold(Parents::default(), |all, (&layer, at)| {
                let (call, number) = (short(at).map(|it| CallId(it / 2)), id(at + 5));
                all.with(layer, call.map(|call| ParentCall { call, number }))
            });
            let detail = std::array::from_fn(|at| if at == 0 { kind } else { whole(30 + at) });
            Event {
                start_ns: whole(0),
                duration_ns: next(1),
                process: ProcessId(id(2)),
                tid: id(3),
                call: CallId(id(4)),
                path: PathId(id(5)),
                other_path: short(6).map(PathId),
                stack: short(7).map(StackId),
                offset: next(8),
                bytes: next(9),
                requested: next(10),
                errno: id(11),
                flags: short(12),
                buffered_calls: whole(13),
                object: short(14).map(ObjectId),
                arguments: short(15).map(ArgumentsId),
                span: short(16).map(NameId),
                parents,
                detail: Detail::from_numbers(detail),
            }
        })
    }

    proptest! {
        #[test]
        fn the_events_that_fit_come_back_whole(
            events in proptest::collection::vec(any_event(), 0..8),
            least in 0..9usize,
            room in 0..1000usize,
        ) {
            let backlog = Backlog::of(&events, least, room);
            let (count, bytes) = (backlog.len(), backlog.bytes.len());
            prop_assert!(count == events.len() || count >= least && bytes >= room);
            prop_assert!(count <= least || Backlog::of(&events[..count - 1], 9, 0).bytes.len() < room);
            prop_assert_eq!(&Vec::from_iter(backlog)[..], &events[..count]);
        }
    }
}
