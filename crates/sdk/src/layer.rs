//! Recording the spans of the `tracing` crate.

use std::cell::RefCell;
use std::fmt;

use tracing_core::Subscriber;
use tracing_core::field::{Field, Visit};
use tracing_core::span::{Attributes, Id, Record};
use tracing_subscriber::layer::Context;
use tracing_subscriber::registry::LookupSpan;

use crate::{Builder, Link, Span, Token};

/// The field that gives a span its round.
const ROUND: &str = "round";

/// A `tracing` layer that records each span from its creation to its close.
///
/// Fields become attributes, and a field called `round` that is a whole number when the span is
/// created becomes its round. I/O belongs to a span while a thread has entered it.
///
/// ```
/// use tracing_subscriber::prelude::*;
///
/// tracing_subscriber::registry().with(wakeline_sdk::Layer::new()).init();
/// ```
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Layer;

impl Layer {
    /// Makes one.
    pub fn new() -> Self {
        Self
    }
}

thread_local! {
    /// The spans that the thread has entered, with the tokens to leave them by.
    static ENTERED: RefCell<Vec<(Id, Token)>> = const { RefCell::new(Vec::new()) };
}

struct FindRound(Option<u64>);

impl Visit for FindRound {
    fn record_u64(&mut self, field: &Field, value: u64) {
        if field.name() == ROUND {
            self.0 = Some(value);
        }
    }

    fn record_i64(&mut self, field: &Field, value: i64) {
        if let Ok(value) = u64::try_from(value) {
            self.record_u64(field, value);
        }
    }

    fn record_debug(&mut self, _: &Field, _: &dyn fmt::Debug) {}
}

struct SetAttributes<'a> {
    span: &'a mut Span,
    /// Whether the round is among the fields, and has been taken already.
    has_round: bool,
}

impl SetAttributes<'_> {
    fn set<'a>(&mut self, field: &Field, value: impl Into<crate::Value<'a>>) {
        if !(self.has_round && field.name() == ROUND) {
            self.span.set(field.name(), value);
        }
    }
}

impl Visit for SetAttributes<'_> {
    fn record_bool(&mut self, field: &Field, value: bool) {
        self.set(field, value);
    }

    fn record_i64(&mut self, field: &Field, value: i64) {
        self.set(field, value);
    }

    fn record_u64(&mut self, field: &Field, value: u64) {
        self.set(field, value);
    }

    fn record_f64(&mut self, field: &Field, value: f64) {
        self.set(field, value);
    }

    fn record_str(&mut self, field: &Field, value: &str) {
        self.set(field, value);
    }

    fn record_debug(&mut self, field: &Field, value: &dyn fmt::Debug) {
        self.set(field, &format!("{value:?}"));
    }
}

impl<S: Subscriber + for<'a> LookupSpan<'a>> tracing_subscriber::Layer<S> for Layer {
    fn on_new_span(&self, fields: &Attributes<'_>, id: &Id, context: Context<'_, S>) {
        let Some(theirs) = crate::is_enabled().then(|| context.span(id)).flatten() else {
            return;
        };
        let mut builder = Builder::new(theirs.name());
        // Otherwise the thread's innermost span is the parent, whichever API began it.
        if !fields.is_contextual() {
            let parent = theirs.parent();
            let link = parent.and_then(|it| it.extensions().get::<Span>().map(Span::link));
            builder = builder.parent(link.unwrap_or_else(Link::default));
        }
        let mut round = FindRound(None);
        fields.record(&mut round);
        let mut span = round.0.map_or(builder, |it| builder.round(it)).start();
        fields.record(&mut SetAttributes {
            span: &mut span,
            has_round: round.0.is_some(),
        });
        theirs.extensions_mut().replace(span);
    }

    fn on_record(&self, id: &Id, values: &Record<'_>, context: Context<'_, S>) {
        if let Some(theirs) = context.span(id)
            && let Some(span) = theirs.extensions_mut().get_mut::<Span>()
        {
            let has_round = false;
            values.record(&mut SetAttributes { span, has_round });
        }
    }

    fn on_enter(&self, id: &Id, context: Context<'_, S>) {
        if let Some(theirs) = context.span(id)
            && let Some(span) = theirs.extensions().get::<Span>()
        {
            // During a thread's teardown the span is not entered, as it could never be left.
            let _ = ENTERED.try_with(|all| all.borrow_mut().push((id.clone(), span.attach())));
        }
    }

    fn on_exit(&self, id: &Id, _: Context<'_, S>) {
        let _ = ENTERED.try_with(|all| {
            let mut all = all.borrow_mut();
            let at = all.iter().rposition(|(entered, _)| entered == id)?;
            crate::end(all.remove(at).1).ok()
        });
    }

    fn on_close(&self, id: Id, context: Context<'_, S>) {
        let span = context
            .span(&id)
            .and_then(|it| it.extensions_mut().remove::<Span>());
        drop(span);
    }
}
