//! The lines of notebooks' cells. Only those on a recorded stack reach the log.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use wakeline_model::Frame;
use wakeline_spool_format::mask_secrets;

#[derive(Default)]
pub struct CellLines(FxHashMap<(Arc<str>, u32), Arc<str>>);

impl CellLines {
    pub fn learn(&mut self, file: &[u8], line: u32, text: &[u8]) {
        let (file, _) = wakeline_symbols::python_source(&String::from_utf8_lossy(file));
        // As a script on a command line, in which a value ends with its word.
        const SCRIPT: &[u8] = b"-c\0";
        let mut masked = [SCRIPT, text].concat();
        let length = mask_secrets(&mut masked);
        let text = String::from_utf8_lossy(&masked[SCRIPT.len()..length]);
        self.0.insert((file.into(), line), text.into());
    }

    /// The frame with its text, if it is in a cell.
    pub fn quoted(&self, frame: &Frame) -> Option<Frame> {
        let text = self.0.get(&(frame.file.clone()?, frame.line?))?;
        Some(Frame {
            text: Some(Arc::clone(text)),
            ..frame.clone()
        })
    }
}
