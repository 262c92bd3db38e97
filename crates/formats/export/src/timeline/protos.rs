//! The fields of Perfetto's messages that are written, under their own names and numbers.

use prost::Message;

#[derive(Clone, PartialEq, Message)]
pub(super) struct TrackDescriptor {
    #[prost(uint64, tag = "1")]
    pub(super) uuid: u64,
    #[prost(string, tag = "2")]
    pub(super) name: String,
    #[prost(message, optional, tag = "3")]
    pub(super) process: Option<ProcessDescriptor>,
    #[prost(message, optional, tag = "4")]
    pub(super) thread: Option<ThreadDescriptor>,
    #[prost(uint64, tag = "5")]
    pub(super) parent_uuid: u64,
    #[prost(message, optional, tag = "8")]
    pub(super) counter: Option<CounterDescriptor>,
}

#[derive(Clone, PartialEq, Message)]
pub(super) struct ProcessDescriptor {
    #[prost(int32, tag = "1")]
    pub(super) pid: i32,
    #[prost(string, tag = "6")]
    pub(super) process_name: String,
}

#[derive(Clone, PartialEq, Message)]
pub(super) struct ThreadDescriptor {
    #[prost(int32, tag = "1")]
    pub(super) pid: i32,
    #[prost(int32, tag = "2")]
    pub(super) tid: i32,
    #[prost(string, tag = "5")]
    pub(super) thread_name: String,
}

/// The numbers of the fields that are written directly.
pub(super) mod field {
    /// Of `Trace`.
    pub const PACKET: u64 = 1;

    /// Of `TracePacket`.
    pub const TIMESTAMP: u64 = 8;
    pub const TRUSTED_PACKET_SEQUENCE_ID: u64 = 10;
    pub const TRACK_EVENT: u64 = 11;
    pub const INTERNED_DATA: u64 = 12;
    pub const SEQUENCE_FLAGS: u64 = 13;
    pub const TRACK_DESCRIPTOR: u64 = 60;

    /// Of `TrackEvent`.
    pub const DEBUG_ANNOTATIONS: u64 = 4;
    pub const TYPE: u64 = 9;
    pub const NAME_IID: u64 = 10;
    pub const TRACK_UUID: u64 = 11;
    pub const CATEGORIES: u64 = 22;
    pub const COUNTER_VALUE: u64 = 30;
    pub const FLOW_IDS: u64 = 47;
    pub const TERMINATING_FLOW_IDS: u64 = 48;

    /// Of `DebugAnnotation`.
    pub const ANNOTATION_NAME_IID: u64 = 1;
    pub const BOOL_VALUE: u64 = 2;
    pub const UINT_VALUE: u64 = 3;
    pub const INT_VALUE: u64 = 4;
    pub const DOUBLE_VALUE: u64 = 5;
    pub const STRING_VALUE: u64 = 6;
    pub const STRING_VALUE_IID: u64 = 17;

    /// Of `InternedData`.
    pub const EVENT_NAMES: u64 = 2;
    pub const DEBUG_ANNOTATION_NAMES: u64 = 3;
    pub const DEBUG_ANNOTATION_STRING_VALUES: u64 = 29;

    /// Of each of those.
    pub const IID: u64 = 1;
    pub const TEXT: u64 = 2;
}

#[derive(Clone, PartialEq, Message)]
pub(super) struct CounterDescriptor {}
