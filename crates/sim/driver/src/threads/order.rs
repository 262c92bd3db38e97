//! Finds which points of one thread had to come after which of another, apart from locks.

use std::collections::BTreeMap;

use super::WaitKind;
use super::scan::{Action, Event, History};

/// The size of the C library's record of a thread, as far as a join touches it.
const THREAD_RECORD_BYTES: u64 = 2048;

/// An instruction: its thread, and its position there.
pub(super) type Point = (usize, u64);

/// `waiter` goes on only when `awaited` has run.
pub(super) struct Edge {
    pub waiter: Point,
    pub awaited: Point,
    pub kind: WaitKind,
    /// The number of the stack that the wait is charged to.
    pub stack: u32,
}

/// An event, by its thread and its index there.
type Place = (usize, usize);

pub(super) fn find(histories: &[History], is_lock: impl Fn(u64) -> bool) -> Vec<Edge> {
    let mut words = BTreeMap::<u64, Vec<Place>>::new();
    for (thread, history) in histories.iter().enumerate() {
        for (index, event) in history.events.iter().enumerate() {
            words.entry(event.word).or_default().push((thread, index));
        }
    }
    let mut order = Order {
        histories,
        edges: Vec::new(),
    };
    order.creations();
    order.joins(&words);
    for (word, places) in words {
        if !is_lock(word) {
            order.wakes(places);
        }
    }
    order.edges
}

struct Order<'a> {
    histories: &'a [History],
    edges: Vec<Edge>,
}

impl<'a> Order<'a> {
    fn event(&self, (thread, index): Place) -> &'a Event {
        &self.histories[thread].events[index]
    }

    fn point(&self, place: Place) -> Point {
        (place.0, self.event(place).position)
    }

    fn add(&mut self, waiter: Place, awaited: Point, kind: WaitKind) {
        self.edges.push(Edge {
            waiter: self.point(waiter),
            awaited,
            kind,
            stack: self.event(waiter).stack,
        });
    }

    /// Threads start in the order in which they were made.
    fn creations(&mut self) {
        let mut calls = Vec::new();
        for (thread, history) in self.histories.iter().enumerate() {
            let creations = (history.events.iter()).filter(|it| it.action == Action::Create);
            calls.extend(creations.map(|event| (thread, event)));
        }
        calls.sort_by_key(|call| call.1.since);
        let mut calls = calls.into_iter().peekable();
        let mut threads: Vec<_> = self.histories.iter().enumerate().collect();
        threads.sort_by_key(|it| it.1.began);
        for (thread, history) in threads {
            if let Some((parent, call)) =
                calls.next_if(|call| call.0 != thread && call.1.since <= history.began)
            {
                self.edges.push(Edge {
                    waiter: (thread, 0),
                    awaited: (parent, call.position),
                    kind: WaitKind::Start,
                    stack: call.stack,
                });
            }
        }
    }

    /// A join need not wait in the kernel, but it always clears the id in the ended thread's record,
    /// and then frees that. To detach a thread changes its record too, and waits for nothing.
    fn joins(&mut self, words: &BTreeMap<u64, Vec<Place>>) {
        for (thread, history) in self.histories.iter().enumerate() {
            let (Some(record), Some((last, ended))) = (history.thread_pointer, history.end) else {
                continue;
            };
            let on_record = words.range(record..record.saturating_add(THREAD_RECORD_BYTES));
            let joiner = (on_record.flat_map(|it| it.1).copied())
                .filter(|place| self.histories[place.0].thread_pointer != Some(record))
                .filter(|&place| {
                    let event = self.event(place);
                    event.until >= ended && (event.action == Action::Wait || event.follows_store)
                })
                .min_by_key(|&place| (self.event(place).until, place));
            if let Some(joiner) = joiner {
                self.add(joiner, (thread, last), WaitKind::Join);
            }
        }
    }

    /// Gives each wait for one word the wake or the write that ended it.
    fn wakes(&mut self, mut places: Vec<Place>) {
        places.retain(|&place| !matches!(self.event(place).action, Action::Create | Action::Look));
        let (mut waits, mut changes): (Vec<_>, Vec<_>) =
            (places.into_iter()).partition(|&place| self.event(place).action == Action::Wait);
        waits.sort_by_key(|&place| self.event(place).until);
        changes.sort_by_key(|&place| self.event(place).since);
        let mut woken = vec![0; changes.len()];
        for waiter in waits {
            let wait = self.event(waiter);
            let [first, end] = [wait.since, wait.until.saturating_add(1)]
                .map(|time| changes.partition_point(|&place| self.event(place).since < time));
            let is_other = |&index: &usize| changes[index].0 != waiter.0;
            let wake = (first..end).filter(is_other).find(|&index| {
                matches!(self.event(changes[index]).action, Action::Wake(most) if woken[index] < most)
            });
            let writes =
                |index: &usize| is_other(index) && self.event(changes[*index]).action.writes();
            let write = || {
                (first..end)
                    .find(writes)
                    .or_else(|| (0..first).rfind(writes))
            };
            match wake.or_else(write) {
                Some(index) => {
                    woken[index] += 1;
                    self.release(waiter, changes[index], wake.is_some());
                }
                None => self.join_in_kernel(waiter),
            }
        }
    }

    /// At a barrier, the thread that came last in the trace may come first here. So it also waits
    /// for those that it lets go.
    fn release(&mut self, waiter: Place, waker: Place, was_woken: bool) {
        let recent = |(thread, index): Place, action| {
            let earlier = self.histories[thread].events[..=index].iter().rev();
            let recent = earlier.filter(|it| it.action != Action::Look).take(6);
            recent.filter(move |it| it.action == action)
        };
        let arrive_alike = |action, is_alike: fn(&Event, &Event) -> bool| {
            let arrival = recent(waiter, action).next();
            arrival.is_some_and(|arrival| recent(waker, action).any(|it| is_alike(it, arrival)))
        };
        // A barrier that spins may be a tree, with a word for each pair of threads.
        let is_barrier = arrive_alike(Action::Update, |a, b| (a.pc, a.word) == (b.pc, b.word))
            || !was_woken && arrive_alike(Action::CompareAndSwap, |a, b| a.pc == b.pc && !a.claims);
        let wakes_all = was_woken && matches!(self.event(waker).action, Action::Wake(2..));
        let kind = match is_barrier {
            true => WaitKind::Barrier,
            false => WaitKind::Condition,
        };
        self.add(waiter, self.point(waker), kind);
        // A change from before the wait began belongs to an earlier round.
        let is_of_this_round = self.event(waker).until >= self.event(waiter).since;
        if is_of_this_round && (is_barrier || wakes_all) {
            self.add(waker, self.point(waiter), kind);
            // The waker lets the others go only once its own waits are over.
            if let Some(edge) = self.edges.iter_mut().nth_back(1) {
                edge.awaited.1 += 1;
            }
        }
    }

    /// Only the kernel wakes the waiter of a join.
    fn join_in_kernel(&mut self, waiter: Place) {
        let wait = self.event(waiter);
        let ends = self
            .histories
            .iter()
            .enumerate()
            .filter_map(|(thread, it)| {
                let (last, ended) = it.end.filter(|_| it.thread_pointer.is_none())?;
                (thread != waiter.0 && (wait.since..=wait.until).contains(&ended))
                    .then_some((ended, (thread, last)))
            });
        if let Some((_, end)) = ends.max() {
            self.add(waiter, end, WaitKind::Join);
        }
    }
}
