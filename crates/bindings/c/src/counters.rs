//! The collector of counters.

use wakeline_sdk::counters::{self, Token};

use crate::argument::Text;
use crate::boundary::{Handle, Status, handle, status, uncancellable};

#[unsafe(no_mangle)]
extern "C" fn wakeline_counters_begin(name: Text) -> Handle {
    handle(|| uncancellable(|| Ok(counters::begin(&*name.get("name")?).to_bits())))
}

#[unsafe(no_mangle)]
extern "C" fn wakeline_counters_end(measurement: Handle) -> Status {
    status(|| uncancellable(|| Ok(counters::end(Token::from_bits(measurement.bits()?))?)))
}

#[unsafe(no_mangle)]
extern "C" fn wakeline_counters_choose_spans(patterns: Text) -> Status {
    status(|| (patterns.get("patterns")).map(|patterns| counters::choose_spans(&patterns)))
}

#[unsafe(no_mangle)]
extern "C" fn wakeline_counters_choose_events(names: Text) -> Status {
    status(|| Ok(counters::choose_events(&names.get("names")?)?))
}
