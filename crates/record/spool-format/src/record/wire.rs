//! The numbers that the encoder and the decoder share.

/// A record's first byte. Those of a begin and a return also say which fields follow.
pub(crate) mod tag {
    pub const CONTEXT: u8 = 1;
    pub const FILE: u8 = 2;
    pub const MODULE: u8 = 3;
    pub const STACK: u8 = 4;
    pub const SUBMITTED: u8 = 5;
    pub const WITHDRAWN: u8 = 6;
    pub const STARTED: u8 = 7;
    pub const FORKED: u8 = 8;
    pub const LAUNCHED: u8 = 9;
    pub const LAUNCH_FAILED: u8 = 10;
    pub const EXITING: u8 = 11;
    pub const REAPED: u8 = 12;
    pub const UNSEEN: u8 = 13;
    pub const COMPLETED: u8 = 14;
    pub const PYTHON_CODE: u8 = 15;
    pub const WITHIN: u8 = 16;
    pub const ENTER: u8 = 17;
    pub const LEAVE: u8 = 18;
    pub const OPEN: u8 = 19;
    pub const CLOSE: u8 = 20;
    pub const ATTRIBUTE: u8 = 21;
    pub const PACKET: u8 = 22;
    pub const JAVA_CODE: u8 = 30;
    pub const SOURCE_LINE: u8 = 31;
    pub const PARENT_CALL: u8 = 32;
    pub const RANKED: u8 = 33;
    pub const ADDRESSES: u8 = 34;
    pub const ROOT_CLOCK: u8 = 35;
    pub const SPAWNED: u8 = 36;
    pub const CROSSED: u8 = 37;
    pub const ENTERED: u8 = 38;
    pub const EXIT: u8 = 39;
    pub const FILE_STATUS: u8 = 40;
    pub const STRIPED: u8 = 41;
    pub const LINKED: u8 = 42;
    pub const SAMPLED: u8 = 43;
    pub const LOADED: u8 = 44;
    pub const COUNTED: u8 = 45;
    pub const DISCOUNTED_WRITES: u8 = 46;
    pub const BYPASSED: u8 = 47;

    /// The first byte of three words: with the call's code and its file and stack, its time and
    /// length, and its offset.
    pub const TRANSFER: u8 = 48;
    /// The first byte of one word, with the duration of a transfer that moved all its bytes.
    pub const TRANSFERRED: u8 = 49;

    pub const STRETCH_BEGAN: u8 = 50;
    pub const STRETCH_ENDED: u8 = 51;

    pub const BEGIN: u8 = 0x80;
    pub const RETURNED: u8 = 0x40;

    pub const HAS_OFFSET: u8 = 1;
    /// The length requested, or the bytes moved.
    pub const HAS_LENGTH: u8 = 2;
    /// The other file, or the offset in it.
    pub const HAS_OTHER: u8 = 4;
    pub const HAS_STACK: u8 = 8;
    pub const HAS_FLAGS: u8 = 16;
    pub const HAS_BUFFERED: u8 = 32;
    pub const HAS_DETAIL: u8 = 64;
    pub const HAS_FILE: u8 = 8;
    pub const HAS_ERRNO: u8 = 8;
    pub const IS_UNCERTAIN: u8 = 16;
}

/// What comes before an attribute's value.
pub(crate) mod scalar_tag {
    pub const BOOL: u64 = 0;
    pub const INTEGER: u64 = 1;
    pub const FLOAT: u64 = 2;
    pub const TEXT: u64 = 3;
}

/// In a stack, the module numbers are shifted past these.
pub(crate) mod frame_tag {
    pub const WHOLE: u64 = 0;
    pub const CUT: u64 = 1;
    pub const GENERATED: u64 = 2;
    pub const FIRST_MODULE: u64 = 3;
}

/// How many low bits of a call's code hold its operation.
pub(crate) const OP_BITS: u32 = 5;

/// In a [`SimpleTransfer`](crate::SimpleTransfer), the stack of a call that has none.
pub(crate) const NO_STACK: u32 = (1 << 20) - 1;

/// Bytes that are still to be decoded.
#[derive(Clone, Debug)]
pub(crate) struct Input<'a>(pub(crate) &'a [u8]);
