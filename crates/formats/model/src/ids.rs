//! Positions in the tables of a [`Catalog`](crate::Catalog), one type a table.

macro_rules! ids {
    ($($(#[$doc:meta])* $name:ident;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(pub u32);

        impl $name {
            /// The position in the table.
            #[inline]
            pub fn index(self) -> usize {
                self.0 as usize
            }
        }
    )*};
}

ids! {
    /// An entry of `Catalog::calls`.
    CallId;
    /// An entry of `Catalog::paths`.
    PathId;
    /// An entry of `Catalog::mounts`.
    MountId;
    /// An entry of `Catalog::objects`.
    ObjectId;
    /// An entry of `Catalog::arguments`.
    ArgumentsId;
    /// An entry of `Catalog::modules`.
    ModuleId;
    /// An entry of `Catalog::locations`.
    LocationId;
    /// An entry of `Catalog::stacks`.
    StackId;
    /// An entry of `Catalog::names`.
    NameId;
    /// An entry of `Catalog::processes`. Unlike a pid, it is never reused.
    ProcessId;
}
