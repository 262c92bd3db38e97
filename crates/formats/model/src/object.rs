//! The objects that libraries keep in files, and the arguments of calls that have more to say than numbers.

use std::fmt;
use std::sync::OnceLock;

use crate::{Layer, PathId};

/// A dataset of HDF5's, or a variable of netCDF's.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Object {
    /// Its library. A variable of a netCDF-4 file is a dataset too, and so two objects.
    pub layer: Layer,
    /// Its file.
    pub path: PathId,
    /// Its name there.
    pub name: String,
    /// The size of an element as the file has it.
    pub element_bytes: u64,
    /// The length of each dimension. The first is the longest that was seen; with another length in
    /// any other, it is another object.
    pub shape: Vec<u64>,
    /// The same for a chunk; empty if it has none.
    pub chunk: Vec<u64>,
    /// HDF5's numbers for its filters, in the order in which writes apply them.
    pub filters: Vec<u64>,
    /// The size of its chunk cache; 0 if it has none.
    pub cache_bytes: u64,
    /// Whether its first dimension can grow without limit, as a netCDF record variable's does.
    pub is_unlimited: bool,
}

impl Object {
    /// What stays the same as it grows, and the length of its first dimension.
    pub fn into_key(mut self) -> (Self, u64) {
        let length = self.shape.first_mut().map_or(0, std::mem::take);
        (self, length)
    }

    /// The inverse of [`Self::into_key`].
    #[must_use]
    pub fn with_length(mut self, length: u64) -> Self {
        if let Some(first) = self.shape.first_mut() {
            *first = length;
        }
        self
    }

    /// The names of its filters, or the numbers of those that have none here.
    pub fn filter_names(&self) -> Vec<String> {
        let name = |filter: &u64| {
            match filter {
                1 => "deflate",
                2 => "shuffle",
                3 => "fletcher32",
                4 => "szip",
                5 => "nbit",
                6 => "scaleoffset",
                307 => "bzip2",
                32000 => "lzf",
                32001 => "blosc",
                32004 => "lz4",
                32015 => "zstd",
                number => return number.to_string(),
            }
            .to_owned()
        };
        self.filters.iter().map(name).collect()
    }
}

/// One dimension of a regular selection. Blocks that adjoin are one block, whose stride is its length.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Slab {
    /// How many blocks.
    pub count: u64,
    /// The step from the start of one to the start of the next.
    pub stride: u64,
    /// The length of each.
    pub block: u64,
}

/// The elements that a call moved. The event's offset is that of the first corner, as if the object
/// lay in row-major order.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Selection {
    /// Every one.
    All,
    /// A slab in each dimension.
    Regular(Vec<Slab>),
    /// Points, or several boxes.
    Irregular {
        /// How many.
        pieces: u64,
        /// The lengths of the box around them.
        bounds: Vec<u64>,
    },
}

/// Lengths as `15×20`.
pub fn dimensions(lengths: impl IntoIterator<Item = impl ToString>) -> String {
    Vec::from_iter(lengths.into_iter().map(|it| it.to_string())).join("×")
}

/// `all`, `3×(4 of 2 every 5)` or `2 pieces within 6×5`.
impl fmt::Display for Selection {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let slab = |it: &Slab| match it.count {
            1 => it.block.to_string(),
            count => format!("({count} of {} every {})", it.block, it.stride),
        };
        match self {
            Self::Regular(slabs) if !slabs.is_empty() => {
                out.write_str(&dimensions(slabs.iter().map(slab)))
            }
            Self::Irregular { pieces, bounds } => {
                let noun = if *pieces == 1 { "piece" } else { "pieces" };
                write!(out, "{pieces} {noun} within {}", dimensions(bounds))
            }
            _ => out.write_str("all"),
        }
    }
}

/// Keys with their values.
pub type Hints = Vec<(String, String)>;

/// What many calls are given alike.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Arguments {
    /// Of a read or write of an object.
    Selection(Selection),
    /// Of an MPI file that is opened, or given hints.
    Hints {
        /// Those that the program passed.
        given: Hints,
        /// Those that the library then reported.
        in_effect: Hints,
    },
    /// Lost to damage, or of a kind that a later release added.
    Unknown,
}

impl Arguments {
    /// Whether the program gave the call anything that a text can show.
    pub(crate) fn has_text(&self) -> bool {
        match self {
            Self::Selection(_) => true,
            Self::Hints { given, .. } => !given.is_empty(),
            Self::Unknown => false,
        }
    }

    /// The selection, or the hints that the program passed as `KEY=VALUE; …`.
    fn text(&self) -> String {
        match self {
            Self::Selection(selection) => selection.to_string(),
            Self::Hints { given, .. } => {
                Vec::from_iter(given.iter().map(|(key, value)| format!("{key}={value}"))).join("; ")
            }
            Self::Unknown => String::new(),
        }
    }
}

/// The texts of a finished list of arguments, made when one is first needed. They say nothing that the
/// list does not, so any two are equal.
#[derive(Clone, Debug, Default, Eq)]
pub struct ArgumentTexts(OnceLock<Vec<String>>);

impl ArgumentTexts {
    pub(crate) fn get(&self, all: &[Arguments], index: usize) -> &str {
        &(self.0).get_or_init(|| all.iter().map(Arguments::text).collect())[index]
    }
}

impl PartialEq for ArgumentTexts {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}
