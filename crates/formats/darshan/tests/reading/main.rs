//! The reader on logs built byte by byte, in forms that the writer never makes, and on written ones.

mod damage;
mod layouts;
mod mutation;
mod raw;
mod written;
