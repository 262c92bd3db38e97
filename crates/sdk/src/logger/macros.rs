//! The macros that log a message with its place. Their arguments are evaluated only if the level is
//! enabled.

/// The function around the item `here`, from that item's type name.
#[inline]
pub fn enclosing_function(here: &'static str) -> &'static str {
    let mut path = here.strip_suffix("::here").unwrap_or(here);
    while let Some(outer) = path.strip_suffix("::{{closure}}") {
        path = outer;
    }
    path
}

/// Logs a message, formatted as by [`format!`], at a [`Level`](crate::logger::Level).
#[macro_export]
macro_rules! log {
    ($level:expr, $($message:tt)+) => {{
        let level = $level;
        if $crate::logger::enabled(level) {
            let function = {
                fn here() {}
                $crate::logger::enclosing_function(::core::any::type_name_of_val(&here))
            };
            let at = $crate::logger::Place {
                file: ::core::file!(),
                line: ::core::line!(),
                function,
            };
            let _ = $crate::logger::write(level, &at, ::core::format_args!($($message)+));
        }
    }};
}

/// Logs a message at [`Level::Error`](crate::logger::Level::Error).
#[macro_export]
macro_rules! error {
    ($($message:tt)+) => { $crate::log!($crate::logger::Level::Error, $($message)+) };
}

/// Logs a message at [`Level::Warn`](crate::logger::Level::Warn).
#[macro_export]
macro_rules! warn {
    ($($message:tt)+) => { $crate::log!($crate::logger::Level::Warn, $($message)+) };
}

/// Logs a message at [`Level::Info`](crate::logger::Level::Info).
#[macro_export]
macro_rules! info {
    ($($message:tt)+) => { $crate::log!($crate::logger::Level::Info, $($message)+) };
}

/// Logs a message at [`Level::Debug`](crate::logger::Level::Debug).
#[macro_export]
macro_rules! debug {
    ($($message:tt)+) => { $crate::log!($crate::logger::Level::Debug, $($message)+) };
}

/// Logs a message at [`Level::Trace`](crate::logger::Level::Trace).
#[macro_export]
macro_rules! trace {
    ($($message:tt)+) => { $crate::log!($crate::logger::Level::Trace, $($message)+) };
}
