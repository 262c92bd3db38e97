//! Turning what the recorder says of objects, arguments and stripes into the model's.

use wakeline_model::{Arguments, Hints, Object, PathId, Selection, Slab, StripeComponent};
use wakeline_spool_format::argument_kind::{ALL, GIVEN, HINTS, IRREGULAR, REGULAR};
use wakeline_spool_format::{Numbers, ObjectDescription, mask_secrets};
use wakeline_varint::decode;

pub fn object(path: PathId, it: &ObjectDescription) -> Object {
    Object {
        layer: it.layer,
        path,
        name: String::from_utf8_lossy(it.name).into_owned(),
        element_bytes: it.element_bytes,
        shape: it.shape.to_vec(),
        chunk: it.chunk.to_vec(),
        filters: it.filters.to_vec(),
        cache_bytes: it.cache_bytes,
        is_unlimited: it.is_unlimited,
    }
}

/// Where the element at `corner` would be if the object lay in row-major order. Without a corner, the
/// selection is the whole object.
pub fn offset(object: &Object, corner: &[u64]) -> Option<u64> {
    let is_of_object = corner.is_empty() || corner.len() == object.shape.len();
    let mut places = corner.iter().zip(&object.shape);
    let first = places.next().map_or(0, |(at, _)| *at);
    let index = places.try_fold(first, |index, (at, length)| {
        index
            .checked_mul(*length)?
            .checked_add(*at)
            .filter(|_| at < length)
    });
    index
        .filter(|_| is_of_object)?
        .checked_mul(object.element_bytes)
}

fn numbers(mut bytes: &[u8]) -> Vec<u64> {
    std::iter::from_fn(|| decode(&mut bytes).ok()).collect()
}

/// `bytes` follow the corner.
pub fn arguments(bytes: &[u8]) -> Option<Arguments> {
    let slab = |&[count, stride, block]: &[u64; 3]| match count.saturating_mul(block) {
        all if count <= 1 || stride == block => Slab {
            count: 1,
            stride: all,
            block: all,
        },
        _ => Slab {
            count,
            stride,
            block,
        },
    };
    let (kind, rest) = bytes.split_first()?;
    Some(Arguments::Selection(match *kind {
        ALL => Selection::All,
        REGULAR => Selection::Regular(numbers(rest).as_chunks().0.iter().map(slab).collect()),
        IRREGULAR => {
            let numbers = numbers(rest);
            let (pieces, bounds) = numbers.split_first()?;
            Selection::Irregular {
                pieces: *pieces,
                bounds: bounds.into(),
            }
        }
        HINTS => return Some(hints(rest)),
        _ => return None,
    }))
}

/// A hint can hold a credential, as an argument can. One that was cut short is left out.
fn hints(text: &[u8]) -> Arguments {
    let (mut given, mut in_effect) = (Hints::new(), Hints::new());
    for hint in text.split_inclusive(|byte| *byte == 0) {
        let [source, hint @ .., 0] = hint else {
            continue;
        };
        let mut option = [b"--", hint].concat();
        let length = mask_secrets(&mut option);
        let hint = String::from_utf8_lossy(option.get(2..length).unwrap_or_default());
        let list = if *source == GIVEN {
            &mut given
        } else {
            &mut in_effect
        };
        list.extend(
            hint.split_once('=')
                .map(|(key, value)| (key.into(), value.into())),
        );
    }
    Arguments::Hints { given, in_effect }
}

pub fn stripe_components(bytes: &[u8]) -> Vec<StripeComponent> {
    let (numbers, mut components) = (numbers(bytes), Vec::new());
    let mut rest = &numbers[..];
    while let Some((&[start, end, stripe_bytes, stripes, count], after)) = rest.split_first_chunk()
    {
        let targets;
        (targets, rest) = after.split_at(after.len().min(count as usize));
        components.push(StripeComponent {
            extent: start..end,
            stripe_bytes,
            stripes,
            targets: targets.into(),
        });
    }
    components
}

/// Splits arguments into the corner of their selection and the rest.
pub fn split_corner(mut bytes: &[u8]) -> Option<(Numbers, &[u8])> {
    Some((Numbers::decode(&mut bytes)?, bytes))
}
