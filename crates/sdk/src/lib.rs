//! Lets a program say what it is doing, in the same log as its I/O.
