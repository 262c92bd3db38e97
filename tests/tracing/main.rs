//! Real programs under `wakeline run`, one topic a module. `docs/development/testing.md` says how to add one.

mod binaries;
mod calls;
mod darshan_export;
mod diff;
mod findings;
mod harmless;
mod ior;
mod languages;
mod library;
mod linking;
mod mpi;
mod names;
mod objects;
mod privacy;
mod python;
mod sampling;
mod scale;
mod selection;
mod sites;
mod spans;
mod stacks;
#[cfg(target_arch = "x86_64")]
mod standalone;
mod stored_logs;
mod support;
mod time;
mod tools;
mod verdict;
mod whole;
