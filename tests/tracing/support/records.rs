//! The JSON of `events`, `report` and `info`, as far as the tests look at it.

use serde::Deserialize;

use super::Line;

#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
pub struct Frame {
    pub function: Option<String>,
    pub file: Option<String>,
    pub line: Option<u64>,
    pub module: Option<String>,
}

impl Frame {
    /// Its source line, to compare with [`line`](super::line).
    pub fn place(&self) -> Option<Line> {
        Some(Line {
            file: self.file.as_ref()?.into(),
            number: self.line?,
        })
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
pub struct Event {
    pub pid: u32,
    pub tid: u32,
    pub rank: Option<u32>,
    pub host: Option<String>,
    pub start_ns: u64,
    pub duration_ns: Option<u64>,
    pub layer: String,
    pub op: String,
    pub call: String,
    pub path: String,
    pub other_path: Option<String>,
    pub offset: Option<u64>,
    pub bytes: Option<u64>,
    pub requested: Option<u64>,
    pub errno: Option<i32>,
    pub flags: Option<i32>,
    pub buffered_calls: Option<u64>,
    pub mpi_call: Option<String>,
    pub mpi_call_number: Option<u32>,
    pub object: Option<String>,
    pub site: Option<Frame>,
    pub stack: Option<Vec<Frame>>,
    pub stack_cut: Option<bool>,
}

impl Event {
    /// The source line of its site.
    pub fn place(&self) -> Option<Line> {
        self.site.as_ref()?.place()
    }

    /// Its stack, innermost first.
    pub fn frames(&self) -> &[Frame] {
        self.stack.as_deref().unwrap_or_default()
    }

    /// The lines of its stack that are in `programs/`, innermost first.
    pub fn own_lines(&self) -> Vec<Line> {
        let programs = super::source("");
        let lines = self.frames().iter().filter_map(Frame::place);
        Vec::from_iter(lines.filter(|line| line.file.starts_with(&programs)))
    }
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
pub struct Totals {
    pub calls: u64,
    pub failed: u64,
    pub reads: u64,
    pub writes: u64,
    pub bytes_read: u64,
    pub bytes_written: u64,
    pub buffered_calls: u64,
    pub seconds: Option<f64>,
}

#[derive(Debug, Deserialize)]
pub struct FileRow {
    pub path: String,
    #[serde(flatten)]
    pub totals: Totals,
}

#[derive(Debug, Deserialize)]
pub struct SiteRow {
    #[serde(flatten)]
    pub frame: Frame,
    #[serde(flatten)]
    pub totals: Totals,
}

#[derive(Debug, Deserialize)]
pub struct ProcessRow {
    pub pid: u32,
    pub parent_pid: Option<u32>,
    #[serde(flatten)]
    pub totals: Totals,
}

#[derive(Debug, Deserialize)]
pub struct Gap {
    pub reason: String,
    pub detail: String,
}

#[derive(Debug, Deserialize)]
pub struct Account {
    pub attempted: u64,
    pub recorded: u64,
    pub dropped: u64,
}

#[derive(Debug, Deserialize)]
pub struct Report {
    pub totals: Totals,
    pub files: Vec<FileRow>,
    pub sites: Vec<SiteRow>,
    pub processes: Vec<ProcessRow>,
    pub gaps: Vec<Gap>,
}

impl Report {
    #[track_caller]
    pub fn file(&self, path: &str) -> &Totals {
        let row = self.files.iter().find(|row| row.path == path);
        let paths = || Vec::from_iter(self.files.iter().map(|row| &row.path).take(50));
        match row {
            Some(row) => &row.totals,
            None => panic!("{path} is not among {:#?}", paths()),
        }
    }

    #[track_caller]
    pub fn site(&self, line: &Line) -> &SiteRow {
        let mut rows = self.sites.iter();
        match rows.find(|row| row.frame.place().as_ref() == Some(line)) {
            Some(row) => row,
            None => panic!("{line:?} is not among {:#?}", self.sites),
        }
    }
}

#[derive(Debug, Deserialize)]
pub struct Run {
    pub has_stacks: bool,
    pub duration_ns: Option<u64>,
}

#[derive(Debug, Deserialize)]
pub struct Info {
    pub whole: bool,
    pub run: Run,
    pub events: u64,
    pub files: u64,
    pub stacks: u64,
    pub accounting: Vec<Account>,
}
