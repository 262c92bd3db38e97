//! Layers and operations.

/// Declares an enum whose values each have a word that stands for them in logs and in output.
#[macro_export]
macro_rules! named {
    ($(#[$doc:meta])* $type:ident { $($(#[$about:meta])* $variant:ident = $name:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum $type {
            $($(#[$about])* $variant,)*
        }

        impl $type {
            /// Every value, in declaration order.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// The word used in logs and in output. It never changes.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }

            /// The inverse of [`Self::name`].
            pub fn from_name(name: &str) -> Option<Self> {
                Self::ALL.iter().copied().find(|value| value.name() == name)
            }
        }
    };
}

named! {
    /// The interface through which the program made a call, from the lowest up.
    Layer {
        /// Descriptors and paths.
        Posix = "posix",
        /// `FILE` streams. Such an event is the system call that the stream made; it does not
        /// appear again at the POSIX layer.
        Stdio = "stdio",
        /// Requests through an io_uring, each from its submission until its result is seen.
        IoUring = "io_uring",
        /// MPI's file interface. The POSIX calls that carry such a call out are events too.
        MpiIo = "mpiio",
        /// HDF5.
        Hdf5 = "hdf5",
        /// PnetCDF.
        PnetCdf = "pnetcdf",
        /// netCDF, which may work through either of those.
        NetCdf = "netcdf",
    }
}

impl Layer {
    /// The layers whose calls are carried out by other calls, which are events too.
    pub const LIBRARIES: &[Self] = Self::ALL.split_at(Self::MpiIo as usize).1;

    /// Whether it is one of [`Self::LIBRARIES`], so that its bytes appear again beneath it. An
    /// event of any other layer is a system call.
    #[inline(always)]
    pub const fn is_library(self) -> bool {
        self.library_index().is_some()
    }

    /// Whether its calls are on objects within a file, such as datasets, and not on the file's bytes.
    #[inline(always)]
    pub const fn has_objects(self) -> bool {
        self as u8 >= Self::Hdf5 as u8
    }

    /// Its position in [`Self::LIBRARIES`].
    #[inline(always)]
    pub const fn library_index(self) -> Option<usize> {
        (self as usize).checked_sub(Self::MpiIo as usize)
    }
}

named! {
    /// What a call does, whatever its name.
    Op {
        /// Opens or creates a file, or opens a directory.
        Open = "open",
        /// Closes a descriptor, stream or directory.
        Close = "close",
        /// Moves bytes out of a file: into the call's other file, if it has one.
        Read = "read",
        /// Moves bytes into a file.
        Write = "write",
        /// Sets or asks for the file position.
        Seek = "seek",
        /// Looks up a file's attributes, permissions or link target.
        Stat = "stat",
        /// Waits for data to reach storage.
        Sync = "sync",
        /// Sets a file's size.
        Truncate = "truncate",
        /// Reserves or frees a file's blocks.
        Allocate = "allocate",
        /// Renames a file.
        Rename = "rename",
        /// Removes a name.
        Unlink = "unlink",
        /// Makes a hard or symbolic link.
        Link = "link",
        /// Makes a directory.
        Mkdir = "mkdir",
        /// Removes a directory.
        Rmdir = "rmdir",
        /// Lists a directory.
        Readdir = "readdir",
        /// Duplicates a descriptor.
        Dup = "dup",
        /// Maps a file into memory.
        Map = "map",
        /// Changes a file's permissions, owner, times or extended attributes.
        Setattr = "setattr",
        /// Takes, tests or releases a lock on a file.
        Lock = "lock",
        /// Tells the kernel how a file will be used.
        Advise = "advise",
        /// Sets an MPI file view.
        View = "view",
        /// Enters or leaves netCDF's define mode.
        Define = "define",
        /// Carries out the transfers that were queued before.
        Wait = "wait",
        /// Anything else, including operations named by a later release.
        Other = "other",
    }
}
