//! The reader, on logs built byte by byte, in forms that the writer never makes.

mod damage;
mod layouts;
mod mutation;
mod raw;
