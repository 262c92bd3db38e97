//! Where each CPython version keeps what is read of it, as byte offsets on 64-bit Linux.
//!
//! A minor version keeps its layout through its patch releases. The tracing tests include this
//! file and compile every number against the interpreters' own headers.

/// A field of an object, by its offset in a build with the GIL. See [`Layout::at`].
#[derive(Clone, Copy)]
pub struct Field(u64);

/// `PyObject.ob_type`.
pub const OBJECT_TYPE: Field = Field(8);
/// `PyVarObject.ob_size`, and `PyASCIIObject.length`.
pub const OBJECT_LENGTH: Field = Field(16);
/// `PyASCIIObject.hash`, and `PyBytesObject.ob_shash`.
pub const OBJECT_HASH: Field = Field(24);
/// `PyTypeObject.tp_name`.
pub const TYPE_NAME: Field = Field(24);
/// `PyTypeObject.tp_basicsize`.
pub const TYPE_BASIC_SIZE: Field = Field(32);
/// `PyTypeObject.tp_hash`.
pub const TYPE_HASH: Field = Field(120);
/// `PyBytesObject.ob_sval`.
pub const BYTES_DATA: Field = Field(32);
/// `PyASCIIObject.state`.
pub const STRING_STATE: Field = Field(32);

/// `PyObject.ob_refcnt`, with the GIL.
pub const OBJECT_REFERENCES: u64 = 0;
/// `PyObject.ob_ref_local`, without it.
pub const LOCAL_REFERENCES: u64 = 12;
/// `PyObject.ob_ref_shared`.
pub const SHARED_REFERENCES: u64 = 16;
/// `_Py_REF_SHARED_SHIFT`: the bits below are flags.
pub const SHARED_SHIFT: u64 = 2;
/// `_PyCodeArray.entries`.
pub const CODE_COPIES: u64 = 8;
/// `FRAME_OWNED_BY_GENERATOR`.
pub const OWNED_BY_GENERATOR: u8 = 1;
/// From this owner up, a frame only marks where an interpreter loop was entered.
pub const FIRST_ENTRY_OWNER: u8 = 3;

/// How much longer an object's header is in a free-threaded build.
const FREE_THREADED_HEADER: u64 = 16;

/// One minor version, with the GIL or without.
pub struct Layout {
    pub minor: u8,
    pub is_free_threaded: bool,
    pub thread: Thread,
    pub chain: Chain,
    pub loops: Option<Loops>,
    pub frame: FrameLayout,
    pub code: CodeLayout,
    pub string: StringLayout,
}

impl Layout {
    /// What tells it from the others.
    #[inline(always)]
    pub const fn build(&self) -> (u8, bool) {
        (self.minor, self.is_free_threaded)
    }

    #[inline(always)]
    pub const fn at(&self, field: Field) -> u64 {
        field.0 + self.is_free_threaded as u64 * FREE_THREADED_HEADER
    }
}

#[derive(Clone, Copy)]
pub enum Thread {
    Fixed(ThreadLayout),
    /// The interpreter itself says.
    Published(DebugOffsets),
}

#[derive(Clone, Copy)]
pub struct ThreadLayout {
    /// `_PyRuntimeState._finalizing`.
    pub finalizing: u64,
    /// `PyThreadState.thread_id`.
    pub id: u64,
    /// `PyThreadState.frame` or `current_frame`, unless [`Loops::top`] takes its place.
    pub top: u64,
    /// `PyThreadState.base_frame`: the end of the chain, which lies within the state.
    pub base_frame: Option<u64>,
    /// `PyThreadState.datastack_top`, which `datastack_limit` follows.
    pub unused_frames: Option<u64>,
}

/// Places in the `_Py_DebugOffsets` at the start of `_PyRuntime`. Each holds an offset.
#[derive(Clone, Copy)]
pub struct DebugOffsets {
    pub finalizing: u64,
    pub current_frame: u64,
    pub base_frame: Option<u64>,
    pub thread_id: u64,
    /// `datastack_top` follows the field that this one gives.
    pub datastack_chunk: u64,
    /// `interpreter_frame.previous`; then `executable`, `instr_ptr`, `localsplus` and `owner`.
    pub frame: u64,
    /// `code_object.filename`; then `name`, `qualname`, `linetable` and `firstlineno`.
    pub code: u64,
}

/// How a thread's frames lead to the interpreter loops that run them.
#[derive(Clone, Copy)]
pub enum Chain {
    /// Each frame is an object with a loop of its own.
    Objects,
    /// A flag marks each loop's outermost frame.
    Flagged {
        /// `_PyInterpreterFrame.is_entry`.
        flag: u64,
    },
    /// Each loop links in an entry frame that lies on the machine stack.
    EntryFrames,
}

/// The list of `CFrame` records, which loops keep on the machine stack from 3.10 to 3.12.
#[derive(Clone, Copy)]
pub struct Loops {
    /// `PyThreadState.cframe`.
    pub first: u64,
    /// `CFrame.previous`.
    pub previous: u64,
    /// `_PyCFrame.current_frame`.
    pub top: Option<u64>,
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
    /// `tlbc_index` and `PyCodeObject.co_tlbc`, where each thread runs its own copy of the code.
    pub copy: Option<(u64, u64)>,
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
    /// The byte of `state` that has `kind`, `compact` and `ascii`, and the first of their bits.
    pub kind: (u64, u8),
    /// The size of `PyASCIIObject`.
    pub ascii: u64,
    /// The size of `PyCompactUnicodeObject`.
    pub compact: u64,
}

const THREAD_3_9: ThreadLayout = ThreadLayout {
    finalizing: 16,
    id: 176,
    top: 24,
    base_frame: None,
    unused_frames: None,
};

const V3_9: Layout = Layout {
    minor: 9,
    is_free_threaded: false,
    thread: Thread::Fixed(THREAD_3_9),
    chain: Chain::Objects,
    loops: None,
    frame: FrameLayout {
        previous: 24,
        code: 32,
        instruction: 104,
        owner: 0,
        copy: None,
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
        kind: (0, 2),
        ascii: 48,
        compact: 72,
    },
};

const V3_10: Layout = Layout {
    minor: 10,
    loops: Some(Loops {
        first: 48,
        previous: 8,
        top: None,
    }),
    frame: FrameLayout {
        instruction: 96,
        ..V3_9.frame
    },
    ..V3_9
};

const V3_11: Layout = Layout {
    minor: 11,
    thread: Thread::Fixed(ThreadLayout {
        finalizing: 24,
        id: 152,
        unused_frames: Some(304),
        ..THREAD_3_9
    }),
    chain: Chain::Flagged { flag: 68 },
    loops: Some(Loops {
        first: 56,
        previous: 16,
        top: Some(8),
    }),
    frame: FrameLayout {
        previous: 48,
        code: 32,
        instruction: 56,
        owner: 69,
        copy: None,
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
    thread: Thread::Fixed(ThreadLayout {
        finalizing: 24,
        id: 136,
        unused_frames: Some(240),
        ..THREAD_3_9
    }),
    chain: Chain::EntryFrames,
    loops: Some(Loops {
        first: 56,
        previous: 8,
        top: Some(0),
    }),
    frame: FrameLayout {
        previous: 8,
        code: 0,
        instruction: 56,
        owner: 70,
        copy: None,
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
        ..V3_11.string
    },
    ..V3_11
};

const V3_13: Layout = Layout {
    minor: 13,
    thread: Thread::Published(DebugOffsets {
        finalizing: 32,
        current_frame: 184,
        base_frame: None,
        thread_id: 192,
        datastack_chunk: 208,
        frame: 232,
        code: 280,
    }),
    loops: None,
    code: CodeLayout {
        first_traceable: 184,
        size: 200,
        ..V3_12.code
    },
    ..V3_12
};

const V3_13T: Layout = Layout {
    is_free_threaded: true,
    code: CodeLayout {
        first_line: 84,
        file: 128,
        function: 144,
        line_table: 152,
        first_traceable: 200,
        size: 216,
    },
    string: StringLayout {
        ascii: 56,
        compact: 72,
        ..V3_13.string
    },
    ..V3_13
};

const V3_14: Layout = Layout {
    minor: 14,
    thread: Thread::Published(DebugOffsets {
        finalizing: 32,
        current_frame: 208,
        base_frame: None,
        thread_id: 216,
        datastack_chunk: 232,
        frame: 256,
        code: 320,
    }),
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

const V3_14T: Layout = Layout {
    is_free_threaded: true,
    frame: FrameLayout {
        owner: 78,
        copy: Some((72, 224)),
        ..V3_14.frame
    },
    code: CodeLayout {
        first_traceable: 208,
        size: 232,
        ..V3_13T.code
    },
    string: StringLayout {
        kind: (1, 0),
        ..V3_13T.string
    },
    ..V3_14
};

const V3_15: Layout = Layout {
    minor: 15,
    thread: Thread::Published(DebugOffsets {
        finalizing: 32,
        current_frame: 208,
        base_frame: Some(216),
        thread_id: 240,
        datastack_chunk: 256,
        frame: 320,
        code: 384,
    }),
    ..V3_14
};

const V3_15T: Layout = Layout {
    minor: 15,
    thread: V3_15.thread,
    ..V3_14T
};

/// Every version that is recognised.
pub const LAYOUTS: [Layout; 10] = [
    V3_9, V3_10, V3_11, V3_12, V3_13, V3_13T, V3_14, V3_14T, V3_15, V3_15T,
];
