//! What each function counts as.

use wakeline_darshan::Direction;
use wakeline_model::{Call, Catalog, Layer, Op};

/// A function, as far as Darshan tells functions apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Posix(Posix),
    Stdio(Stdio),
    MpiIo(MpiIo),
    /// It shows that its path is a folder.
    OnFolder,
    /// Darshan has no counter for it.
    Uncounted,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Posix {
    Open,
    Dup,
    Close,
    Transfer(Direction),
    Seek,
    Stat,
    Map,
    Fsync,
    Fdatasync,
    Rename,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stdio {
    Open,
    Fdopen,
    Close,
    Seek,
    Transfer(Direction, Cause),
}

/// Why a stream made a system call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    /// A read or write that the recorder counts.
    Counted,
    /// One that it cannot count, such as the inline `getc_unlocked`.
    Unseen,
    /// A flush, seek or close.
    Upkeep,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MpiIo {
    Open,
    Close,
    Transfer(Direction, Form),
    Sync,
    View,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    Independent,
    Collective,
    Split,
    Nonblocking,
}

/// By call id.
pub fn kinds(catalog: &Catalog) -> Vec<Kind> {
    let kind = |call: &Call| match call.layer {
        Layer::Posix => posix(call),
        Layer::Stdio => stdio(call).map_or(Kind::Uncounted, Kind::Stdio),
        Layer::MpiIo => mpiio(call).map_or(Kind::Uncounted, Kind::MpiIo),
    };
    catalog.calls.iter().map(kind).collect()
}

fn has_any(call: &Call, parts: &[&str]) -> bool {
    parts.iter().any(|part| call.name.contains(part))
}

fn direction(call: &Call) -> Option<Direction> {
    match call.op {
        Op::Read => Some(Direction::Read),
        Op::Write => Some(Direction::Write),
        _ => None,
    }
}

fn posix(call: &Call) -> Kind {
    let has = |parts: &[&str]| has_any(call, parts);
    Kind::Posix(match call.op {
        Op::Mkdir | Op::Rmdir | Op::Readdir => return Kind::OnFolder,
        _ if has(&["opendir", "closedir"]) => return Kind::OnFolder,
        Op::Open => Posix::Open,
        Op::Dup => Posix::Dup,
        Op::Close => Posix::Close,
        Op::Seek => Posix::Seek,
        Op::Stat if has(&["stat"]) && !has(&["statfs", "statvfs"]) => Posix::Stat,
        Op::Map => Posix::Map,
        Op::Sync if has(&["fsync"]) => Posix::Fsync,
        Op::Sync if has(&["fdatasync"]) => Posix::Fdatasync,
        Op::Rename => Posix::Rename,
        _ => {
            return direction(call)
                .map_or(Kind::Uncounted, |way| Kind::Posix(Posix::Transfer(way)));
        }
    })
}

fn stdio(call: &Call) -> Option<Stdio> {
    let has = |parts: &[&str]| has_any(call, parts);
    let cause = if has(&["flow", "stdio", "dprintf"]) {
        Cause::Unseen
    } else if has(&[
        "flush", "close", "exit", "open", "seek", "tell", "pos", "rewind", "setvbuf",
    ]) {
        Cause::Upkeep
    } else {
        Cause::Counted
    };
    Some(match call.op {
        Op::Open => Stdio::Open,
        Op::Dup => Stdio::Fdopen,
        Op::Close => Stdio::Close,
        Op::Seek if has(&["seek", "setpos", "rewind"]) => Stdio::Seek,
        _ => Stdio::Transfer(direction(call)?, cause),
    })
}

fn mpiio(call: &Call) -> Option<MpiIo> {
    let has = |parts: &[&str]| has_any(call, parts);
    let form = if has(&["_iread", "_iwrite"]) {
        Form::Nonblocking
    } else if has(&["_begin"]) {
        Form::Split
    } else if has(&["_all", "_ordered"]) {
        Form::Collective
    } else {
        Form::Independent
    };
    Some(match call.op {
        Op::Open => MpiIo::Open,
        Op::Close => MpiIo::Close,
        Op::Sync => MpiIo::Sync,
        Op::View => MpiIo::View,
        _ => MpiIo::Transfer(direction(call)?, form),
    })
}
