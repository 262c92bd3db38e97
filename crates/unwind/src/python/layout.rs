//! Where each CPython version keeps what is read of it, as byte offsets on x86-64.
//!
//! A minor version keeps its layout through its patch releases. The tracing tests include this
//! file and compile every number against the interpreters' own headers.

/// `PyObject.ob_refcnt`.
pub const OBJECT_REFERENCES: u64 = 0;
/// `PyObject.ob_type`.
pub const OBJECT_TYPE: u64 = 8;
/// `PyVarObject.ob_size`, and `PyASCIIObject.length`.
pub const OBJECT_LENGTH: u64 = 16;
/// `PyASCIIObject.hash`, and `PyBytesObject.ob_shash`.
pub const OBJECT_HASH: u64 = 24;
/// `PyTypeObject.tp_name`.
pub const TYPE_NAME: u64 = 24;
/// `PyTypeObject.tp_basicsize`.
pub const TYPE_BASIC_SIZE: u64 = 32;
/// `PyTypeObject.tp_hash`.
pub const TYPE_HASH: u64 = 120;
/// `PyBytesObject.ob_sval`.
pub const BYTES_DATA: u64 = 32;
/// `PyASCIIObject.state`.
pub const STRING_STATE: u64 = 32;
/// `FRAME_OWNED_BY_GENERATOR`.
pub const OWNED_BY_GENERATOR: u8 = 1;
/// From this owner up, a frame only marks where an interpreter loop was entered.
pub const FIRST_ENTRY_OWNER: u8 = 3;

/// One minor version.
pub struct Layout {
    pub minor: u8,
    /// `_PyRuntimeState._finalizing`.
    pub finalizing_thread: u64,
    /// `PyThreadState.thread_id`.
    pub thread_id: u64,
    /// `PyThreadState.datastack_top`, which `datastack_limit` follows.
    pub unused_frames: Option<u64>,
    pub chain: Chain,
    pub frame: FrameLayout,
    pub code: CodeLayout,
    pub string: StringLayout,
}

/// How a thread state leads to its frames, and to the interpreter loops that run them.
#[derive(Clone, Copy)]
pub enum Chain {
    /// Each frame is an object with a loop of its own, which keeps a `CFrame` on the machine stack.
    Objects {
        /// `PyThreadState.frame`.
        top: u64,
        loops: Loops,
    },
    /// A flag marks each loop's outermost frame.
    Flagged {
        /// `_PyCFrame.current_frame`.
        top: u64,
        loops: Loops,
        /// `_PyInterpreterFrame.is_entry`.
        flag: u64,
    },
    /// Each loop links in an entry frame that lies on the machine stack.
    EntryFrames {
        /// In the version that still has them.
        loops: Option<Loops>,
        /// `current_frame`, in the `_PyCFrame` or else in the thread state.
        top: u64,
    },
}

/// The list of `CFrame` records.
#[derive(Clone, Copy)]
pub struct Loops {
    /// `PyThreadState.cframe`.
    pub first: u64,
    /// `CFrame.previous`.
    pub previous: u64,
}

/// `PyFrameObject` for [`Chain::Objects`], and otherwise `_PyInterpreterFrame`.
#[derive(Clone, Copy)]
pub struct FrameLayout {
    pub previous: u64,
    pub code: u64,
    /// An index in a frame object, and otherwise a pointer.
    pub instruction: u64,
    /// Not in a frame object.
    pub owner: u64,
}

/// `PyCodeObject`.
#[derive(Clone, Copy)]
pub struct CodeLayout {
    pub first_line: u64,
    pub file: u64,
    /// `co_qualname`, or `co_name` before there was one.
    pub function: u64,
    pub line_table: u64,
    /// `_co_firsttraceable`; not for [`Chain::Objects`].
    pub first_traceable: u64,
    /// `PyCode_Type.tp_basicsize`. Except for [`Chain::Objects`], the instructions start there.
    pub size: u64,
}

/// The headers that precede a string's characters.
#[derive(Clone, Copy)]
pub struct StringLayout {
    /// The size of `PyASCIIObject`.
    pub ascii: u64,
    /// The size of `PyCompactUnicodeObject`.
    pub compact: u64,
}

const V3_10: Layout = Layout {
    minor: 10,
    finalizing_thread: 16,
    thread_id: 176,
    unused_frames: None,
    chain: Chain::Objects {
        top: 24,
        loops: Loops {
            first: 48,
            previous: 8,
        },
    },
    frame: FrameLayout {
        previous: 24,
        code: 32,
        instruction: 96,
        owner: 0,
    },
    code: CodeLayout {
        first_line: 40,
        file: 104,
        function: 112,
        line_table: 120,
        first_traceable: 0,
        size: 176,
    },
    string: StringLayout {
        ascii: 48,
        compact: 72,
    },
};

const V3_11: Layout = Layout {
    minor: 11,
    finalizing_thread: 24,
    thread_id: 152,
    unused_frames: Some(304),
    chain: Chain::Flagged {
        top: 8,
        loops: Loops {
            first: 56,
            previous: 16,
        },
        flag: 68,
    },
    frame: FrameLayout {
        previous: 48,
        code: 32,
        instruction: 56,
        owner: 69,
    },
    code: CodeLayout {
        first_line: 72,
        file: 112,
        function: 128,
        line_table: 136,
        first_traceable: 168,
        size: 184,
    },
    ..V3_10
};

const V3_12: Layout = Layout {
    minor: 12,
    finalizing_thread: 24,
    thread_id: 136,
    unused_frames: Some(240),
    chain: Chain::EntryFrames {
        loops: Some(Loops {
            first: 56,
            previous: 8,
        }),
        top: 0,
    },
    frame: FrameLayout {
        previous: 8,
        code: 0,
        instruction: 56,
        owner: 70,
    },
    code: CodeLayout {
        first_line: 68,
        first_traceable: 176,
        size: 192,
        ..V3_11.code
    },
    string: StringLayout {
        ascii: 40,
        compact: 56,
    },
};

const V3_13: Layout = Layout {
    minor: 13,
    finalizing_thread: 608,
    thread_id: 152,
    chain: Chain::EntryFrames {
        loops: None,
        top: 72,
    },
    code: CodeLayout {
        first_traceable: 184,
        size: 200,
        ..V3_12.code
    },
    ..V3_12
};

const V3_14: Layout = Layout {
    minor: 14,
    finalizing_thread: 784,
    frame: FrameLayout {
        owner: 74,
        ..V3_13.frame
    },
    code: CodeLayout {
        first_traceable: 192,
        size: 208,
        ..V3_13.code
    },
    ..V3_13
};

/// Every version that is recognised.
pub const LAYOUTS: [Layout; 5] = [V3_10, V3_11, V3_12, V3_13, V3_14];
