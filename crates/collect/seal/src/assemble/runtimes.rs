//! Python's and Java's frames: their names as text, and whose code they are.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use wakeline_model::{Frame, Language, Origin};
use wakeline_spool_format::{self as spool, CodePoints};
use wakeline_symbols::{PythonSource, java_source, python_source};

/// A Java method's frame, without its line.
pub fn java_method(code: &spool::RuntimeCode) -> Frame {
    let text = |name: CodePoints| String::from_utf8_lossy(name.bytes).into_owned();
    let (function, file, origin) = java_source(&text(code.function), &text(code.file));
    Frame {
        function: Some(function.into()),
        file: file.map(Arc::from),
        origin,
        language: Language::Java,
        ..Frame::default()
    }
}

/// In a stack record, line 0 stands for none.
pub fn line_number(line: u64) -> Option<u32> {
    u32::try_from(line).ok().filter(|line| *line != 0)
}

/// A Python function, class body or module.
pub struct PythonCode {
    function: Arc<str>,
    file: Arc<str>,
    source: PythonSource,
}

/// What is known of each source file. Finding out asks the file system, so it is done once.
#[derive(Default)]
pub struct PythonFiles(FxHashMap<String, (Arc<str>, PythonSource)>);

impl PythonFiles {
    pub fn code(&mut self, code: &spool::RuntimeCode) -> PythonCode {
        let (file, source) = self.0.entry(text(code.file)).or_insert_with_key(|name| {
            let (file, source) = python_source(name);
            (file.into(), source)
        });
        PythonCode {
            function: text(code.function).into(),
            file: Arc::clone(file),
            source: *source,
        }
    }
}

/// Makes the Python frames of one stack, from the outermost inwards.
///
/// `<string>` is the file of a `-c` script, and equally of whatever `exec` or a library such as
/// `dataclasses` generates. Only its callers tell which.
#[derive(Default)]
pub struct PythonStack {
    /// Whether code without a file would be the user's here; `None` outside the outermost frame.
    is_script: Option<bool>,
}

impl PythonStack {
    /// The next frame inwards.
    pub fn enter(&mut self, code: &PythonCode, line: u64) -> Frame {
        let is_script = self.is_script.get_or_insert_with(|| {
            code.source == PythonSource::Generated || code.file.ends_with("/threading.py")
        });
        let origin = match code.source {
            PythonSource::File(origin) => {
                *is_script &= origin != Origin::User;
                origin
            }
            PythonSource::Generated if *is_script => Origin::User,
            PythonSource::Generated => Origin::Library,
        };
        Frame {
            function: Some(Arc::clone(&code.function)),
            file: Some(Arc::clone(&code.file)),
            line: line_number(line),
            origin,
            language: Language::Python,
            text: None,
        }
    }
}

/// Python holds a file name's undecodable bytes as lone surrogates. They become bytes again, which
/// are often UTF-8 that the program's locale did not expect.
fn text(name: CodePoints) -> String {
    let mut bytes = Vec::new();
    for point in name.iter() {
        match point {
            0xdc80..=0xdcff => bytes.push(point as u8),
            _ => {
                let character = char::from_u32(point).unwrap_or(char::REPLACEMENT_CHARACTER);
                bytes.extend(character.encode_utf8(&mut [0; 4]).as_bytes());
            }
        }
    }
    String::from_utf8_lossy(&bytes).into_owned()
}
