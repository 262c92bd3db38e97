//! The code that stacks point into.

use super::wire::Input;

/// Inode, size and change time in nanoseconds of a binary that has no build id.
pub type Stamp = [u64; 3];

/// A loaded executable or library.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Module<'a> {
    /// Its file.
    pub path: &'a [u8],
    /// Its build id; empty if it has none.
    pub build_id: &'a [u8],
    /// The identity of the file, if it has no build id and is still the one that was loaded.
    pub stamp: Option<Stamp>,
}

impl Module<'_> {
    /// A number that stands for this module on every host.
    pub fn key(&self) -> u64 {
        let identity = if self.build_id.is_empty() {
            self.path
        } else {
            self.build_id
        };
        digest(identity)
    }
}

/// A 64-bit hash that is the same in every process.
pub fn digest(bytes: &[u8]) -> u64 {
    bytes
        .iter()
        .fold(0, |hash, byte| address_key(hash, (*byte).into()))
}

/// A number that stands for an address in the module with that [`Module::key`]. Never 0.
pub fn address_key(module: u64, address: u64) -> u64 {
    let mixed = (module.rotate_left(23) ^ address)
        .wrapping_add(1)
        .wrapping_mul(0x9e37_79b9_7f4a_7c15);
    (mixed ^ mixed >> 29).max(1)
}

/// A string as a runtime stores it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CodePoints<'a> {
    /// The bytes in each code point: 1, 2 or 4.
    pub width: u8,
    /// The code points, little-endian.
    pub bytes: &'a [u8],
}

impl CodePoints<'_> {
    /// Each code point. Some may be surrogates.
    pub fn iter(&self) -> impl Iterator<Item = u32> {
        let points = self.bytes.chunks_exact(usize::from(self.width.max(1)));
        points.map(|point| (point.iter().rev()).fold(0, |all, byte| all << 8 | u32::from(*byte)))
    }
}

/// A function of Python or Java. It is numbered among the segment's modules, and the
/// address of a frame in it is the line, or 0 for none.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RuntimeCode<'a> {
    /// Whether it is Java's, whose names are in UTF-8.
    pub is_java: bool,
    /// The file name that it was compiled with.
    pub file: CodePoints<'a>,
    /// Its name.
    pub function: CodePoints<'a>,
}

/// One frame of a stack.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CodeAddress {
    /// The module; `None` for generated code.
    pub module: Option<u32>,
    /// The address, less the module's load bias.
    pub address: u64,
}

/// The frames of a stack record.
#[derive(Clone, Debug)]
pub struct Frames<'a>(pub(crate) Input<'a>);
