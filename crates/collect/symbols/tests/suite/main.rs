//! Real programs, compiled here, held against the lines that their sources mark.

mod damage;
mod debug_files;
mod identity;
mod languages;
mod origins;
mod programs;
mod support;
