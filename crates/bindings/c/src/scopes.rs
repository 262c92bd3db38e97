//! The collector of scopes, and its gauges.

use wakeline_sdk::scopes::{self, Gauge, Token};

use crate::argument::{Output, Text, optional};
use crate::boundary::{Handle, Status, handle, or_default, status};

#[unsafe(no_mangle)]
extern "C" fn wakeline_scope_begin(name: Text) -> Handle {
    handle(|| Ok(scopes::begin(&*name.get("name")?).to_bits()))
}

#[unsafe(no_mangle)]
extern "C" fn wakeline_scope_end(scope: Handle) -> Status {
    status(|| Ok(scopes::end(Token::from_bits(scope.bits()?))?))
}

#[unsafe(no_mangle)]
extern "C" fn wakeline_gauge_shared(name: Text, capacity: u64, gauge: Output) -> Status {
    let make = || Ok(Gauge::shared(&*name.get("name")?, optional(capacity))?.to_bits());
    status(|| gauge.fill("gauge", make))
}

#[unsafe(no_mangle)]
extern "C" fn wakeline_gauge_per_thread(name: Text, capacity: u64, gauge: Output) -> Status {
    let make = || Ok(Gauge::per_thread(&*name.get("name")?, optional(capacity))?.to_bits());
    status(|| gauge.fill("gauge", make))
}

#[unsafe(no_mangle)]
extern "C" fn wakeline_gauge_set(gauge: Handle, value: u64) {
    or_default(|| Gauge::from_bits(gauge.0).set(value));
}

#[unsafe(no_mangle)]
extern "C" fn wakeline_gauge_add(gauge: Handle, amount: u64) {
    or_default(|| Gauge::from_bits(gauge.0).add(amount));
}

#[unsafe(no_mangle)]
extern "C" fn wakeline_gauge_sub(gauge: Handle, amount: u64) {
    or_default(|| Gauge::from_bits(gauge.0).sub(amount));
}
