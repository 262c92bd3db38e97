//! What the recorder is told of a call before it is made.

use wakeline_spool_format::{Call, Detail, Op, RecordKind};

/// A file as a call names it.
#[derive(Clone, Copy)]
pub struct FileName<'a> {
    /// The absolute path, or for a call that is only counted, the kind of file.
    pub path: &'a [u8],
    /// A number that always stands for this path, which saves repeating it; 0 if there is none.
    pub key: u64,
}

/// Something that can give its file's name when that has to be recorded.
pub trait Named {
    /// The name.
    fn name(&self) -> FileName<'_>;
}

/// A call about to be made.
#[derive(Clone, Copy)]
pub struct CallArgs<'a> {
    /// The function.
    pub call: Call,
    /// What it does.
    pub op: Op,
    /// The file.
    pub file: FileName<'a>,
    /// The second file of a rename, link or copy.
    pub other_file: Option<FileName<'a>>,
    /// The offset, if it is known already.
    pub offset: Option<u64>,
    /// The length asked for.
    pub requested: Option<u64>,
    /// The flags of an open.
    pub flags: Option<u32>,
    /// Calls that the stream's buffer served since its previous event.
    pub buffered_calls: u64,
    /// What only some kinds of call have to say.
    pub detail: Option<Detail>,
    /// When it started, for a call that is recorded afterwards.
    pub started: Option<u64>,
}

impl<'a> CallArgs<'a> {
    /// What its record counts as. Only calls that become events are [`RecordKind::Io`].
    #[inline(always)]
    pub(crate) fn kind(&self) -> RecordKind {
        match self.file.path {
            [b'/', ..] => RecordKind::Io,
            _ => RecordKind::ProcessEvent,
        }
    }

    /// A call with none of the optional details.
    #[inline(always)]
    pub fn new(call: Call, op: Op, file: FileName<'a>) -> Self {
        Self {
            call,
            op,
            file,
            other_file: None,
            offset: None,
            requested: None,
            flags: None,
            buffered_calls: 0,
            detail: None,
            started: None,
        }
    }
}
