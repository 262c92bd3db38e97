//! Standard output: its buffer, its width and its colour.

use std::env;
use std::fs::File;
use std::io::{self, BufWriter, IsTerminal, Write};
use std::os::fd::AsFd;

use wakeline_report::TextStyle;

const BUFFER_BYTES: usize = 64 << 10;
const DEFAULT_WIDTH: usize = 80;

/// Standard output without the search for newlines that `Stdout` makes in every write.
fn stdout() -> io::Result<File> {
    Ok(io::stdout().as_fd().try_clone_to_owned()?.into())
}

/// Runs `write` on buffered standard output, and flushes it.
pub fn print(write: impl FnOnce(&mut BufWriter<File>) -> io::Result<()>) -> io::Result<()> {
    let mut out = BufWriter::with_capacity(BUFFER_BYTES, stdout()?);
    write(&mut out)?;
    out.flush()
}

/// Whether results go to a file. Through a pipe they may still end on the screen.
pub fn is_file() -> bool {
    let metadata = stdout().and_then(|file| file.metadata());
    metadata.is_ok_and(|metadata| metadata.is_file())
}

/// The layout for standard output, with `top` rows a table.
pub fn text_style(top: usize) -> TextStyle {
    let is_terminal = io::stdout().is_terminal();
    let screen = || terminal_size::terminal_size_of(io::stdout()).map(|(width, _)| width.0.into());
    let refuses_color = env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty())
        || env::var_os("TERM").is_some_and(|name| name == "dumb");
    TextStyle {
        width: is_terminal.then(|| screen().unwrap_or(DEFAULT_WIDTH)),
        color: is_terminal && !refuses_color,
        top,
    }
}
