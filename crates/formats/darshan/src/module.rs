//! Darshan's modules, each of which has a region of the log.

use crate::counters::{self, Names};

macro_rules! modules {
    ($($(#[$doc:meta])* $variant:ident = $name:literal, $newest:literal;)*) => {
        /// One kind of record.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[non_exhaustive]
        pub enum Module {
            $($(#[$doc])* $variant,)*
        }

        impl Module {
            /// Every module, in order of slot.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// The name that Darshan's tools print.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }

            /// The newest version of its records that this crate reads.
            pub fn newest_version(self) -> u32 {
                match self {
                    $(Self::$variant => $newest,)*
                }
            }
        }
    };
}

modules! {
    /// Calls on descriptors and paths.
    Posix = "POSIX", 4;
    /// MPI's file interface.
    MpiIo = "MPI-IO", 3;
    /// HDF5 files.
    H5f = "H5F", 3;
    /// HDF5 datasets.
    H5d = "H5D", 2;
    /// PnetCDF files.
    PnetcdfFile = "PNETCDF_FILE", 3;
    /// PnetCDF variables.
    PnetcdfVar = "PNETCDF_VAR", 1;
    /// A job's place on a Blue Gene/Q.
    Bgq = "BG/Q", 2;
    /// How files are striped on Lustre.
    Lustre = "LUSTRE", 2;
    /// Calls on `FILE` streams.
    Stdio = "STDIO", 2;
    /// Each POSIX read and write.
    DxtPosix = "DXT_POSIX", 2;
    /// Each MPI-IO read and write.
    DxtMpiIo = "DXT_MPIIO", 3;
    /// The MDHIM key-value store.
    Mdhim = "MDHIM", 1;
    /// The routers of a Cray XC.
    Apxc = "APXC", 1;
    /// MPI's communication.
    Apmpi = "APMPI", 1;
    /// Bytes over time.
    Heatmap = "HEATMAP", 1;
    /// Files of the DAOS file system.
    Dfs = "DFS", 1;
    /// DAOS objects.
    Daos = "DAOS", 1;
}

impl Module {
    /// Its slot in the header of a 3.41 log. Slot 0 is unused.
    pub fn slot(self) -> usize {
        self as usize + 1
    }

    /// Whether it lists single reads and writes.
    pub fn is_dxt(self) -> bool {
        matches!(self, Self::DxtPosix | Self::DxtMpiIo)
    }

    /// The names of its counters, if its records are [`CounterRecord`](crate::CounterRecord)s.
    pub fn counter_names(self) -> Option<Names> {
        Some(match self {
            Self::Posix => counters::posix::NAMES,
            Self::MpiIo => counters::mpiio::NAMES,
            Self::H5f => counters::h5f::NAMES,
            Self::H5d => counters::h5d::NAMES,
            Self::PnetcdfFile => counters::pnetcdf_file::NAMES,
            Self::PnetcdfVar => counters::pnetcdf_var::NAMES,
            Self::Bgq => counters::bgq::NAMES,
            Self::Stdio => counters::stdio::NAMES,
            Self::Mdhim => counters::mdhim::NAMES,
            Self::Dfs => counters::dfs::NAMES,
            Self::Daos => counters::daos::NAMES,
            _ => return None,
        })
    }
}

impl std::fmt::Display for Module {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(self.name())
    }
}
