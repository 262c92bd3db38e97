//! What a trace says about itself before its first instruction.

use crate::container::Container;

/// A trace's record format.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// DynamoRIO's final format.
    Drmemtrace,
    /// ChampSim's 64-byte records.
    ChampSim,
    /// ChampSim's 96-byte records, as in the CloudSuite traces.
    ChampSimCloudSuite,
}

impl Format {
    /// Its name in lower case.
    pub fn name(self) -> &'static str {
        match self {
            Self::Drmemtrace => "drmemtrace",
            Self::ChampSim => "champsim",
            Self::ChampSimCloudSuite => "champsim-cloudsuite",
        }
    }
}

/// The processor that was traced.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Architecture {
    /// 64-bit x86.
    X86_64,
    /// 32-bit x86.
    X86,
    /// 64-bit Arm.
    Aarch64,
    /// 32-bit Arm.
    Arm,
}

impl Architecture {
    /// Its name in lower case.
    pub fn name(self) -> &'static str {
        match self {
            Self::X86_64 => "x86-64",
            Self::X86 => "x86",
            Self::Aarch64 => "aarch64",
            Self::Arm => "arm",
        }
    }
}

/// What [`Reader::code`](crate::Reader::code) gives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Encodings {
    /// The processor's own instruction bytes.
    Native,
    /// DynamoRIO's synthetic encodings, which hold registers and a category.
    RegisterDependences,
}

impl Encodings {
    /// Its name in lower case.
    pub fn name(self) -> &'static str {
        match self {
            Self::Native => "native",
            Self::RegisterDependences => "register-dependences",
        }
    }
}

/// The facts at the start of a trace file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Header {
    /// The record format.
    pub format: Format,
    /// How the records are packed.
    pub container: Container,
    /// The drmemtrace version.
    pub version: Option<u32>,
    /// `None` in version 1 and in ChampSim traces, which do not say.
    pub architecture: Option<Architecture>,
    /// `None` if the trace has no instruction bytes.
    pub encodings: Option<Encodings>,
    /// Whether the tracer left out accesses that hit in its own cache, or all data accesses.
    pub filtered: bool,
    /// Whether each file is a core on which threads take turns.
    pub core_sharded: bool,
    /// Fetched instructions in each zip member.
    pub chunk_instructions: Option<u64>,
}

impl Header {
    pub(crate) fn new(format: Format, container: Container) -> Self {
        Self {
            format,
            container,
            version: None,
            architecture: None,
            encodings: None,
            filtered: false,
            core_sharded: false,
            chunk_instructions: None,
        }
    }
}
