//! Pipes, which cannot be read at chosen positions.

use std::fs::File;
use std::io::{self, Read};

use crate::error::ErrorKind;

/// Copies `prefix` and the rest of `stream` to a file that has no name, so that no other user can
/// open it and nothing is left behind.
pub(crate) fn to_temporary_file(prefix: &[u8], stream: File) -> Result<File, ErrorKind> {
    tempfile::tempfile()
        .and_then(|mut copy| io::copy(&mut prefix.chain(stream), &mut copy).map(|_| copy))
        .map_err(ErrorKind::temporary("it is a stream, and copying it to"))
}
