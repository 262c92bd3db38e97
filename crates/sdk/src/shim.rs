#![allow(dead_code)]
pub enum Level { Timing }
pub fn enabled(_: Level) -> bool { false }
pub fn monotonic_ns() -> u64 { 0 }
pub fn write_span(_: &EndedSpan<'_>) -> std::io::Result<()> { Ok(()) }
pub struct EndedSpan<'a> { pub name: &'a str, pub depth: u32, pub round: Option<u64>, pub start_ns: u64, pub duration_ns: u64, pub clock: Option<&'a str>, pub attributes: &'a [(&'a str, &'a dyn std::fmt::Display)] }
