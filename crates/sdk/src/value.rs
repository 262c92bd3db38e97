//! The values of attributes.

use std::fmt;

use wakeline_recorder::table::{self, MAX_TEXT_BYTES};

use crate::name::cut;

/// The value of an attribute.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Value<'a> {
    /// True or false.
    Bool(bool),
    /// A whole number.
    Integer(i64),
    /// A floating-point number.
    Float(f64),
    /// Text, of which 60,000 bytes are kept.
    Text(&'a str),
}

impl<'a> Value<'a> {
    pub(crate) fn raw(self) -> table::Value<'a> {
        match self {
            Self::Bool(value) => table::Value::Bool(value),
            Self::Integer(value) => table::Value::Integer(value),
            Self::Float(value) => table::Value::Float(value),
            Self::Text(text) => table::Value::Text(cut(text, MAX_TEXT_BYTES).as_bytes().into()),
        }
    }
}

impl fmt::Display for Value<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bool(value) => value.fmt(out),
            Self::Integer(value) => value.fmt(out),
            Self::Float(value) => value.fmt(out),
            Self::Text(text) => cut(text, MAX_TEXT_BYTES).fmt(out),
        }
    }
}

macro_rules! exactly {
    ($variant:ident: $($type:ty),*) => {$(
        impl From<$type> for Value<'_> {
            fn from(value: $type) -> Self {
                Self::$variant(value.into())
            }
        }
    )*};
}

exactly!(Bool: bool);
exactly!(Integer: i8, i16, i32, i64, u8, u16, u32);
exactly!(Float: f32, f64);

macro_rules! if_it_fits {
    ($($type:ty),*) => {$(
        /// One that does not fit an `i64` becomes the nearest float.
        impl From<$type> for Value<'_> {
            fn from(value: $type) -> Self {
                i64::try_from(value).map_or(Self::Float(value as f64), Self::Integer)
            }
        }
    )*};
}

if_it_fits!(isize, usize, u64);

impl<'a> From<&'a str> for Value<'a> {
    fn from(text: &'a str) -> Self {
        Self::Text(text)
    }
}

impl<'a> From<&'a String> for Value<'a> {
    fn from(text: &'a String) -> Self {
        Self::Text(text)
    }
}
