//! A stack's frames, and the choice of its site.

use std::sync::LazyLock;

use crate::{Catalog, Frame, Language, LocationId, Origin, Stack, StackFrame, StackId};

/// For a location without symbols. Nothing shows that it is the user's.
static UNRESOLVED: Frame = Frame {
    function: None,
    file: None,
    line: None,
    origin: Origin::Library,
    language: Language::Native,
    text: None,
};

static CUT: LazyLock<Frame> = LazyLock::new(|| Frame {
    function: Some(Stack::CUT.into()),
    ..UNRESOLVED.clone()
});

impl StackFrame<'_> {
    /// What stands for the callers that a cut stack lacks.
    pub fn cut() -> Self {
        Self {
            frame: &CUT,
            module: None,
            address: 0,
        }
    }
}

/// The site is the innermost frame of the least rank.
#[inline]
fn rank(frame: &Frame) -> (Origin, bool, bool) {
    let lacks_line = frame.line.is_none();
    // Everything runs under `main`, so that name alone says no more than an address.
    let lacks_name = lacks_line && frame.function.as_deref().is_none_or(|it| it == "main");
    let is_installed = frame.origin == Origin::Installed;
    (frame.origin, is_installed && lacks_line, lacks_name)
}

impl Catalog {
    /// A stack's frames, innermost first, with inlined calls expanded.
    pub fn frames(&self, stack: StackId) -> impl Iterator<Item = StackFrame<'_>> {
        let locations = &self.stacks[stack.index()].locations;
        locations.iter().flat_map(|&id| self.frames_at(id))
    }

    /// The frames at one address, of which there is at least one.
    #[inline]
    pub fn frames_at(
        &self,
        location: LocationId,
    ) -> impl DoubleEndedIterator<Item = StackFrame<'_>> {
        let location = &self.locations[location.index()];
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
    }

    /// As [`Self::frames`], and then a frame named [`Stack::CUT`] if the stack is cut: for outputs
    /// that have no field to say so.
    pub fn frames_with_cut(&self, stack: StackId) -> impl Iterator<Item = StackFrame<'_>> {
        let cut = self.stacks[stack.index()].cut.then(StackFrame::cut);
        self.frames(stack).chain(cut)
    }

    /// The innermost frame that the user can change; failing that, the installed application's, a
    /// library's or libc's. Among each, one with a name comes first. `None` if Python code that was
    /// not read made the call, for which the interpreter's own source must not stand.
    pub fn site(&self, stack: StackId) -> Option<StackFrame<'_>> {
        let site = self.frames(stack).min_by_key(|found| rank(found.frame))?;
        (site.frame.origin == Origin::User || !self.lacks_python_frames(stack)).then_some(site)
    }

    fn lacks_python_frames(&self, stack: StackId) -> bool {
        let (mut is_in_loop, mut is_in_interpreter) = (false, false);
        for found in self.frames(stack) {
            if found.frame.language == Language::Python {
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
