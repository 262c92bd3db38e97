//! The text logger.

use wakeline_sdk::logger::{self, Level, Place};

use crate::argument::{Text, unknown};
use crate::boundary::{Outcome, Status, fail, or_default, status, uncancellable};

/// `None` is off.
fn level(number: u32) -> Outcome<Option<Level>> {
    match Level::from_number(number) {
        None if number != 0 => Err(unknown("a level", number)),
        level => Ok(level),
    }
}

#[unsafe(no_mangle)]
extern "C" fn wakeline_log_enabled(level: u32) -> bool {
    or_default(|| Level::from_number(level).is_some_and(logger::enabled))
}

#[unsafe(no_mangle)]
extern "C" fn wakeline_log_set_level(number: u32) -> Status {
    status(|| level(number).map(logger::set_level))
}

#[unsafe(no_mangle)]
extern "C" fn wakeline_log(
    number: u32,
    file: Text,
    line: u32,
    function: Text,
    message: Text,
) -> Status {
    status(|| {
        let (level, message) = (level(number)?, message.get("message")?);
        let Some(level) = level else { return Ok(()) };
        let (file, function) = (&*file.or_empty(), &*function.or_empty());
        let place = Place {
            file,
            line,
            function,
        };
        uncancellable(|| logger::write(level, &place, format_args!("{message}"))).map_err(|cause| {
            let message = format_args!("cannot log: {cause}; check where standard error goes");
            fail(Status::Io, message)
        })
    })
}
