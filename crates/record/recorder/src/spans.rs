//! The functions of the [`Table`], which describes each.

use core::sync::atomic::Ordering;

use wakeline_spool_format::{DropCause, RecordKind, span_space};

use crate::definitions::Output;
use crate::span_stack::{MOVED, Role, SpanStack};
use crate::table::{
    Held, Link, MAX_ATTRIBUTES, Name, ON_THIS_THREAD, Opening, Slice, Table, VERSION, Value, token,
};
use crate::{active, clock, process, thread, with_writer};

/// This recorder's functions.
pub const TABLE: Table = Table {
    version: VERSION,
    generation,
    ticks,
    begin,
    open,
    visit,
    end,
    close,
    attribute,
    link,
    emit,
    count_drop,
    space,
    open_across,
    count_series,
    height,
    peek,
    lower,
    hold,
};

/// Writes a record of this kind to the thread's record stream, or counts it as dropped.
#[inline(always)]
fn write<T>(
    kind: RecordKind,
    encode: impl FnOnce(&mut Output) -> Result<T, DropCause>,
) -> Option<T> {
    let written = with_writer(
        #[inline(always)]
        |writer| {
            writer.change(
                #[inline(always)]
                |records| encode(&mut records.output),
            )?
        },
    );
    written
        .map_err(|cause| process::count_drop(kind, cause))
        .ok()
}

#[inline(always)]
fn is_live(token: u64) -> bool {
    active() && token::is_of(token, process::epoch())
}

#[inline(always)]
fn innermost(stack: &SpanStack) -> Link {
    (stack.innermost()).map_or_else(Link::default, |frame| frame.link.get())
}

/// A token for a span that was dropped. The thread is still in it, so its I/O and depth stay right.
#[cold]
fn dropped_token(stack: &SpanStack) -> u64 {
    stack.dropped.set(stack.dropped.get() + 1);
    token::dropped(process::epoch(), stack.dropped.get())
}

/// The token of every span that found no place on its thread's stack.
fn untracked_token() -> u64 {
    token::dropped(process::epoch(), 0)
}

/// Runs `begin` on the thread's stack. Without that, the span is counted as dropped.
#[inline(always)]
fn beginning(begin: impl FnOnce(&SpanStack) -> Result<Link, DropCause>) -> Link {
    if !active() {
        return Link::default();
    }
    let stack = &thread::current().spans;
    let begun = stack.change(
        #[inline(always)]
        || begin(stack),
    );
    begun
        .unwrap_or(Err(DropCause::Nesting))
        .unwrap_or_else(|cause| {
            process::count_drop(RecordKind::Span, cause);
            Link::default().child(untracked_token())
        })
}

extern "C" fn generation() -> u32 {
    if active() { process::epoch() } else { 0 }
}

extern "C" fn ticks() -> u64 {
    if active() { clock::ticks() } else { 0 }
}

extern "C" fn begin(name: &Name) -> u64 {
    let begun = beginning(
        #[inline(always)]
        |stack| {
            let room = stack.reserve()?;
            let token = write(
                RecordKind::Span,
                #[inline(always)]
                |output| output.enter(name),
            );
            let link = innermost(stack).child(token.unwrap_or_else(|| dropped_token(stack)));
            room.push(link, name, Role::Owner);
            Ok(link)
        },
    );
    begun.token
}

extern "C" fn open(opening: &Opening) -> Link {
    open_across(opening, 0)
}

extern "C" fn open_across(opening: &Opening, parent_space: u32) -> Link {
    beginning(|stack| {
        let room = opening.entered.then(|| stack.reserve()).transpose()?;
        let around = match opening.parent {
            Some(parent) if is_live(parent.token) => *parent,
            Some(_) => Link::default(),
            None => innermost(stack),
        };
        let around = around.in_round(opening.round.copied());
        let start = opening.clock.map(|clock| (*clock, opening.start_ns));
        let token = write(RecordKind::Span, |output| {
            output.open(
                (around.inside(), parent_space),
                opening.entered,
                opening.name,
                start,
            )
        });
        let link = around.child(token.unwrap_or_else(|| dropped_token(stack)));
        if let Some(room) = room {
            room.push(link, &opening.name, Role::Owner);
        }
        Ok(link)
    })
}

extern "C" fn visit(link: &Link, name: &Name) -> u64 {
    if !is_live(link.token) || link.token == untracked_token() {
        return 0;
    }
    let stack = &thread::current().spans;
    let entered = stack.change(|| {
        stack.reserve().ok()?.push(*link, name, Role::Visitor);
        Some(link.token)
    });
    entered.flatten().unwrap_or(0)
}

extern "C" fn end(token: u64) -> bool {
    if !is_live(token) {
        return true;
    }
    let (ticks, stack) = (clock::ticks(), &thread::current().spans);
    let left = stack.change(
        #[inline(always)]
        || {
            let frame = stack.find(token)?;
            if frame.role.get() == Role::Owner && token::id(token) != 0 {
                write(
                    RecordKind::SpanDetail,
                    #[inline(always)]
                    |output| output.leave(token, frame.outer.get(), frame.attributes.get(), ticks),
                );
            }
            stack.leave(frame);
            Some(())
        },
    );
    left.flatten().is_some() || token == untracked_token()
}

extern "C" fn close(token: u64, attributes: u32, end_ns: Option<&u64>) {
    if is_live(token) && token::id(token) != 0 {
        let time = end_ns.copied().unwrap_or_else(clock::ticks);
        write(RecordKind::SpanDetail, |output| {
            output.close(token, attributes, false, time)
        });
    }
}

extern "C" fn attribute(token: u64, index: u32, key: &Name, value: &Value) -> i32 {
    if !is_live(token) || token::id(token) == 0 {
        return 0;
    }
    let record = |index| {
        let written = write(
            RecordKind::SpanDetail,
            #[inline(always)]
            |output| match index {
                ..MAX_ATTRIBUTES => output.attribute(token, index, key, value.scalar()),
                _ => Err(DropCause::Budget),
            },
        );
        written.is_some()
    };
    if index != ON_THIS_THREAD {
        return record(index).into();
    }
    let stack = &thread::current().spans;
    let recorded = stack.change(|| {
        let frame = stack.find_owned(token)?;
        let recorded = record(frame.attributes.get());
        (frame.attributes).update(|count| count.saturating_add(recorded.into()));
        Some(recorded)
    });
    recorded.flatten().map_or(-1, i32::from)
}

/// Runs `work` on the thread's stack, if it has one to offer.
fn with_stack<T: Default>(work: impl FnOnce(&SpanStack) -> Option<T>) -> T {
    let stack = &thread::current().spans;
    let result = active().then(|| stack.change(|| work(stack)));
    result.flatten().flatten().unwrap_or_default()
}

extern "C" fn link(token: u64) -> Link {
    with_stack(|stack| match token {
        0 => Some(innermost(stack)),
        _ => stack.find(token).map(|frame| frame.link.get()),
    })
}

extern "C" fn height() -> u32 {
    with_stack(|stack| Some(stack.frames().len() as u32))
}

extern "C" fn peek(place: u32, held: &mut Held, name: &mut Name<'static>) -> bool {
    with_stack(|stack| {
        let frame = stack.frames().get(place as usize)?;
        *name = frame.name();
        *held = Held {
            link: frame.link.get(),
            attributes: frame.attributes.get(),
            is_owned: frame.role.get() == Role::Owner,
        };
        Some(frame.role.get() != Role::Left)
    })
}

extern "C" fn lower(height: u32) {
    with_stack(|stack| {
        stack.lower(height as usize);
        Some(())
    });
}

extern "C" fn hold(held: &Held, name: &Name) {
    with_stack(|stack| {
        let role = match held.is_owned {
            true => Role::Owner,
            false => Role::Visitor,
        };
        stack.reserve().ok()?.push(held.link, name, role);
        let frame = stack.innermost();
        let frame = frame.filter(|frame| frame.link.get().token == held.link.token)?;
        frame.outer.set(MOVED);
        frame.attributes.set(held.attributes);
        Some(())
    });
}

extern "C" fn space() -> u32 {
    let control = active().then(|| process::current().spool.control());
    (control.flatten()).map_or(0, |control| span_space(control.header().nonce()))
}

extern "C" fn count_series(more: u32) -> u32 {
    let control = active().then(|| process::current().spool.control());
    control.flatten().map_or(0, |control| {
        (control.header().series.fetch_add(more, Ordering::Relaxed)).wrapping_add(more)
    })
}

/// The kinds from this one on are the collectors'.
const FIRST_PACKET_KIND: u32 = RecordKind::Counters as u32;

extern "C" fn emit(
    kind: u32,
    start: u64,
    end: u64,
    names: Slice<Name>,
    payload: Slice<u8>,
) -> bool {
    let known = RecordKind::ALL.get(kind as usize);
    let Some(&kind) = known.filter(|_| kind >= FIRST_PACKET_KIND && active()) else {
        return false;
    };
    let written = write(kind, |output| {
        output.packet(kind, [start, end], names.get(), payload.get())
    });
    written.is_some()
}

extern "C" fn count_drop(kind: u32, cause: u32) {
    let cause = DropCause::ALL.get(cause as usize);
    if let (true, Some(kind)) = (active(), RecordKind::ALL.get(kind as usize)) {
        process::count_drop(*kind, cause.copied().unwrap_or(DropCause::Invalid));
    }
}
