//! The part of a filter that chooses by site, object or span.

use wakeline_glob::{PatternError, expand, matches};
use wakeline_model::{Catalog, Event, NameId, ObjectId, StackFrame, StackId};

/// A glob for a name, or for what follows any `/` in it.
#[derive(Clone, Debug)]
pub struct NamePattern {
    /// None for the empty pattern.
    globs: Vec<Vec<u8>>,
}

impl NamePattern {
    /// Reads a pattern. The empty one matches no name.
    ///
    /// # Errors
    ///
    /// Its braces are not closed, or give too many choices.
    pub fn new(pattern: &[u8]) -> Result<Self, PatternError> {
        let globs = (!pattern.is_empty()).then(|| expand(pattern)).transpose()?;
        Ok(Self {
            globs: globs.unwrap_or_default(),
        })
    }

    fn matches(&self, name: &[u8]) -> bool {
        let starts = (0..name.len()).filter(|&at| at == 0 || name[at - 1] == b'/');
        let mut ends = starts.map(|at| &name[at..]);
        ends.any(|end| self.globs.iter().any(|glob| matches(glob, end)))
    }
}

fn any_matches(patterns: &[NamePattern], name: &str) -> bool {
    patterns.iter().any(|it| it.matches(name.as_bytes()))
}

/// Whether a pattern matches the site's place, its file, its function, or `PLACE in FUNCTION`.
fn matches_site(patterns: &[NamePattern], site: StackFrame<'_>) -> bool {
    let (file, place) = match (site.frame.file.as_deref(), site.frame.line) {
        (Some(file), Some(line)) => (file.into(), format!("{file}:{line}")),
        _ => {
            let module = site.module.map(|it| String::from_utf8_lossy(&it.path));
            let place = match &module {
                Some(module) => format!("{module}+{:#x}", site.address),
                None => format!("{:#x}", site.address),
            };
            (module.unwrap_or_default(), place)
        }
    };
    let function = site.frame.function.as_deref().unwrap_or_default();
    [&place, &*file, function, &format!("{place} in {function}")]
        .into_iter()
        .any(|name| any_matches(patterns, name))
}

/// Which ids of one kind are wanted.
struct Wanted {
    by_id: Vec<bool>,
    without_id: bool,
}

impl Wanted {
    /// `None`, which keeps all, if there are no patterns.
    fn new(patterns: &[NamePattern], by_id: impl Iterator<Item = bool>) -> Option<Self> {
        (!patterns.is_empty()).then(|| Self {
            by_id: by_id.collect(),
            without_id: patterns.iter().any(|it| it.globs.is_empty()),
        })
    }
}

#[inline]
fn keeps(wanted: &Option<Wanted>, id: Option<usize>) -> bool {
    (wanted.as_ref()).is_none_or(|it| id.map_or(it.without_id, |id| it.by_id[id]))
}

/// The patterns applied to one catalog.
pub(crate) struct Names {
    stacks: Option<Wanted>,
    objects: Option<Wanted>,
    spans: Option<Wanted>,
}

impl Names {
    /// `None` if there are no patterns.
    pub(crate) fn new(
        catalog: &Catalog,
        sites: &[NamePattern],
        objects: &[NamePattern],
        spans: &[NamePattern],
    ) -> Option<Self> {
        let has_site = |id| (catalog.site(StackId(id))).is_some_and(|it| matches_site(sites, it));
        let named_objects = catalog.objects.iter();
        let names = Self {
            stacks: Wanted::new(sites, (0..catalog.stacks.len() as u32).map(has_site)),
            objects: Wanted::new(
                objects,
                named_objects.map(|it| any_matches(objects, &it.name)),
            ),
            spans: Wanted::new(spans, catalog.names.iter().map(|it| any_matches(spans, it))),
        };
        (sites.len() + objects.len() + spans.len() > 0).then_some(names)
    }

    #[inline]
    pub(crate) fn keep_event(&self, event: &Event) -> bool {
        keeps(&self.stacks, event.stack.map(|id| id.index()))
            && keeps(&self.objects, event.object.map(|id| id.index()))
            && keeps(&self.spans, event.span.map(|id| id.index()))
    }

    /// For samples and tallies, of which no object or span is known.
    pub(crate) fn keep_stack(&self, stack: Option<StackId>) -> bool {
        self.objects.is_none()
            && self.spans.is_none()
            && keeps(&self.stacks, stack.map(|id| id.index()))
    }

    /// For a library's counters, of which no stack or span is known.
    pub(crate) fn keep_object(&self, object: Option<ObjectId>) -> bool {
        self.stacks.is_none()
            && self.spans.is_none()
            && keeps(&self.objects, object.map(|id| id.index()))
    }

    pub(crate) fn keep_span(&self, name: NameId) -> bool {
        keeps(&self.spans, Some(name.index()))
    }
}
