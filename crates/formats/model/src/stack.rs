//! Call stacks, and the code they point into.

use std::sync::Arc;

use crate::{LocationId, ModuleId};

/// An executable or shared library, as it was when it ran.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Module {
    /// Its absolute path, as raw bytes.
    pub path: Vec<u8>,
    /// The GNU build id of the loaded image; empty if it has none.
    pub build_id: Vec<u8>,
    /// What identifies the file when there is no build id.
    pub stamp: Option<Stamp>,
}

/// The attributes of a file that change when it is rebuilt.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Stamp {
    /// Inode number.
    pub inode: u64,
    /// Size in bytes.
    pub size: u64,
    /// When its content or attributes last changed, since the Unix epoch. Unlike the modification
    /// time, a copying tool cannot set this back.
    pub changed_ns: u64,
}

/// Whose code a frame is in, best candidate for a site first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Origin {
    /// Code that the user can change.
    #[default]
    User,
    /// An installed application's own: a packaged program, its libraries, or a Python package.
    Installed,
    /// A language runtime, a system header or a library that many applications use.
    Library,
    /// The C library, the dynamic loader or start-up code.
    Libc,
}

/// What ran a frame.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Language {
    /// The processor: compiled code of any language, or generated code.
    #[default]
    Native,
    /// A Python interpreter.
    Python,
    /// A Java virtual machine, whatever language the source is in.
    Java,
}

/// One function on a stack, inlined or not.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Frame {
    /// The demangled name.
    pub function: Option<Arc<str>>,
    /// The source file, absolute where the debug information allows.
    pub file: Option<Arc<str>>,
    /// The line in that file, from 1.
    pub line: Option<u32>,
    /// Whose code it is.
    pub origin: Origin,
    /// What ran it.
    pub language: Language,
    /// The text of its line, if that is in no file, as a notebook's is.
    pub text: Option<Arc<str>>,
}

impl Frame {
    /// Orders the answers for one address by how much they tell.
    pub fn detail(frames: &[Self]) -> Option<(bool, bool)> {
        let known = |frame: &Self| (frame.line.is_some(), frame.function.is_some());
        frames.iter().map(known).max()
    }
}

/// One distinct code address, or one distinct frame of a language runtime.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Location {
    /// The module that holds it; `None` if none does.
    pub module: Option<ModuleId>,
    /// An address inside the calling instruction, as the module's own headers number addresses.
    /// 0 if its frame is not native.
    pub address: u64,
    /// The functions at that address, innermost inlined call first; empty until resolved.
    pub frames: Vec<Frame>,
}

impl Language {
    /// Those of the source files of the languages that run on a JVM.
    pub const JVM_EXTENSIONS: &[&str] = &["java", "kt", "scala", "groovy", "clj"];
}

impl Location {
    /// Gives its frames their language, for a source that does not record one. There, only a
    /// runtime's frame has a source file and no module.
    pub fn infer_language(&mut self) {
        for frame in &mut self.frames {
            if let (None, Some(file)) = (self.module, &frame.file) {
                let is_java = (file.rsplit_once('.'))
                    .is_some_and(|it| Language::JVM_EXTENSIONS.contains(&it.1));
                frame.language = if is_java {
                    Language::Java
                } else {
                    Language::Python
                };
            }
        }
    }
}

/// One distinct call stack.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Stack {
    /// The callers, innermost first.
    pub locations: Vec<LocationId>,
    /// Whether outer callers are missing because the walk could not reach them.
    pub cut: bool,
}

impl Stack {
    /// What outputs show in place of the callers that a cut stack lacks.
    pub const CUT: &str = "(cut: the outer callers are unknown)";
}

/// A frame together with the place it was found.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct StackFrame<'a> {
    /// Function, file and line, as far as they are known.
    pub frame: &'a Frame,
    /// The executable or library.
    pub module: Option<&'a Module>,
    /// See [`Location::address`].
    pub address: u64,
}
