//! What an output makes of frames, once for each address however many stacks pass through it.

use std::hash::Hash;

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;
use wakeline_model::columns::Rendered;
use wakeline_model::{Catalog, StackFrame, StackId};

/// Numbers the distinct results of `render` from 0, in the order in which they are first needed.
pub(crate) struct Frames<'a, T> {
    catalog: &'a Catalog,
    render: fn(StackFrame<'a>) -> T,
    pub(crate) values: IndexSet<T, FxBuildHasher>,
    by_location: Rendered<Box<[u32]>>,
}

impl<'a, T: Eq + Hash> Frames<'a, T> {
    pub(crate) fn new(catalog: &'a Catalog, render: fn(StackFrame<'a>) -> T) -> Self {
        Self {
            catalog,
            render,
            values: IndexSet::default(),
            by_location: Rendered::default(),
        }
    }

    pub(crate) fn number(&mut self, value: T) -> u32 {
        self.values.insert_full(value).0 as u32
    }

    /// Appends the numbers of [`Catalog::frames_with_cut`].
    pub(crate) fn of_stack(&mut self, id: StackId, numbers: &mut Vec<u32>) {
        let stack = &self.catalog.stacks[id.index()];
        let mut number = |found| self.values.insert_full((self.render)(found)).0 as u32;
        for &location in &stack.locations {
            let render = || self.catalog.frames_at(location).map(&mut number).collect();
            numbers.extend(self.by_location.get(location.0, render).iter());
        }
        numbers.extend(stack.cut.then(|| number(StackFrame::cut())));
    }
}
