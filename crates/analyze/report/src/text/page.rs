//! Lines, headings and columns within a width. All text given to a page is already escaped.

use std::io::{self, Write};

use anstyle::{AnsiColor, Style};
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use crate::units;

/// For ordinary text.
pub const PLAIN: Style = Style::new();
/// For titles.
pub const STRONG: Style = Style::new().bold();
pub(crate) const FAINT: Style = Style::new().dimmed();
pub(crate) const CODE: Style = AnsiColor::Cyan.on_default();
/// For what is wrong.
pub const ALERT: Style = AnsiColor::Yellow.on_default().bold();

/// Sentences are wrapped here even on a wider screen.
const PROSE_WIDTH: usize = 100;
/// Command lines and source lines are cut here even where there is no screen.
const EXCERPT_WIDTH: usize = 200;
/// No name is shortened to less, however narrow the screen.
const MIN_ROOM: usize = 20;
pub(crate) const LABEL_WIDTH: usize = 10;

/// How to lay out text.
#[derive(Clone, Copy, Debug)]
pub struct TextStyle {
    /// The screen's columns. With `None`, as for a file or a pipe, names are never shortened.
    pub width: Option<usize>,
    /// Whether to use colour.
    pub color: bool,
    /// The most rows in a table.
    pub top: usize,
}

/// Text on its way to a terminal or a file.
pub struct Page<'a> {
    out: &'a mut dyn Write,
    /// Its width, colour and length of tables.
    pub style: TextStyle,
}

impl<'a> Page<'a> {
    /// A page that writes to `out`.
    pub fn new(out: &'a mut dyn Write, style: TextStyle) -> Self {
        Self { out, style }
    }

    /// The columns left for a name after `used`.
    pub fn room(&self, used: usize) -> usize {
        let left = |width: usize| width.saturating_sub(used).max(MIN_ROOM);
        self.style.width.map_or(usize::MAX, left)
    }

    /// The start of a text that can be of any length.
    pub(crate) fn excerpt(&self, text: &str, used: usize) -> String {
        keep_start(text, self.room(used).min(EXCERPT_WIDTH))
    }

    /// One line, with only `text` in the style.
    pub fn line(&mut self, lead: &str, style: Style, text: &str) -> io::Result<()> {
        let style = if self.style.color { style } else { PLAIN };
        writeln!(self.out, "{lead}{style}{text}{style:#}")
    }

    /// A title after an empty line.
    pub fn heading(&mut self, style: Style, title: &str) -> io::Result<()> {
        writeln!(self.out)?;
        self.line("", style, title)
    }

    /// A sentence that wraps to stay on the right of `lead`. Paths in it are never broken.
    pub fn prose(&mut self, lead: &str, text: &str) -> io::Result<()> {
        let indent = " ".repeat(lead.width());
        let options = textwrap::Options::new(self.room(0).min(PROSE_WIDTH))
            .initial_indent(lead)
            .subsequent_indent(&indent)
            .word_splitter(textwrap::WordSplitter::NoHyphenation)
            .break_words(false);
        writeln!(self.out, "{}", textwrap::fill(text, options))
    }

    /// A sentence after a label, which may be empty.
    pub fn field(&mut self, name: &str, text: &str) -> io::Result<()> {
        self.prose(&label(name), text)
    }

    /// A row's lead, and then an escaped name that loses its middle if it does not fit.
    pub fn named_line(&mut self, lead: &str, name: &str) -> io::Result<()> {
        self.line(lead, PLAIN, &keep_ends(name, self.room(lead.width())))
    }

    /// Says how many of a table's rows were left out, if any.
    pub(crate) fn left_out(&mut self, shown: usize, all: usize, noun: &str) -> io::Result<()> {
        if shown >= all {
            return Ok(());
        }
        let more = units::counted((all - shown) as u64, &format!("more {noun}"));
        self.line(
            "  ",
            FAINT,
            &format!("… and {more} (--top {all} shows all)"),
        )
    }

    /// Prints the titles of right-aligned columns and of a last, free one. Returns each row's
    /// aligned cells as the lead of its line. A column with an empty title is left out.
    pub fn columns<'t>(
        &mut self,
        titles: impl AsRef<[&'t str]>,
        last_title: &str,
        rows: impl Iterator<Item = impl AsRef<[String]>>,
    ) -> io::Result<Vec<String>> {
        let (titles, rows) = (titles.as_ref(), Vec::from_iter(rows));
        let widest = |column: usize| {
            let cells = rows.iter().map(|row| row.as_ref()[column].width());
            (column, cells.fold(titles[column].width(), usize::max))
        };
        let shown = (0..titles.len()).filter(|&column| !titles[column].is_empty());
        let widths = Vec::from_iter(shown.map(widest));
        let lead = |cells: &[String]| {
            let padded = |&(column, width): &(usize, usize)| format!("  {:>width$}", cells[column]);
            widths.iter().map(padded).collect::<String>() + "  "
        };
        let titles = Vec::from_iter(titles.iter().map(|&title| title.to_owned()));
        self.line("", FAINT, &(lead(&titles) + last_title))?;
        Ok(rows.iter().map(|row| lead(row.as_ref())).collect())
    }
}

/// A name, padded to where fields begin.
pub fn label(name: &str) -> String {
    format!("{name:LABEL_WIDTH$}")
}

/// `text` in at most `room` columns, losing its end.
pub(crate) fn keep_start(text: &str, room: usize) -> String {
    if text.width() <= room {
        return text.to_owned();
    }
    format!(
        "{}…",
        &text[..fitting(text.chars(), room.saturating_sub(1))]
    )
}

/// `text` in at most `room` columns, losing its middle: a path's end says the most.
pub fn keep_ends(text: &str, room: usize) -> String {
    if text.width() <= room {
        return text.to_owned();
    }
    let start = fitting(text.chars(), room / 4);
    let end = fitting(text.chars().rev(), (room - room / 4).saturating_sub(1));
    format!("{}…{}", &text[..start], &text[text.len() - end..])
}

/// The length in bytes of as many characters as fit.
fn fitting(characters: impl Iterator<Item = char>, room: usize) -> usize {
    let mut used = 0;
    let fits = |c: &char| {
        used += c.width().unwrap_or(0);
        used <= room
    };
    characters.take_while(fits).map(char::len_utf8).sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shortening_counts_columns() {
        assert_eq!(keep_start("abcdef", 6), "abcdef");
        assert_eq!(keep_start("日本語です", 6), "日本…");
        assert_eq!(keep_ends("/very/long/folder/名前.c", 12), "/ve…r/名前.c");
    }
}
