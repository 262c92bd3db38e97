//! A place in the program, and when two places are the same.

use std::sync::Arc;

use wakeline_model::{Origin, StackFrame};

/// The frame that a stack's cost is charged to.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Site {
    /// The source file.
    pub file: Option<Arc<str>>,
    /// The line in that file, from 1.
    pub line: Option<u32>,
    /// The demangled name.
    pub function: Option<Arc<str>>,
    /// The executable or library.
    pub module: Option<Vec<u8>>,
    /// The address in the module. A line has many; this is one of them.
    pub address: u64,
    /// Whose code it is.
    pub origin: Origin,
    /// The text of its line, if the log has it.
    pub text: Option<Arc<str>>,
}

impl Site {
    /// The source file and line, if both are known.
    pub fn source_line(&self) -> Option<(&str, u32)> {
        self.file.as_deref().zip(self.line)
    }

    /// Whether it is the user's own code, built without debug information.
    pub fn lacks_debug_information(&self) -> bool {
        self.origin == Origin::User && self.source_line().is_none()
    }

    /// Whether the two share a row of a summary.
    pub fn is_same_place(&self, other: &Self) -> bool {
        self.identity() == other.identity()
    }

    /// Equal for sites that share a row: one line, or one address where there is no line.
    pub(crate) fn identity(&self) -> Self {
        match self.source_line() {
            Some(_) => Self {
                module: None,
                address: 0,
                text: None,
                ..self.clone()
            },
            None => self.clone(),
        }
    }
}

impl From<StackFrame<'_>> for Site {
    fn from(found: StackFrame<'_>) -> Self {
        Self {
            file: found.frame.file.clone(),
            line: found.frame.line,
            function: found.frame.function.clone(),
            module: found.module.map(|module| module.path.clone()),
            address: found.address,
            origin: found.frame.origin,
            text: found.frame.text.clone(),
        }
    }
}
