//! The one glob syntax of Wakeline's commands, recorder and SDKs.
//!
//! What a user typed is first expanded into globs without braces, which needs the feature `std`.
//! [`matches_path`] neither allocates nor recurses, so the recorder can call it inside any call.

#![cfg_attr(not(feature = "std"), no_std)]
#![forbid(unsafe_code)]

#[cfg(feature = "std")]
mod expand;
mod matching;
#[cfg(feature = "std")]
mod path;

#[cfg(feature = "std")]
pub use expand::{PatternError, expand, split_list};
pub use matching::{matches, matches_by_component, matches_path};
#[cfg(feature = "std")]
pub use path::PathPattern;
