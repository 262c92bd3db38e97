//! Perfetto's protobuf trace, as one sequence of packets with interned text.

use std::io::{self, Write};

use prost::Message;
use rustc_hash::{FxHashMap, FxHashSet};

use super::protos::{
    CounterDescriptor, DebugAnnotation, InternedData, InternedString, ProcessDescriptor,
    ThreadDescriptor, Trace, TracePacket, TrackDescriptor, TrackEvent,
};
use super::sink::{Argument, Sink, Slice, Track, TrackKind};
use crate::signed;

const SLICE_BEGIN: i32 = 1;
const SLICE_END: i32 = 2;
const COUNTER: i32 = 4;
const STATE_CLEARED: u32 = 1;
const NEEDS_STATE: u32 = 2;

#[derive(Default)]
struct Interned(FxHashMap<String, u64>);

impl Interned {
    /// The number of `text`, which is added to `new` the first time.
    fn number(&mut self, text: &str, new: &mut Vec<InternedString>) -> u64 {
        self.0.get(text).copied().unwrap_or_else(|| {
            let (iid, text) = (self.0.len() as u64 + 1, text.to_owned());
            self.0.insert(text.clone(), iid);
            new.push(InternedString { iid, text });
            iid
        })
    }
}

pub(super) struct Perfetto<W> {
    out: W,
    buffer: Vec<u8>,
    names: Interned,
    keys: Interned,
    shared: FxHashSet<u64>,
}

impl<W: Write> Perfetto<W> {
    pub(super) fn new(out: W) -> Self {
        Self {
            out,
            buffer: Vec::new(),
            names: Interned::default(),
            keys: Interned::default(),
            shared: FxHashSet::default(),
        }
    }

    fn write(&mut self, mut packet: TracePacket) -> io::Result<()> {
        let is_first = self.buffer.is_empty();
        packet.trusted_packet_sequence_id = 1;
        packet.sequence_flags = if is_first { STATE_CLEARED } else { NEEDS_STATE };
        self.buffer.clear();
        Trace {
            packet: Some(packet),
        }
        .encode(&mut self.buffer)?;
        self.out.write_all(&self.buffer)
    }

    fn event(
        &mut self,
        time_ns: u64,
        event: TrackEvent,
        interned: Option<InternedData>,
    ) -> io::Result<()> {
        self.write(TracePacket {
            timestamp: Some(time_ns),
            track_event: Some(event),
            interned_data: interned,
            ..TracePacket::default()
        })
    }

    fn annotation(
        &mut self,
        key: &str,
        value: Argument<'_>,
        new: &mut InternedData,
    ) -> DebugAnnotation {
        let mut annotation = DebugAnnotation {
            name_iid: self.keys.number(key, &mut new.debug_annotation_names),
            ..DebugAnnotation::default()
        };
        match value {
            Argument::Bool(value) => annotation.bool_value = Some(value),
            Argument::Unsigned(value) => annotation.uint_value = Some(value),
            Argument::Signed(value) => annotation.int_value = Some(value),
            Argument::Float(value) => annotation.double_value = Some(value),
            Argument::Text(text) => annotation.string_value = Some(text.to_owned()),
            Argument::Shared(iid, text) => {
                annotation.string_value_iid = Some(iid);
                if self.shared.insert(iid) {
                    let text = text.to_owned();
                    new.debug_annotation_string_values
                        .push(InternedString { iid, text });
                }
            }
        }
        annotation
    }
}

fn on(track: Track, r#type: i32) -> TrackEvent {
    TrackEvent {
        r#type,
        track_uuid: track.id,
        ..TrackEvent::default()
    }
}

impl<W: Write> Sink for Perfetto<W> {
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
        self.write(TracePacket {
            track_descriptor: Some(descriptor),
            ..TracePacket::default()
        })
    }

    fn begin(&mut self, track: Track, slice: &Slice<'_>) -> io::Result<()> {
        let mut new = InternedData::default();
        let stack = slice.stack.map(|(_, text)| ("stack", text));
        let arguments = slice.arguments.iter().copied().chain(stack);
        let event = TrackEvent {
            debug_annotations: arguments
                .map(|(key, value)| self.annotation(key, value, &mut new))
                .collect(),
            name_iid: self.names.number(slice.name, &mut new.event_names),
            categories: vec![slice.category.to_owned()],
            flow_ids: slice.flows_out.clone(),
            terminating_flow_ids: slice.flows_in.clone(),
            ..on(track, SLICE_BEGIN)
        };
        self.event(
            slice.start_ns,
            event,
            Some(new).filter(|new| new.encoded_len() > 0),
        )
    }

    fn end(&mut self, track: Track, time_ns: u64) -> io::Result<()> {
        self.event(time_ns, on(track, SLICE_END), None)
    }

    fn value(&mut self, track: Track, _: &str, time_ns: u64, value: u64) -> io::Result<()> {
        let event = TrackEvent {
            counter_value: Some(signed(value)),
            ..on(track, COUNTER)
        };
        self.event(time_ns, event, None)
    }

    fn finish(mut self) -> io::Result<()> {
        // An empty file would not be recognised as a trace.
        if self.buffer.is_empty() {
            self.write(TracePacket::default())?;
        }
        Ok(())
    }
}
