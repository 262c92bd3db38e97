//! Copying a finished log with more symbols, without decoding its events.

use std::fs::File;
use std::io::Write;

use wakeline_model::{Catalog, Frame, Gap, LocationId};

use super::resume::copy;
use super::{Writer, refusal::require};
use crate::Error;
use crate::container::index::Index;
use crate::container::section::Kind;
use crate::read::{Loader, Problems, find_sections};
use crate::tables::Lengths;

/// What one part of a log gains, in its own ids.
pub struct Amendment {
    /// The new frames of some locations.
    pub symbols: Vec<(LocationId, Vec<Frame>)>,
    /// All of its gaps from now on.
    pub gaps: Vec<Gap>,
}

/// Writes to `out` every section of `log` as it is, and then what `amendment` has for each part.
///
/// # Errors
///
/// `log` is not sealed, or reading or writing fails.
pub fn amend<W: Write>(
    log: &File,
    mut out: W,
    mut amendment: impl FnMut(&Catalog) -> Amendment,
) -> Result<W, Error> {
    let mut problems = Problems::default();
    let mut sections = find_sections(log, log.metadata()?.len(), &mut problems)?;
    require(!problems.has_damage(), "the log is not sealed")?;
    sections.retain(|it| !matches!(it.label.kind, Kind::INDEX | Kind::FOOTER));
    let mut index = Index::new();
    sections.iter().for_each(|section| index.push(section));
    copy(log, 0..index.end(), &mut out)?;

    let mut writer = Writer::continuing(out, index, Lengths::default())?;
    let mut loader = Loader::new(log, &sections, &mut problems);
    for positions in loader.parts() {
        let part = loader.load(&positions, false).catalog;
        let Amendment { symbols, gaps } = amendment(&part);
        writer.enter_part(sections[positions[0]].label.part, Lengths::of(&part));
        writer.add_symbols(&symbols)?;
        if gaps != part.gaps {
            writer.write_status(&part.accounting, &gaps, part.left_out.as_deref())?;
        }
    }
    Ok(writer.finish()?)
}
