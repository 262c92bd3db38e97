//! What a logical task has open, apart from the thread that runs it at the moment.
//!
//! Spans, scopes, readings and runs are each on a stack of their thread. A flow notes the heights of
//! those when it is resumed, and takes what is above them away when it is suspended.

use wakeline_recorder::table::{self, Held};

use crate::counters::readings;
use crate::{Link, Name, OwnedName, mode, observers, scopes, tasks, transport};

/// Where a thread is: its innermost span and its scopes. Work that is handed on nests there.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Context {
    /// The span, with its name.
    pub span: Option<(Link, OwnedName)>,
    /// The names of the scopes, outermost first.
    pub scopes: Vec<OwnedName>,
}

impl Context {
    /// The calling thread's.
    pub fn current() -> Self {
        let name = || match span_height().checked_sub(1).and_then(span_at) {
            Some((_, name)) => name,
            None => OwnedName::new(""),
        };
        Self {
            span: crate::current().map(|link| (link, name())),
            scopes: scopes::path(),
        }
    }
}

fn span_height() -> u32 {
    match transport::is_recording() {
        true => (mode::recorder().height)(),
        false => 0,
    }
}

fn span_at(place: u32) -> Option<(Held, OwnedName)> {
    let (mut held, mut name) = (Held::default(), Name::new("").raw());
    (mode::recorder().peek)(place, &mut held, &mut name).then(|| {
        let text = String::from_utf8_lossy(table::Name::bytes(name));
        (held, OwnedName::new(&text))
    })
}

/// The heights of a thread's stacks.
#[derive(Clone, Copy, Default)]
struct Heights {
    spans: u32,
    observed: usize,
    scopes: usize,
    runs: usize,
    readings: usize,
}

/// The spans, scopes, measurements and runs of a coroutine, a fibre or a future.
///
/// A scheduler calls [`Self::resume`] before each of its steps and [`Self::suspend`] after it, on any
/// one thread. What a step leaves open is then off the thread until the next, and its tokens stay
/// valid. Steps of different flows may nest. [`FutureExt`](crate::FutureExt) does this for futures.
#[derive(Default)]
pub struct Flow {
    /// The recorder's, when the heights were noted or the rest was taken.
    generation: u32,
    /// `None` while it is suspended.
    heights: Option<Heights>,
    spans: Vec<(Held, OwnedName)>,
    observed: Vec<observers::Frame>,
    scopes: Vec<(u64, scopes::Visit)>,
    runs: Vec<(u64, tasks::Running)>,
    readings: Vec<readings::Paused>,
}

impl Flow {
    /// A suspended flow whose work nests in `context`, which may be another process's.
    pub fn inside(context: &Context) -> Self {
        let mut flow = Self {
            generation: transport::generation(),
            ..Self::default()
        };
        if let Some((link, name)) = &context.span
            && let (link, 0) = link.adopted()
            && link.token != 0
        {
            let held = Held {
                link,
                ..Held::default()
            };
            flow.spans.push((held, name.clone()));
            if mode::get() & mode::OBSERVERS != 0 {
                flow.observed.push(observers::Frame::visit(link));
            }
        }
        if !context.scopes.is_empty() {
            (flow.scopes).push((0, scopes::Visit::inside(context.scopes.clone())));
        }
        flow
    }

    /// Whether it has been resumed, and not suspended since.
    pub fn is_running(&self) -> bool {
        self.heights.is_some()
    }

    /// The innermost span of a suspended flow, with its name.
    pub fn span(&self) -> Option<(Link, &OwnedName)> {
        let (held, name) = self.spans.last()?;
        (self.generation == transport::generation()).then(|| (Link::own(held.link), name))
    }

    /// Puts what a suspended flow does next in the calling thread's round. That suits a generator,
    /// whose steps are part of its consumer's.
    pub fn join_round(&mut self) {
        if self.spans.is_empty() && self.observed.is_empty() {
            return;
        }
        let around = crate::current().unwrap_or_default().raw;
        let recorded = self.spans.iter_mut().map(|(held, _)| &mut held.link);
        for link in recorded.chain(self.observed.iter_mut().map(|frame| &mut frame.link)) {
            (link.round, link.has_round) = (around.round, around.has_round);
        }
    }

    /// Puts the calling thread in what the flow has open.
    pub fn resume(&mut self) {
        if self.is_running() {
            return;
        }
        let generation = transport::generation();
        if std::mem::replace(&mut self.generation, generation) != generation {
            // They are of the parent of a fork, or of an earlier session.
            (self.spans, self.scopes, self.runs, self.readings) = Default::default();
        }
        if mode::get() == 0 {
            self.heights = Some(Heights::default());
            return;
        }
        self.heights = Some(Heights {
            spans: span_height(),
            observed: observers::height(),
            scopes: scopes::restore(&mut self.scopes),
            runs: tasks::restore(&mut self.runs),
            readings: readings::restore(&mut self.readings),
        });
        observers::restore(&mut self.observed);
        for (held, name) in self.spans.drain(..).filter(|_| generation != 0) {
            (mode::recorder().hold)(&held, &name.name().raw());
        }
    }

    /// Takes from the calling thread all that it has come to be in since [`Self::resume`].
    pub fn suspend(&mut self) {
        let Some(mut heights) = self.heights.take().filter(|_| mode::get() != 0) else {
            return;
        };
        observers::lift(heights.observed, &mut self.observed);
        let generation = transport::generation();
        if std::mem::replace(&mut self.generation, generation) != generation {
            // The stacks have started afresh in this step.
            heights = Heights::default();
        }
        readings::lift(heights.readings, &mut self.readings);
        scopes::lift(heights.scopes, &mut self.scopes);
        tasks::lift(heights.runs, &mut self.runs);
        let places = heights.spans..span_height();
        if !places.is_empty() {
            self.spans.extend(places.filter_map(span_at));
            (mode::recorder().lower)(heights.spans);
        }
    }
}

impl std::fmt::Debug for Flow {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        (out.debug_struct("Flow"))
            .field("is_running", &self.is_running())
            .finish_non_exhaustive()
    }
}
