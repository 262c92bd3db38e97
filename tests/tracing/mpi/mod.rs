//! Real MPI jobs, under MPICH and Open MPI.

mod bindings;
mod failures;
mod forms;
mod hosts;
pub mod launch;
mod libraries;
mod ranks;
mod running;
mod slurm;
mod tasks;
mod variables;
mod views;
mod worlds;
