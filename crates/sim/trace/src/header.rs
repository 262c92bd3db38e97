//! What a trace says about itself before its first instruction.

use wakeline_calls::named;

use crate::container::Container;

named! {
    /// A trace's record format.
    Format {
        /// DynamoRIO's final format.
        Drmemtrace = "drmemtrace",
        /// ChampSim's 64-byte records.
        ChampSim = "champsim",
        /// ChampSim's 96-byte records, as in the CloudSuite traces.
        ChampSimCloudSuite = "champsim-cloudsuite",
    }
}

named! {
    /// The processor that was traced.
    Architecture {
        /// 64-bit x86.
        X86_64 = "x86-64",
        /// 32-bit x86.
        X86 = "x86",
        /// 64-bit Arm.
        Aarch64 = "aarch64",
        /// 32-bit Arm.
        Arm = "arm",
    }
}

named! {
    /// What [`Reader::code`](crate::Reader::code) gives.
    Encodings {
        /// The processor's own instruction bytes.
        Native = "native",
        /// DynamoRIO's synthetic encodings, which hold registers and a category.
        RegisterDependences = "register-dependences",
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
