//! Objects, arguments and stripes, both ways. The two functions of a pair list fields in the same order.

use wakeline_model::{
    Arguments, Hints, Layer, Object, ObjectId, PathId, Selection, Slab, StripeComponent, Striping,
};

use crate::error::Fault;
use crate::wire::{Cursor, Put};

fn put_numbers(out: &mut Vec<u8>, numbers: &[u64]) {
    out.list(numbers, |out, number| out.number(*number));
}

pub(crate) fn encode_object(out: &mut Vec<u8>, (id, object): &(ObjectId, Object)) {
    out.number(id.0);
    out.bytes(object.layer.name());
    out.number(object.path.0);
    out.bytes(&object.name);
    out.number(object.element_bytes);
    for numbers in [&object.shape, &object.chunk, &object.filters] {
        put_numbers(out, numbers);
    }
    out.number(object.cache_bytes);
}

/// Follows the objects of a section.
pub(crate) fn encode_unlimited(out: &mut Vec<u8>, objects: &[(ObjectId, Object)]) {
    (objects.iter()).for_each(|(_, object)| out.number(object.is_unlimited));
}

pub(crate) fn decode_objects(
    from: &mut Cursor<'_>,
    count: usize,
) -> Result<Vec<(ObjectId, Object)>, Fault> {
    let mut objects = from.repeat(count, decode_object)?;
    if !from.is_empty() {
        for (_, object) in &mut objects {
            object.is_unlimited = from.flag()?;
        }
    }
    Ok(objects)
}

/// An unknown layer reads as its calls do.
fn decode_object(from: &mut Cursor<'_>) -> Result<(ObjectId, Object), Fault> {
    let id = ObjectId(from.number()?);
    let object = Object {
        layer: Layer::from_name(from.text()?).unwrap_or(Layer::Posix),
        path: PathId(from.number()?),
        name: from.text()?.to_owned(),
        element_bytes: from.number()?,
        shape: from.list(Cursor::number)?,
        chunk: from.list(Cursor::number)?,
        filters: from.list(Cursor::number)?,
        cache_bytes: from.number()?,
        is_unlimited: false,
    };
    Ok((id, object))
}

const ALL: u8 = 0;
const REGULAR: u8 = 1;
const IRREGULAR: u8 = 2;
const HINTS: u8 = 3;
const UNKNOWN: u8 = 127;

/// Each is a string of bytes, so that a reader can pass over a kind that it does not know.
pub(crate) fn encode_arguments(out: &mut Vec<u8>, arguments: &Arguments) {
    let mut own = Vec::new();
    match arguments {
        Arguments::Selection(Selection::All) => own.number(ALL),
        Arguments::Selection(Selection::Regular(slabs)) => {
            own.number(REGULAR);
            own.list(slabs, |out, it| {
                [it.count, it.stride, it.block]
                    .into_iter()
                    .for_each(|it| out.number(it))
            });
        }
        Arguments::Selection(Selection::Irregular { pieces, bounds }) => {
            own.number(IRREGULAR);
            own.number(*pieces);
            put_numbers(&mut own, bounds);
        }
        Arguments::Hints { given, in_effect } => {
            own.number(HINTS);
            for hints in [given, in_effect] {
                own.list(hints, |out, (key, value)| {
                    [key, value].into_iter().for_each(|it| out.bytes(it))
                });
            }
        }
        Arguments::Unknown => own.number(UNKNOWN),
    }
    out.bytes(own);
}

pub(crate) fn decode_arguments(from: &mut Cursor<'_>) -> Result<Arguments, Fault> {
    fn hints(from: &mut Cursor<'_>) -> Result<Hints, Fault> {
        from.list(|from| Ok((from.text()?.into(), from.text()?.into())))
    }
    let from = &mut Cursor::new(from.bytes()?);
    Ok(match from.number()? {
        ALL => Arguments::Selection(Selection::All),
        REGULAR => Arguments::Selection(Selection::Regular(from.list(|from| {
            Ok(Slab {
                count: from.number()?,
                stride: from.number()?,
                block: from.number()?,
            })
        })?)),
        IRREGULAR => Arguments::Selection(Selection::Irregular {
            pieces: from.number()?,
            bounds: from.list(Cursor::number)?,
        }),
        HINTS => Arguments::Hints {
            given: hints(from)?,
            in_effect: hints(from)?,
        },
        _ => Arguments::Unknown,
    })
}

pub(crate) fn encode_striping(out: &mut Vec<u8>, striping: &Striping) {
    out.number(striping.path.0);
    out.list(&striping.components, |out, it| {
        [it.extent.start, it.extent.end, it.stripe_bytes, it.stripes]
            .into_iter()
            .for_each(|it| out.number(it));
        put_numbers(out, &it.targets);
    });
}

pub(crate) fn decode_striping(from: &mut Cursor<'_>) -> Result<Striping, Fault> {
    let component = |from: &mut Cursor<'_>| {
        Ok(StripeComponent {
            extent: from.number()?..from.number()?,
            stripe_bytes: from.number()?,
            stripes: from.number()?,
            targets: from.list(Cursor::number)?,
        })
    };
    Ok(Striping {
        path: PathId(from.number()?),
        components: from.list(component)?,
    })
}
