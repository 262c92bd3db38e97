//! The log format, through the public API and through bytes built from `docs/reference/log-format.md`.

mod damage;
mod files;
mod growth;
mod hostile;
mod joined;
mod joined_damage;
mod resume;
mod retractions;
mod round_trip;
mod spans;
mod support;
