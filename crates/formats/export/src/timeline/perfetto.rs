//! Perfetto's protobuf trace, as one sequence of packets with interned text.

use std::io::{self, Write};

use prost::Message;
use rustc_hash::FxHashMap;
use wakeline_model::{Catalog, StackId};

use super::protos::{
    CounterDescriptor, ProcessDescriptor, ThreadDescriptor, TrackDescriptor, field,
};
use super::sink::{Argument, BUFFER_BYTES, Sink, Slice, Track, TrackKind};
use crate::frames::Frames;
use crate::wire::Wire;
use crate::{labels, signed};

const SLICE_BEGIN: u64 = 1;
const SLICE_END: u64 = 2;
const COUNTER: u64 = 4;
const STATE_CLEARED: u64 = 1;
const NEEDS_STATE: u64 = 2;

/// The texts that are written once, and then referred to by number.
struct Interned<'a> {
    catalog: &'a Catalog,
    /// The names of events, and those of annotations.
    names: [FxHashMap<Box<str>, u64>; 2],
    /// By the number of a path, a site or a stack.
    is_written: Vec<bool>,
    frames: Frames<'a, String>,
    /// Those that the packet under way has to define.
    new: Vec<u8>,
}

impl Interned<'_> {
    fn define(&mut self, table: u64, iid: u64, text: &str) {
        self.new.nested(table, |entry| {
            entry.number(field::IID, iid);
            entry.text(field::TEXT, text);
        });
    }

    #[inline(always)]
    fn name(&mut self, table: u64, text: &str) -> u64 {
        let names = &mut self.names[usize::from(table == field::EVENT_NAMES)];
        if let Some(&iid) = names.get(text) {
            return iid;
        }
        let iid = names.len() as u64 + 1;
        names.insert(text.into(), iid);
        self.define(table, iid, text);
        iid
    }

    /// Paths, sites and stacks take turns among the numbers, as `table` 0, 1 and 2.
    #[inline(always)]
    fn value(&mut self, table: usize, id: usize, text: impl FnOnce(&mut Self) -> String) -> u64 {
        let at = id * 3 + table;
        if !std::mem::replace(&mut self.is_written[at], true) {
            let text = text(self);
            self.define(field::DEBUG_ANNOTATION_STRING_VALUES, at as u64 + 1, &text);
        }
        at as u64 + 1
    }

    fn stack_text(&mut self, stack: StackId) -> String {
        let mut numbers = Vec::new();
        self.frames.of_stack(stack, &mut numbers);
        let texts = numbers
            .iter()
            .map(|&it| self.frames.values[it as usize].as_str());
        Vec::from_iter(texts).join("\n")
    }

    #[inline(always)]
    fn annotate(
        &mut self,
        event: &mut Vec<u8>,
        key: &str,
        value: impl FnOnce(&mut Self, &mut Vec<u8>),
    ) {
        event.nested(field::DEBUG_ANNOTATIONS, |out| {
            out.number(
                field::ANNOTATION_NAME_IID,
                self.name(field::DEBUG_ANNOTATION_NAMES, key),
            );
            value(self, out);
        });
    }

    #[inline(always)]
    fn argument(&mut self, out: &mut Vec<u8>, value: Argument<'_>) {
        let catalog = self.catalog;
        let iid = match value {
            Argument::Bool(value) => return out.number(field::BOOL_VALUE, value.into()),
            Argument::Unsigned(value) => return out.number(field::UINT_VALUE, value),
            Argument::Signed(value) => return out.number(field::INT_VALUE, value as u64),
            Argument::Float(value) => return out.fixed(field::DOUBLE_VALUE, value.to_bits()),
            Argument::Text(text) => return out.text(field::STRING_VALUE, text),
            Argument::Path(id) => self.value(0, id.index(), |_| {
                labels::text(&catalog.paths[id.index()]).into()
            }),
            Argument::Site(id) => self.value(1, id.index(), |_| labels::site(catalog, id)),
        };
        out.number(field::STRING_VALUE_IID, iid);
    }
}

pub(super) struct Perfetto<'a, W> {
    out: W,
    buffer: Vec<u8>,
    /// Those of the next packet.
    sequence_flags: u64,
    interned: Interned<'a>,
}

impl<'a, W: Write> Perfetto<'a, W> {
    pub(super) fn new(out: W, catalog: &'a Catalog) -> Self {
        Self {
            out,
            buffer: Vec::new(),
            sequence_flags: STATE_CLEARED,
            interned: Interned {
                catalog,
                names: Default::default(),
                is_written: vec![false; 3 * catalog.paths.len().max(catalog.stacks.len())],
                frames: Frames::new(catalog, |found| labels::frame(&found)),
                new: Vec::new(),
            },
        }
    }

    #[inline(always)]
    fn packet(&mut self, fill: impl FnOnce(&mut Vec<u8>, &mut Interned<'a>)) -> io::Result<()> {
        self.buffer.nested(field::PACKET, |packet| {
            packet.number(field::TRUSTED_PACKET_SEQUENCE_ID, 1);
            packet.number(
                field::SEQUENCE_FLAGS,
                std::mem::replace(&mut self.sequence_flags, NEEDS_STATE),
            );
            fill(packet, &mut self.interned);
            if !self.interned.new.is_empty() {
                packet.nested(field::INTERNED_DATA, |data| {
                    data.append(&mut self.interned.new)
                });
            }
        });
        if self.buffer.len() >= BUFFER_BYTES {
            self.out.write_all(&self.buffer)?;
            self.buffer.clear();
        }
        Ok(())
    }

    #[inline(always)]
    fn event(
        &mut self,
        (track, time_ns, r#type): (Track, u64, u64),
        fill: impl FnOnce(&mut Vec<u8>, &mut Interned<'a>),
    ) -> io::Result<()> {
        self.packet(|packet, interned| {
            packet.number(field::TIMESTAMP, time_ns);
            packet.nested(field::TRACK_EVENT, |event| {
                event.number(field::TYPE, r#type);
                event.number(field::TRACK_UUID, track.id);
                fill(event, interned);
            });
        })
    }
}

impl<W: Write> Sink for Perfetto<'_, W> {
    fn describe(&mut self, track: Track, kind: TrackKind, name: &str) -> io::Result<()> {
        let (pid, tid, name) = (track.pid as i32, track.tid as i32, name.to_owned());
        let mut descriptor = TrackDescriptor {
            uuid: track.id,
            ..TrackDescriptor::default()
        };
        match kind {
            TrackKind::Process => {
                descriptor.process = Some(ProcessDescriptor {
                    pid,
                    process_name: name,
                })
            }
            TrackKind::Thread => {
                descriptor.thread = Some(ThreadDescriptor {
                    pid,
                    tid,
                    thread_name: name,
                })
            }
            TrackKind::Extra | TrackKind::Counter => {
                (descriptor.name, descriptor.parent_uuid) = (name, track.parent);
                descriptor.counter = (kind == TrackKind::Counter).then_some(CounterDescriptor {});
            }
        }
        self.packet(|packet, _| {
            packet.nested(field::TRACK_DESCRIPTOR, |out| {
                out.extend(descriptor.encode_to_vec())
            });
        })
    }

    fn begin(&mut self, track: Track, slice: &Slice<'_>) -> io::Result<()> {
        self.event((track, slice.start_ns, SLICE_BEGIN), |event, interned| {
            event.number(
                field::NAME_IID,
                interned.name(field::EVENT_NAMES, slice.name),
            );
            event.text(field::CATEGORIES, slice.category);
            for &(key, value) in &slice.arguments {
                interned.annotate(event, key, |interned, out| interned.argument(out, value));
            }
            if let Some(stack) = slice.stack {
                let iid = interned.value(2, stack.index(), |it| it.stack_text(stack));
                interned.annotate(event, "stack", |_, out| {
                    out.number(field::STRING_VALUE_IID, iid)
                });
            }
            (slice.flows_out.iter()).for_each(|&id| event.fixed(field::FLOW_IDS, id));
            (slice.flows_in.iter()).for_each(|&id| event.fixed(field::TERMINATING_FLOW_IDS, id));
        })
    }

    fn end(&mut self, track: Track, time_ns: u64) -> io::Result<()> {
        self.event((track, time_ns, SLICE_END), |_, _| {})
    }

    fn value(&mut self, track: Track, _: &str, time_ns: u64, value: u64) -> io::Result<()> {
        self.event((track, time_ns, COUNTER), |event, _| {
            event.number(field::COUNTER_VALUE, signed(value) as u64);
        })
    }

    fn finish(mut self) -> io::Result<()> {
        // An empty file would not be recognised as a trace.
        if self.sequence_flags == STATE_CLEARED {
            self.packet(|_, _| {})?;
        }
        self.out.write_all(&self.buffer)
    }
}
