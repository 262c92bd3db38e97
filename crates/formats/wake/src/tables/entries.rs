//! One entry of each table, both ways. The two functions of a pair list fields in the same order.

use std::collections::BTreeSet;

use wakeline_model::{
    Call, Exit, Layer, Location, LocationId, Module, ModuleId, Op, Process, ProcessId, Properties,
    Stack, Stamp,
};

use super::run::{decode_command, decode_duration, encode_command};
use crate::error::Fault;
use crate::wire::{Cursor, Put};

pub(crate) fn encode_call(out: &mut Vec<u8>, call: &Call) {
    out.bytes(&call.name);
    out.bytes(call.layer.name());
    out.bytes(call.op.name());
}

/// A call of an unknown layer reads as [`Op::Other`], since its bytes may appear again at a known
/// layer. The layer's name is added to `unknown_layers`.
pub(crate) fn decode_call(
    from: &mut Cursor<'_>,
    unknown_layers: &mut BTreeSet<String>,
) -> Result<Call, Fault> {
    let (name, layer, op) = (from.text()?.to_owned(), from.text()?, from.text()?);
    let (layer, op) = match Layer::from_name(layer) {
        Some(layer) => (layer, Op::from_name(op).unwrap_or(Op::Other)),
        None => {
            unknown_layers.insert(layer.to_owned());
            (Layer::Posix, Op::Other)
        }
    };
    Ok(Call::new(name, layer, op))
}

/// The properties follow all the calls of a section, where the first release does not look.
pub(crate) fn encode_properties(out: &mut Vec<u8>, calls: &[Call]) {
    calls.iter().for_each(|call| out.number(call.properties.0));
}

/// A section without them leaves each call with those of its name.
pub(crate) fn decode_properties(from: &mut Cursor<'_>, calls: &mut [Call]) -> Result<(), Fault> {
    if !from.is_empty() {
        for call in calls {
            call.properties = Properties(from.number()?);
        }
    }
    Ok(())
}

pub(crate) fn decode_name(from: &mut Cursor<'_>) -> Result<String, Fault> {
    from.text().map(String::from)
}

pub(crate) fn encode_module(out: &mut Vec<u8>, module: &Module) {
    out.bytes(&module.path);
    out.bytes(&module.build_id);
    out.option(module.stamp, |out, stamp| {
        out.number(stamp.inode);
        out.number(stamp.size);
        out.number(stamp.changed_ns);
    });
}

pub(crate) fn decode_module(from: &mut Cursor<'_>) -> Result<Module, Fault> {
    Ok(Module {
        path: from.bytes()?.into(),
        build_id: from.bytes()?.into(),
        stamp: from.option(|from| {
            Ok(Stamp {
                inode: from.number()?,
                size: from.number()?,
                changed_ns: from.number()?,
            })
        })?,
    })
}

pub(crate) fn encode_location(out: &mut Vec<u8>, location: &Location) {
    out.option(location.module, |out, module| out.number(module.0));
    out.number(location.address);
}

pub(crate) fn decode_location(from: &mut Cursor<'_>) -> Result<Location, Fault> {
    Ok(Location {
        module: from.option(Cursor::number)?.map(ModuleId),
        address: from.number()?,
        frames: Vec::new(),
    })
}

pub(crate) fn encode_stack(out: &mut Vec<u8>, stack: &Stack) {
    out.list(&stack.locations, |out, location| out.number(location.0));
    out.number(stack.cut);
}

pub(crate) fn decode_stack(from: &mut Cursor<'_>) -> Result<Stack, Fault> {
    Ok(Stack {
        locations: from.list(|from| from.number().map(LocationId))?,
        cut: from.flag()?,
    })
}

pub(crate) fn encode_process(out: &mut Vec<u8>, id: ProcessId, process: &Process) {
    out.number(id.0);
    out.number(process.start_ns);
    out.option(process.end_ns, |out, end_ns| {
        out.number(end_ns.saturating_sub(process.start_ns));
    });
    out.number(process.pid);
    out.option(process.parent, |out, parent| out.number(parent.0));
    out.option(process.rank, Put::number);
    out.bytes(&process.host);
    encode_command(out, &process.command);
    let (how, value): (u8, u8) = match process.exit {
        Exit::Unknown => (0, 0),
        Exit::Running => (1, 0),
        Exit::Code(code) => (2, code),
        Exit::Signal(signal) => (3, signal),
    };
    out.number(how);
    out.number(value);
}

pub(crate) fn decode_process(from: &mut Cursor<'_>) -> Result<(ProcessId, Process), Fault> {
    let id = ProcessId(from.number()?);
    let start_ns = from.number()?;
    let process = Process {
        start_ns,
        end_ns: decode_duration(from, start_ns)?.map(|duration_ns| start_ns + duration_ns),
        pid: from.number()?,
        parent: from.option(Cursor::number)?.map(ProcessId),
        rank: from.option(Cursor::number)?,
        host: from.text()?.to_owned(),
        command: decode_command(from)?,
        exit: match (from.number::<u64>()?, from.number()?) {
            (1, _) => Exit::Running,
            (2, code) => Exit::Code(code),
            (3, signal) => Exit::Signal(signal),
            _ => Exit::Unknown,
        },
    };
    Ok((id, process))
}
