//! Spans of one thread, and spans on other clocks.

use wakeline_sdk::{Builder, Link, Name, Token};

use crate::argument::{Array, RawValue, Text, optional};
use crate::boundary::{Handle, Outcome, Status, handle, or_default, status};

/// `wakeline_link`.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub(crate) struct RawLink([u64; 3]);

impl From<Option<Link>> for RawLink {
    fn from(link: Option<Link>) -> Self {
        Self(link.unwrap_or_default().to_bits())
    }
}

/// `wakeline_attribute`.
#[repr(C)]
struct Attribute {
    key: Text,
    value: RawValue,
}

pub(crate) fn builder<'a>(name: &'a str, parent: Option<&RawLink>, round: u64) -> Builder<'a> {
    let builder = Builder::new(name);
    let builder = parent.map_or(builder, |link| builder.parent(Link::from_bits(link.0)));
    optional(round).map_or(builder, |round| builder.round(round))
}

#[unsafe(no_mangle)]
extern "C" fn wakeline_enabled() -> bool {
    or_default(wakeline_sdk::is_enabled)
}

#[unsafe(no_mangle)]
extern "C" fn wakeline_begin(name: Text) -> Handle {
    handle(|| match wakeline_sdk::is_enabled() {
        true => Ok(wakeline_sdk::begin(Name::new(&name.get("name")?)).to_bits()),
        false => name.check("name").map(|()| 0),
    })
}

#[unsafe(no_mangle)]
extern "C" fn wakeline_begin_with(name: Text, parent: Option<&RawLink>, round: u64) -> Handle {
    handle(|| Ok(builder(&name.get("name")?, parent, round).begin().to_bits()))
}

#[unsafe(no_mangle)]
extern "C" fn wakeline_set(span: Handle, key: Text, value: RawValue) -> Status {
    status(|| {
        let (token, key) = (Token::from_bits(span.bits()?), key.get("key")?);
        let value = value.check()?;
        Ok(wakeline_sdk::set_attribute(
            token,
            Name::new(&key),
            value.get(),
        )?)
    })
}

#[unsafe(no_mangle)]
extern "C" fn wakeline_end(span: Handle) -> Status {
    status(|| Ok(wakeline_sdk::end(Token::from_bits(span.bits()?))?))
}

#[unsafe(no_mangle)]
extern "C" fn wakeline_link_to(span: Handle) -> RawLink {
    or_default(|| Token::from_bits(span.0).link().into())
}

#[unsafe(no_mangle)]
extern "C" fn wakeline_current() -> RawLink {
    or_default(|| wakeline_sdk::current().into())
}

#[unsafe(no_mangle)]
extern "C" fn wakeline_record_on(
    name: Text,
    parent: Option<&RawLink>,
    round: u64,
    clock: Text,
    start_ns: u64,
    end_ns: u64,
    attributes: Array<Attribute>,
    attribute_count: usize,
) -> Status {
    status(|| {
        let (name, clock) = (name.get("name")?, clock.get("clock")?);
        // SAFETY: the count is the caller's.
        let attributes = unsafe { attributes.get(attribute_count, "attributes") }?;
        let checked = (attributes.iter())
            .map(|it| Ok((it.key.get("key")?, it.value.check()?)))
            .collect::<Outcome<Vec<_>>>()?;
        let lent: Vec<_> = (checked.iter())
            .map(|(key, value)| (Name::new(key), value.get()))
            .collect();
        let span = builder(&name, parent, round);
        Ok(span.record_on(Name::new(&clock), start_ns, end_ns, &lent)?)
    })
}
