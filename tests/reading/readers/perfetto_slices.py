"""Reads a trace with Perfetto's own message classes, and prints its slices and counters as JSON."""

import json
import sys
from collections import defaultdict

from perfetto.protos.perfetto.trace.perfetto_trace_pb2 import Trace, TrackEvent

with open(sys.argv[1], "rb") as file:
    trace = Trace.FromString(file.read())
whole = trace.ByteSize()
trace.DiscardUnknownFields()
assert trace.ByteSize() == whole, "a field has a number or a type that Perfetto does not know"
assert trace.packet[0].sequence_flags == 1

tracks, names, keys, texts = {}, {}, {}, {}
slices, counters, stacks = [], [], defaultdict(list)
for packet in trace.packet:
    interned = packet.interned_data
    names.update((it.iid, it.name) for it in interned.event_names)
    keys.update((it.iid, it.name) for it in interned.debug_annotation_names)
    texts.update((it.iid, it.str.decode()) for it in interned.debug_annotation_string_values)
    if packet.HasField("track_descriptor"):
        track = packet.track_descriptor
        assert track.uuid not in tracks and (not track.parent_uuid or track.parent_uuid in tracks)
        tracks[track.uuid] = track


def value(annotation):
    kind = annotation.WhichOneof("value")
    found = getattr(annotation, kind)
    return texts[found] if kind == "string_value_iid" else found


# As the trace processor does: in order of time, and an end closes the latest beginning.
events = (packet for packet in trace.packet if packet.HasField("track_event"))
for packet in sorted(events, key=lambda packet: packet.timestamp):
    event = packet.track_event
    track = tracks[event.track_uuid]
    title = track.name or track.thread.thread_name
    if event.type == TrackEvent.TYPE_SLICE_BEGIN:
        slices.append(
            {
                "name": names[event.name_iid],
                "pid": track.thread.pid or tracks[track.parent_uuid].process.pid,
                "track": title,
                "depth": len(stacks[track.uuid]),
                "start_ns": packet.timestamp,
                "end_ns": None,
                "args": {keys[it.name_iid]: value(it) for it in event.debug_annotations},
                "flows_out": list(event.flow_ids),
                "flows_in": list(event.terminating_flow_ids),
            }
        )
        stacks[track.uuid].append(slices[-1])
    elif event.type == TrackEvent.TYPE_SLICE_END:
        stacks[track.uuid].pop()["end_ns"] = packet.timestamp
    else:
        assert event.type == TrackEvent.TYPE_COUNTER and track.HasField("counter")
        counters.append({"track": title, "value": event.counter_value})
print(json.dumps({"slices": slices, "counters": counters}))
