//! Mounts, and what paths led to. A section spells the mounts that its files are on.

use wakeline_model::{File, Mount};
use wakeline_varint::{apply, difference};

use crate::error::{Fault, ensure};
use crate::wire::{Cursor, Put};

/// Each is stored as a difference from that of the file before.
type Numbers = [u64; 5];

pub(crate) fn encode(mounts: &[Mount], files: &[File]) -> Vec<u8> {
    let (mut out, mut last) = (Vec::new(), Numbers::default());
    out.list(mounts, |out, mount| {
        out.bytes(&mount.path);
        out.bytes(&mount.file_system);
    });
    out.list(files, |out, file| {
        for (number, last) in file.to_numbers().into_iter().zip(&mut last) {
            out.number(difference(number, std::mem::replace(last, number)));
        }
    });
    out
}

/// The files' mounts are positions in the list that comes with them.
pub(crate) fn decode(from: &mut Cursor<'_>) -> Result<(Vec<Mount>, Vec<File>), Fault> {
    let mounts = from.list(|from| {
        Ok(Mount {
            path: from.bytes()?.into(),
            file_system: from.text()?.into(),
        })
    })?;
    let mut numbers = Numbers::default();
    let files = from.list(|from| {
        for number in &mut numbers {
            *number = apply(from.number()?, *number);
        }
        ensure(
            numbers[1] <= mounts.len() as u64,
            "it names a mount that it lacks",
        )?;
        Ok(File::from_numbers(numbers))
    })?;
    Ok((mounts, files))
}
