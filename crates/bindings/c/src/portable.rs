//! Spans that belong to no thread.

use wakeline_sdk::Span;

use crate::argument::{RawValue, Text};
use crate::boundary::{Handle, Status, handle, or_default, status};
use crate::slots;
use crate::span::{RawLink, builder};

#[unsafe(no_mangle)]
extern "C" fn wakeline_portable_start(name: Text, parent: Option<&RawLink>, round: u64) -> Handle {
    handle(|| {
        let name = name.get("name")?;
        match wakeline_sdk::is_enabled() {
            true => slots::insert(|| builder(&name, parent, round).start()),
            false => Ok(0),
        }
    })
}

#[unsafe(no_mangle)]
extern "C" fn wakeline_portable_set(span: Handle, key: Text, value: RawValue) -> Status {
    status(|| {
        let (key, value) = (key.get("key")?, value.check()?);
        slots::with(span.bits()?, |span| span.set(&*key, value.get()))
    })
}

#[unsafe(no_mangle)]
extern "C" fn wakeline_portable_enter(span: Handle) -> Handle {
    handle(|| slots::with(span.bits()?, |span| span.attach().to_bits()))
}

#[unsafe(no_mangle)]
extern "C" fn wakeline_portable_link(span: Handle) -> RawLink {
    or_default(|| slots::with(span.0, |span| span.link()).ok().into())
}

#[unsafe(no_mangle)]
extern "C" fn wakeline_portable_end(span: Handle) -> Status {
    status(|| slots::remove(span.bits()?).map(Span::end))
}
