//! From the order in which calls start to the order in which Darshan records them.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::collections::binary_heap::PeekMut;
use std::io;

use wakeline_model::Event;
use wakeline_summary::TimeOrder;

use super::calls::{Form, Kind, MpiIo};

/// Holds each event back until no earlier end can follow, and so holds only calls that overlap.
pub fn by_completion(
    by_start: &mut TimeOrder<'_>,
    kinds: &[Kind],
    mut visit: impl FnMut(&Event) -> io::Result<()>,
) -> io::Result<()> {
    // By the time of recording, and then by arrival: a position in `held`.
    let mut running = BinaryHeap::<Reverse<(u64, u64, usize)>>::new();
    let (mut held, mut free) = (Vec::new(), Vec::new());
    for arrival in 0.. {
        let next = by_start.peek();
        let now_ns = next.map_or(u64::MAX, |event| event.start_ns);
        while let Some(due) = running.peek_mut().filter(|it| it.0.0 <= now_ns) {
            let Reverse((.., at)) = PeekMut::pop(due);
            visit(&held[at])?;
            free.push(at);
        }
        let Some(event) = next else { break };
        let recorded_ns = match kinds[event.call.index()] {
            Kind::MpiIo(MpiIo::Transfer(_, Form::Split | Form::Nonblocking)) => event.start_ns,
            _ => (event.start_ns).saturating_add(event.duration_ns.unwrap_or(0)),
        };
        let at = free.pop().unwrap_or_else(|| {
            held.push(Event::default());
            held.len() - 1
        });
        held[at] = *event;
        running.push(Reverse((recorded_ns, arrival, at)));
        by_start.advance();
    }
    Ok(())
}
