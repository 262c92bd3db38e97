//! Each format, on runs that the tests make up.

mod darshan;
mod run;
