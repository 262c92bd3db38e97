//! Renders each path, call, host, site and code address once, when it is first needed.

use wakeline_model::{CallId, Catalog, NameId, PathId, ProcessId, StackId};
use wakeline_summary::Site;

use super::{Line, Syntax};

pub(super) struct Names<'a> {
    pub(super) catalog: &'a Catalog,
    syntax: &'static Syntax,
    paths: Vec<Option<Box<str>>>,
    names: Vec<Option<Box<str>>>,
    calls: Vec<String>,
    call_names: Vec<String>,
    hosts: Vec<Option<Box<str>>>,
    no_site: String,
    sites: Vec<Option<Box<str>>>,
    /// Stacks share most of their frames, so their text is kept by address and not by stack.
    locations: Vec<Option<Box<str>>>,
}

impl<'a> Names<'a> {
    pub(super) fn new(catalog: &'a Catalog, syntax: &'static Syntax) -> Self {
        Self {
            catalog,
            syntax,
            paths: vec![None; catalog.paths.len()],
            names: vec![None; catalog.names.len()],
            calls: catalog.calls.iter().map(syntax.call).collect(),
            call_names: catalog
                .calls
                .iter()
                .map(|it| (syntax.word)(&it.name))
                .collect(),
            hosts: vec![None; catalog.processes.len()],
            no_site: (syntax.site)(None),
            sites: vec![None; catalog.stacks.len()],
            locations: vec![None; catalog.locations.len()],
        }
    }

    pub(super) fn path(&mut self, id: PathId) -> &str {
        let render = || (self.syntax.path)(&self.catalog.paths[id.index()]).into();
        self.paths[id.index()].get_or_insert_with(render)
    }

    /// The name of a span, an attribute or a clock.
    pub(super) fn name(&mut self, id: NameId) -> &str {
        let render = || (self.syntax.path)(self.catalog.names[id.index()].as_bytes()).into();
        self.names[id.index()].get_or_insert_with(render)
    }

    pub(super) fn call(&self, id: CallId) -> &str {
        &self.calls[id.index()]
    }

    /// The function's name alone.
    pub(super) fn call_name(&self, id: CallId) -> &str {
        &self.call_names[id.index()]
    }

    pub(super) fn host(&mut self, id: ProcessId) -> &str {
        let render = || (self.syntax.word)(&self.catalog.processes[id.index()].host).into();
        self.hosts[id.index()].get_or_insert_with(render)
    }

    pub(super) fn site(&mut self, stack: Option<StackId>) -> &str {
        let Some(id) = stack else {
            return &self.no_site;
        };
        let render = || (self.syntax.site)(self.catalog.site(id).map(Site::from).as_ref()).into();
        self.sites[id.index()].get_or_insert_with(render)
    }

    /// Appends a stack's frames, each with its separator, and returns whether the stack is cut.
    pub(super) fn frames(&mut self, line: &mut Line, id: StackId) -> bool {
        let stack = &self.catalog.stacks[id.index()];
        let mut depth = 0;
        for location in &stack.locations {
            // An address without symbols still stands for one frame.
            let count = self.catalog.locations[location.index()].frames.len().max(1);
            line.text(self.locations[location.index()].get_or_insert_with(|| {
                let frames = self.catalog.frames(id).skip(depth).take(count);
                frames.map(|it| (self.syntax.frame)(&it.into())).collect()
            }));
            depth += count;
        }
        stack.cut
    }
}
