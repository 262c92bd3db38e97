//! What each function counts as.

use wakeline_darshan::Direction;
use wakeline_model::{Call, Catalog, Layer, Op, Properties};

use super::common::direction;
use super::hdf5::Hdf5;
use super::pnetcdf::PnetCdf;

/// A function, as far as Darshan tells functions apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Posix(Posix),
    Stdio(Stdio),
    MpiIo(MpiIo),
    Hdf5(Hdf5),
    PnetCdf(PnetCdf),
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
    Transfer(Direction, Trigger),
}

/// Why a stream made a system call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trigger {
    /// A read or write that the recorder counts.
    Counted,
    /// One that it cannot count, such as the inline `getc_unlocked`.
    Unseen,
    /// A flush, seek or close.
    Control,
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
        Layer::Posix | Layer::IoUring => posix(call),
        Layer::Stdio => stdio(call).map_or(Kind::Uncounted, Kind::Stdio),
        Layer::MpiIo => mpiio(call).map_or(Kind::Uncounted, Kind::MpiIo),
        Layer::Hdf5 => Hdf5::of(call).map_or(Kind::Uncounted, Kind::Hdf5),
        Layer::PnetCdf => PnetCdf::of(call).map_or(Kind::Uncounted, Kind::PnetCdf),
        _ => Kind::Uncounted,
    };
    catalog.calls.iter().map(kind).collect()
}

fn posix(call: &Call) -> Kind {
    Kind::Posix(match call.op {
        Op::Mkdir | Op::Rmdir | Op::Readdir => return Kind::OnFolder,
        _ if call.has(Properties::ON_FOLDER) => return Kind::OnFolder,
        Op::Open => Posix::Open,
        Op::Dup => Posix::Dup,
        Op::Close => Posix::Close,
        Op::Seek => Posix::Seek,
        Op::Stat if call.has(Properties::GIVES_STATUS) => Posix::Stat,
        Op::Map => Posix::Map,
        Op::Sync if call.has(Properties::SYNCS_FILE) => Posix::Fsync,
        Op::Sync if call.has(Properties::SYNCS_DATA) => Posix::Fdatasync,
        Op::Rename => Posix::Rename,
        _ => {
            return direction(call)
                .map_or(Kind::Uncounted, |way| Kind::Posix(Posix::Transfer(way)));
        }
    })
}

fn stdio(call: &Call) -> Option<Stdio> {
    let trigger = if call.has(Properties::UNCOUNTED_ON_STREAM) {
        Trigger::Unseen
    } else if call.has(Properties::COUNTED_ON_STREAM) {
        Trigger::Counted
    } else {
        Trigger::Control
    };
    Some(match call.op {
        Op::Open => Stdio::Open,
        Op::Dup => Stdio::Fdopen,
        Op::Close => Stdio::Close,
        Op::Seek if call.has(Properties::SETS_POSITION) => Stdio::Seek,
        _ => Stdio::Transfer(direction(call)?, trigger),
    })
}

fn mpiio(call: &Call) -> Option<MpiIo> {
    let form = if call.has(Properties::SPLIT) {
        Form::Split
    } else if call.has(Properties::ASYNCHRONOUS) {
        Form::Nonblocking
    } else if call.has(Properties::COLLECTIVE) {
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
