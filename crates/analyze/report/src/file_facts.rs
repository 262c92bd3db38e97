//! What `info` says of an input as a file.

/// An input's container, as opposed to its records.
#[derive(Clone, Debug)]
pub struct FileFacts {
    /// Its name, as raw bytes.
    pub path: Vec<u8>,
    /// The format, as one word.
    pub format: String,
    /// The version of that format.
    pub format_version: u32,
    /// That version as people write it.
    pub version_name: String,
    /// Its size.
    pub size_bytes: u64,
    /// Whether it is complete and every checksum holds.
    pub whole: bool,
    /// Its sections, by kind.
    pub sections: Vec<SectionFacts>,
}

/// The sections of one kind.
#[derive(Clone, Debug, serde::Serialize)]
pub struct SectionFacts {
    /// The kind's name.
    pub kind: String,
    /// How many there are.
    pub count: u64,
    /// The space that they take.
    pub size_bytes: u64,
}
