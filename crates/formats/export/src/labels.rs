//! Frames and processes as text, for formats that have no fields for their parts.

use std::borrow::Cow;

use wakeline_model::{Catalog, Process, StackFrame, StackId};

pub(crate) fn text(bytes: &[u8]) -> Cow<'_, str> {
    String::from_utf8_lossy(bytes)
}

fn last_part(path: &[u8]) -> Cow<'_, str> {
    text(path.rsplit(|&byte| byte == b'/').next().unwrap_or(path))
}

/// The function's name, or else `module+0xoffset`.
pub(crate) fn function<'a>(found: &StackFrame<'a>) -> Cow<'a, str> {
    match (found.frame.function.as_deref(), found.module) {
        (Some(name), _) => name.into(),
        (None, Some(module)) => format!("{}+{:#x}", last_part(&module.path), found.address).into(),
        (None, None) => format!("{:#x}", found.address).into(),
    }
}

/// `save (/src/solver.c:30)`.
pub(crate) fn frame(found: &StackFrame<'_>) -> String {
    match found.frame.file.as_deref().zip(found.frame.line) {
        Some((file, line)) => format!("{} ({file}:{line})", function(found)),
        None => function(found).into_owned(),
    }
}

/// That of a stack's site; empty if it has none.
pub(crate) fn site(catalog: &Catalog, stack: StackId) -> String {
    catalog
        .site(stack)
        .map_or_else(String::new, |it| frame(&it))
}

/// `rank 3: solver on node1`.
pub(crate) fn process(process: &Process) -> String {
    let program = process
        .command
        .first()
        .map_or("process".into(), |path| last_part(path));
    match process.rank {
        Some(rank) if process.host.is_empty() => format!("rank {rank}: {program}"),
        Some(rank) => format!("rank {rank}: {program} on {}", process.host),
        None => program.into_owned(),
    }
}
