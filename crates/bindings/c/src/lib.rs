//! The SDK for C and C++. `include/wakeline.h` is the interface, and documents each function.
//!
//! Every function runs inside [`boundary`], which stops panics and keeps `errno`. Handles are
//! numbers that are checked before use, so only pointers are taken on trust: each is null, or
//! points to what the header says.

mod argument;
mod boundary;
mod counters;
mod logger;
mod portable;
mod scopes;
mod session;
mod slots;
mod span;
mod tasks;
mod tensors;
