//! Piecing spans together. The beginning, the attributes and the end of one may lie in different
//! segments, which are sealed in any order.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use wakeline_model::{Attribute, NameId, ProcessId, Span, SpanId, Value};

/// The fields of a [`Span`] that its first record gives.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Beginning {
    pub parent: u64,
    pub parent_space: u32,
    pub process: u32,
    pub tid: u32,
    pub name: u32,
    pub start_ns: u64,
    pub is_entered: bool,
    pub depth: u32,
    pub round: Option<u64>,
    pub clock: Option<u32>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Ending {
    /// The time as it was recorded, which is all there is to a time on another clock.
    pub time: u64,
    /// The time in the run, if that was ticks.
    pub ns: u64,
    /// How many attributes to wait for.
    pub attributes: u32,
    pub has_moved: bool,
}

/// A [`Value`] that a checkpoint can store.
#[derive(Clone, Serialize, Deserialize)]
#[serde(remote = "Value")]
enum StoredValue {
    Bool(bool),
    Integer(i64),
    Float(f64),
    Text(String),
}

#[derive(Clone, Serialize, Deserialize)]
pub struct NumberedAttribute {
    /// How many the span had before it.
    pub index: u32,
    pub key: u32,
    #[serde(with = "StoredValue")]
    pub value: Value,
}

/// What has been seen of one span.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Pieces {
    pub beginning: Option<Beginning>,
    pub ending: Option<Ending>,
    pub attributes: Vec<NumberedAttribute>,
}

impl Pieces {
    #[inline(always)]
    pub fn is_whole(&self) -> bool {
        let has_all = |ending: Ending| self.attributes.len() >= ending.attributes as usize;
        self.beginning.is_some() && self.ending.is_some_and(has_all)
    }

    /// The span without its attributes.
    #[inline(always)]
    pub fn bare_span(&self, id: u64) -> Option<Span> {
        let beginning = self.beginning.as_ref()?;
        let end_ns = |ending: Ending| beginning.clock.map_or(ending.ns, |_| ending.time);
        Some(Span {
            id: SpanId(id),
            parent: (beginning.parent != 0).then_some(SpanId(beginning.parent)),
            parent_space: beginning.parent_space,
            process: ProcessId(beginning.process),
            tid: beginning.tid,
            name: NameId(beginning.name),
            start_ns: beginning.start_ns,
            duration_ns: (self.ending).map(|it| end_ns(it).saturating_sub(beginning.start_ns)),
            is_portable: !beginning.is_entered || self.ending.is_some_and(|it| it.has_moved),
            depth: beginning.depth,
            round: beginning.round,
            clock: beginning.clock.map(NameId),
            ..Span::default()
        })
    }

    fn into_span(mut self, id: u64) -> Option<Span> {
        let mut span = self.bare_span(id)?;
        self.attributes.sort_by_key(|attribute| attribute.index);
        let attribute = |it: NumberedAttribute| Attribute {
            key: NameId(it.key),
            value: it.value,
        };
        span.attributes = self.attributes.into_iter().map(attribute).collect();
        Some(span)
    }
}

/// The spans that still lack a piece, by id.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct OpenSpans(BTreeMap<u64, Pieces>);

impl OpenSpans {
    /// Returns the span if it is whole now.
    pub fn add(&mut self, id: u64, mut pieces: Pieces) -> Option<Span> {
        if pieces.beginning.is_none() && pieces.ending.is_none() && pieces.attributes.is_empty() {
            return None;
        }
        if let Some(mut earlier) = self.0.remove(&id) {
            earlier.attributes.append(&mut pieces.attributes);
            pieces = Pieces {
                beginning: earlier.beginning.or(pieces.beginning),
                ending: earlier.ending.or(pieces.ending),
                attributes: earlier.attributes,
            };
        }
        if pieces.is_whole() {
            return pieces.into_span(id);
        }
        self.0.insert(id, pieces);
        None
    }

    /// The spans whose end, or some attribute, was never seen.
    pub fn into_unfinished(self) -> impl Iterator<Item = Span> {
        (self.0.into_iter()).filter_map(|(id, pieces)| pieces.into_span(id))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pieces() -> [Pieces; 4] {
        let attribute = |index| Pieces {
            attributes: vec![NumberedAttribute {
                index,
                key: index,
                value: Value::Text(format!("text {index}")),
            }],
            ..Pieces::default()
        };
        let beginning = Some(Beginning {
            parent: 0,
            parent_space: 0,
            process: 0,
            tid: 1,
            name: 2,
            start_ns: 100,
            is_entered: true,
            depth: 0,
            round: None,
            clock: None,
        });
        let ending = Some(Ending {
            time: 9999,
            ns: 130,
            attributes: 2,
            has_moved: false,
        });
        let only = |beginning, ending| Pieces {
            beginning,
            ending,
            attributes: Vec::new(),
        };
        [
            only(beginning, None),
            attribute(0),
            attribute(1),
            only(None, ending),
        ]
    }

    #[test]
    fn pieces_make_the_same_span_in_every_order_and_across_checkpoints() {
        let orders = (0..256_usize).map(|code| [0, 2, 4, 6].map(|shift| code >> shift & 3));
        let orders = orders.filter(|order| (0..4).all(|piece| order.contains(&piece)));
        for order in orders {
            let mut open = OpenSpans::default();
            let [early @ .., last] = order.map(|piece| {
                open = postcard::from_bytes(&postcard::to_stdvec(&open).unwrap()).unwrap();
                open.add(7, pieces()[piece].clone())
            });
            assert_eq!(early, [None, None, None], "{order:?}");
            let span = last.unwrap();
            let keys = Vec::from_iter(span.attributes.iter().map(|it| it.key.0));
            assert_eq!((span.duration_ns, keys), (Some(30), vec![0, 1]));
            assert_eq!(open.into_unfinished().count(), 0);
        }
    }
}
