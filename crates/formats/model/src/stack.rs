//! Call stacks, the code they point into, and the choice of a stack's site.

use std::sync::{Arc, LazyLock};

use crate::{Catalog, LocationId, ModuleId, StackId};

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
    /// A language runtime, a system header or an installed library.
    Library,
    /// The C library, the dynamic loader or start-up code.
    Libc,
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
}

/// One distinct code address, or one distinct Python frame.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Location {
    /// The module that holds it; `None` for generated code and for Python.
    pub module: Option<ModuleId>,
    /// An address inside the calling instruction, as the module's own headers number addresses.
    /// 0 for Python.
    pub address: u64,
    /// The functions at that address, innermost inlined call first; empty until resolved.
    pub frames: Vec<Frame>,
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

/// Stands in for a location without symbols. Nothing shows that it is the user's.
static UNRESOLVED: Frame = Frame {
    function: None,
    file: None,
    line: None,
    origin: Origin::Library,
};

static CUT: LazyLock<Frame> = LazyLock::new(|| Frame {
    function: Some(Stack::CUT.into()),
    ..UNRESOLVED.clone()
});

impl Catalog {
    /// A stack's frames, innermost first, with inlined calls expanded.
    pub fn frames(&self, stack: StackId) -> impl Iterator<Item = StackFrame<'_>> {
        let locations = &self.stacks[stack.index()].locations;
        locations.iter().flat_map(move |id| {
            let location = &self.locations[id.index()];
            let module = location.module.map(|id| &self.modules[id.index()]);
            let frames = match location.frames.as_slice() {
                [] => std::slice::from_ref(&UNRESOLVED),
                frames => frames,
            };
            frames.iter().map(move |frame| StackFrame {
                frame,
                module,
                address: location.address,
            })
        })
    }

    /// As [`Self::frames`], and then a frame named [`Stack::CUT`] if the stack is cut: for outputs
    /// that have no field to say so.
    pub fn frames_with_cut(&self, stack: StackId) -> impl Iterator<Item = StackFrame<'_>> {
        let cut = self.stacks[stack.index()].cut.then(|| StackFrame {
            frame: &CUT,
            module: None,
            address: 0,
        });
        self.frames(stack).chain(cut)
    }

    /// The innermost frame that the user can change; failing that, the innermost outside libc;
    /// failing that, the innermost. `None` if Python code that was not read made the call, for
    /// which the interpreter's own source must not stand.
    pub fn site(&self, stack: StackId) -> Option<StackFrame<'_>> {
        let site = self.frames(stack).min_by_key(|found| found.frame.origin)?;
        (site.frame.origin == Origin::User || !self.lacks_python_frames(stack)).then_some(site)
    }

    fn lacks_python_frames(&self, stack: StackId) -> bool {
        let (mut is_in_loop, mut is_in_interpreter) = (false, false);
        for found in self.frames(stack) {
            if found.module.is_none() && found.frame.file.is_some() {
                return false;
            }
            // The interpreter exports these names, so even a stripped one has them.
            let function = found.frame.function.as_deref().unwrap_or_default();
            let function = function.trim_start_matches('_');
            is_in_loop |= function.starts_with("PyEval_EvalFrame");
            is_in_interpreter |= ["Py_", "PyEval_", "pypy_"]
                .iter()
                .any(|it| function.starts_with(it));
        }
        is_in_loop || is_in_interpreter && self.gaps.iter().any(|gap| gap.reason == "python")
    }
}
