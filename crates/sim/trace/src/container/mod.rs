//! The ways in which records are packed into a file.

mod zip;

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use crate::error::ErrorKind;

pub(crate) use zip::member_offset;

const FILE_BUFFER_BYTES: usize = 32 << 10;

/// A trace file's compression, known by its first bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each is its format's name")]
pub enum Container {
    Plain,
    Zip,
    Gzip,
    Snappy,
    Lz4,
    Xz,
    Bzip2,
    Zstd,
}

const MAGIC: [(&[u8], Container); 7] = [
    (b"PK\x03\x04", Container::Zip),
    (b"\x1f\x8b\x08", Container::Gzip),
    (b"\xff\x06\x00\x00sNaPpY", Container::Snappy),
    (b"\x04\x22\x4d\x18", Container::Lz4),
    (b"\xfd7zXZ\0", Container::Xz),
    (b"BZh", Container::Bzip2),
    (b"\x28\xb5\x2f\xfd", Container::Zstd),
];

impl Container {
    /// Its name in lower case.
    pub fn name(self) -> &'static str {
        match self {
            Self::Plain => "plain",
            Self::Zip => "zip",
            Self::Gzip => "gzip",
            Self::Snappy => "snappy",
            Self::Lz4 => "lz4",
            Self::Xz => "xz",
            Self::Bzip2 => "bzip2",
            Self::Zstd => "zstd",
        }
    }
}

pub(crate) type Bytes = Box<dyn Read + Send>;

/// A file's container and its unpacked bytes.
pub(crate) fn open(path: &Path) -> Result<(Container, Bytes), ErrorKind> {
    // Checked before opening, which would wait on a pipe that has no writer.
    if !path.metadata()?.is_file() {
        return Err(ErrorKind::NotAFile);
    }
    let mut file = buffered(path)?;
    let prefix = file.fill_buf()?;
    if prefix.is_empty() {
        return Err(ErrorKind::Empty);
    }
    let known = MAGIC.iter().find(|(magic, _)| prefix.starts_with(magic));
    let container = known.map_or(Container::Plain, |&(_, container)| container);
    let bytes: Bytes = match container {
        Container::Plain => Box::new(file),
        Container::Zip => Box::new(zip::Members::new(file)),
        Container::Gzip => Box::new(flate2::bufread::MultiGzDecoder::new(file)),
        Container::Snappy => Box::new(snap::read::FrameDecoder::new(file)),
        Container::Lz4 => Box::new(lz4_flex::frame::FrameDecoder::new(file)),
        Container::Xz => Box::new(lzma_rust2::XzReader::new(file, true)),
        Container::Bzip2 => Box::new(bzip2::bufread::MultiBzDecoder::new(file)),
        Container::Zstd => Box::new(zstd::Decoder::with_buffer(file)?),
    };
    Ok((container, bytes))
}

/// A zip file's bytes from the member at an offset that [`member_offset`] gave.
pub(crate) fn open_zip_at(path: &Path, offset: u64) -> io::Result<Bytes> {
    let mut file = buffered(path)?;
    io::Seek::seek(&mut file, io::SeekFrom::Start(offset))?;
    Ok(Box::new(zip::Members::new(file)))
}

fn buffered(path: &Path) -> io::Result<BufReader<File>> {
    Ok(BufReader::with_capacity(
        FILE_BUFFER_BYTES,
        File::open(path)?,
    ))
}
