//! How files were set up: MPI-IO's hints and views, and Lustre's stripes.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use wakeline_model::{
    Arguments, ArgumentsId, Catalog, Detail, Event, PathId, StripeComponent, ViewShape,
};

use crate::filter::Selection;

/// As given, and as in effect.
type HintValues = [Option<String>; 2];

/// One of a file's MPI-IO hints, with the latest values that it had.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HintRow {
    /// The file.
    pub path: Arc<[u8]>,
    /// The hint's name.
    pub key: String,
    /// What the program passed, if it did.
    pub given: Option<String>,
    /// What the library reported, if it did.
    pub in_effect: Option<String>,
}

/// The part of a file that a view with holes shows, wherever it starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Pieces {
    /// The mean length of its first few pieces.
    pub piece_bytes: u64,
    /// The bytes in one repetition.
    pub bytes: u64,
    /// How far each repetition starts after the one before.
    pub extent: u64,
}

impl Pieces {
    fn of(shape: ViewShape) -> Option<Self> {
        (shape.extent != shape.bytes.get()).then_some(Self {
            piece_bytes: shape.piece_bytes,
            bytes: shape.bytes.get(),
            extent: shape.extent,
        })
    }
}

/// A file's MPI-IO views of one shape.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ViewRow {
    /// The file.
    pub path: Arc<[u8]>,
    /// How often ranks set one.
    pub calls: u64,
    /// `None` for views without holes.
    pub pieces: Option<Pieces>,
}

/// A stretch of a file on Lustre, as its latest open found it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StripeRow {
    /// The file.
    pub path: Arc<[u8]>,
    /// How that stretch is spread.
    pub component: StripeComponent,
}

/// What one thread has found in one input.
#[derive(Default)]
pub(crate) struct FoundSetups {
    /// When each set of hints was last given to each file.
    hints: FxHashMap<(PathId, ArgumentsId), u64>,
    views: FxHashMap<(PathId, Option<Pieces>), u64>,
}

impl FoundSetups {
    /// Takes in a call of MPI-IO's.
    #[inline]
    pub(crate) fn add(&mut self, event: &Event) {
        if let Some(id) = event.arguments {
            let latest = self.hints.entry((event.path, id)).or_default();
            *latest = event.start_ns.max(*latest);
        }
        if let Some(Detail::MpiView {
            shape: Some(shape), ..
        }) = event.detail
        {
            *self
                .views
                .entry((event.path, Pieces::of(shape)))
                .or_default() += 1;
        }
    }
}

/// Those of all inputs so far. A later input's hints and stripes replace an earlier one's.
#[derive(Default)]
pub(crate) struct Setups {
    /// Given, and in effect.
    hints: BTreeMap<(Arc<[u8]>, String), HintValues>,
    views: BTreeMap<(Arc<[u8]>, Option<Pieces>), u64>,
    stripes: BTreeMap<Arc<[u8]>, Vec<StripeComponent>>,
}

impl Setups {
    pub(crate) fn add(&mut self, catalog: &Catalog, kept: &Selection, found: Vec<FoundSetups>) {
        let mut names = FxHashMap::<PathId, Arc<[u8]>>::default();
        let mut name = |path: PathId| {
            let new = || catalog.paths[path.index()][..].into();
            Arc::clone(names.entry(path).or_insert_with(new))
        };
        let mut hints = Vec::from_iter(found.iter().flat_map(|it| &it.hints));
        hints.sort_unstable_by_key(|&(key, ns)| (ns, key));
        for (&(path, id), _) in hints {
            let Arguments::Hints { given, in_effect } = &catalog.arguments[id.index()] else {
                continue;
            };
            for (side, hints) in [given, in_effect].into_iter().enumerate() {
                for (key, value) in hints {
                    self.hints.entry((name(path), key.clone())).or_default()[side] =
                        Some(value.clone());
                }
            }
        }
        for (&(path, pieces), calls) in found.iter().flat_map(|it| &it.views) {
            *self.views.entry((name(path), pieces)).or_default() += calls;
        }
        for it in catalog
            .stripes
            .iter()
            .filter(|it| kept.keeps_path(Some(it.path)))
        {
            self.stripes.insert(name(it.path), it.components.clone());
        }
    }

    /// Each list is by path, and a file's commonest view is its first.
    pub(crate) fn finish(self) -> (Vec<HintRow>, Vec<ViewRow>, Vec<StripeRow>) {
        let hint = |((path, key), [given, in_effect]): (_, [_; 2])| HintRow {
            path,
            key,
            given,
            in_effect,
        };
        let view = |((path, pieces), calls)| ViewRow {
            path,
            calls,
            pieces,
        };
        let mut views = Vec::from_iter(self.views.into_iter().map(view));
        for of_file in views.chunk_by_mut(|a, b| a.path == b.path) {
            of_file.sort_by_key(|row| Reverse(row.calls));
        }
        let stripes = self.stripes.into_iter().flat_map(|(path, components)| {
            (components.into_iter()).map(move |component| StripeRow {
                path: path.clone(),
                component,
            })
        });
        (
            self.hints.into_iter().map(hint).collect(),
            views,
            stripes.collect(),
        )
    }
}
