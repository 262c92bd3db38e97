//! The readers, on traces that the tests make.

mod allocation;
mod champsim;
mod damage;
mod entries;
mod files;
mod fixture;
mod seeking;
