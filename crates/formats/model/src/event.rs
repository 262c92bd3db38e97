//! One I/O call.

use wakeline_calls::{Detail, Layer, Op, Properties};

use crate::{ArgumentsId, CallId, NameId, ObjectId, PathId, ProcessId, StackId};

/// A function that programs call.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Call {
    /// Its name, such as `pwrite64`.
    pub name: String,
    /// The interface it belongs to.
    pub layer: Layer,
    /// What it did. One name can have several entries: `fclose` may write, and then closes.
    pub op: Op,
    /// What else is known of the function.
    pub properties: Properties,
}

impl Call {
    /// A call with the properties that the table of functions gives that name, if any.
    pub fn new(name: impl Into<String>, layer: Layer, op: Op) -> Self {
        let name = name.into();
        let known = wakeline_calls::Call::from_name(&name);
        Self {
            properties: known.map_or(Properties::NONE, wakeline_calls::Call::properties),
            name,
            layer,
            op,
        }
    }

    /// Whether the function has any of these properties.
    #[inline]
    pub fn has(&self, properties: Properties) -> bool {
        self.properties.intersects(properties)
    }
}

/// One call of a library, as named by its own event and by the events that carry it out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ParentCall {
    /// The function.
    pub call: CallId,
    /// Counts the process's calls in that layer from 1; 0 if it is not known which this is.
    pub number: u32,
}

/// For each of [`Layer::LIBRARIES`], the call that an event is, or is part of.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Parents([(u32, u32); Layer::LIBRARIES.len()]);

impl Parents {
    /// The call in that layer.
    #[inline(always)]
    pub fn get(&self, layer: Layer) -> Option<ParentCall> {
        let (call, number) = self.0[layer.library_index()?];
        let call = CallId(call.checked_sub(1)?);
        Some(ParentCall { call, number })
    }

    /// The same calls, but for the one in `layer`.
    #[inline(always)]
    #[must_use]
    pub fn with(mut self, layer: Layer, parent: Option<ParentCall>) -> Self {
        if let Some(index) = layer.library_index() {
            self.0[index] = parent.map_or((0, 0), |it| (it.call.0.wrapping_add(1), it.number));
        }
        self
    }

    /// Whether there is none.
    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// Each call, from the lowest layer up.
    #[inline(always)]
    pub fn iter(self) -> impl Iterator<Item = (Layer, ParentCall)> {
        (Layer::LIBRARIES.iter()).filter_map(move |layer| Some((*layer, self.get(*layer)?)))
    }

    /// The nearest call that an event of `layer` helps to carry out.
    #[inline(always)]
    pub fn above(self, layer: Layer) -> Option<ParentCall> {
        Some(self.iter().find(|(its, _)| *its > layer)?.1)
    }

    /// The same calls, in the ids of another catalog.
    #[inline]
    #[must_use]
    pub fn translated(self, id: impl Fn(CallId) -> CallId) -> Self {
        self.iter()
            .fold(self, |all, (layer, ParentCall { call, number })| {
                all.with(
                    layer,
                    Some(ParentCall {
                        call: id(call),
                        number,
                    }),
                )
            })
    }
}

/// One I/O call on one file. A field is `None` where it does not apply or was not measured.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Event {
    /// When the call began, counted from the start of the run.
    pub start_ns: u64,
    /// How long it took; `None` if it never returned, or has not yet.
    pub duration_ns: Option<u64>,
    /// The calling process.
    pub process: ProcessId,
    /// The calling thread, as the kernel numbers it.
    pub tid: u32,
    /// The function called.
    pub call: CallId,
    /// The file.
    pub path: PathId,
    /// The new name of a rename or link, or the other end of a copy.
    pub other_path: Option<PathId>,
    /// The callers; `None` if stacks were off.
    pub stack: Option<StackId>,
    /// Where a read, write, mapping or allocation began, or where a seek ended.
    pub offset: Option<u64>,
    /// The bytes that a finished read or write moved: 0 if it failed.
    pub bytes: Option<u64>,
    /// The length that the program asked to move, map, allocate or truncate to.
    pub requested: Option<u64>,
    /// The error, or 0.
    pub errno: u32,
    /// The `O_*` flags of an open.
    pub flags: Option<u32>,
    /// Calls on the same stream that its buffer served since the stream's previous event.
    pub buffered_calls: u64,
    /// The libraries' calls that it is part of. In its own layer, that is this call itself.
    pub parents: Parents,
    /// The dataset or variable that it is on, or else that its nearest parent with one is on.
    pub object: Option<ObjectId>,
    /// Its selection or its hints.
    pub arguments: Option<ArgumentsId>,
    /// The name of the innermost span that the thread was in.
    pub span: Option<NameId>,
    /// What only some kinds of call have to say.
    pub detail: Option<Detail>,
}
