//! Recording the libraries that keep objects in files: HDF5, netCDF and PnetCDF.
//!
//! `link::hooks` gives each of their functions a numbered entry point, which leads to [`dispatch`].
//! Only the outermost call of a layer on a thread is recorded.

mod handles;
mod hdf5;
mod hooks;
mod netcdf;

use core::cell::Cell;

use wakeline_recorder::active;
use wakeline_spool_format::Layer;

use crate::memory::set_errno;
use hooks::{Arguments, Invocation};
pub use hooks::{Family, HOOKS, Hook, LIBRARIES, Library, MOST_HOOKS};

pub static FAMILIES: [Family; 3] = [hdf5::FAMILY, netcdf::NETCDF, netcdf::PNETCDF];

wakeline_recorder::zeroed_thread_local! {
    /// For each layer, where the outermost call's frame is, or 0. An address, and not a flag, so that
    /// an exception thrown through the call does not hide all later ones.
    fn outermost() -> [Cell<usize>; Layer::ALL.len()] = unsafe "wakeline_library_frames"
}

/// Where every numbered entry point goes. The bits of `number` are the entry's: it comes in a vector
/// register, which none of these functions has a use for.
///
/// # Safety
///
/// The arguments are the program's for that entry's function. Those past its last are never used.
#[allow(clippy::many_single_char_names)]
pub unsafe extern "C" fn dispatch(
    a: usize,
    b: usize,
    c: usize,
    d: usize,
    e: usize,
    f: usize,
    g: usize,
    h: usize,
    i: usize,
    j: usize,
    k: usize,
    number: f64,
) -> usize {
    let arguments: Arguments = [a, b, c, d, e, f, g, h, i, j, k];
    let invocation = Invocation::new(&HOOKS[number.to_bits() as usize % HOOKS.len()], arguments);
    let (layer, frame) = (invocation.call.layer(), &raw const invocation as usize);
    let frames = outermost();
    let outermost = &frames[layer as usize];
    if frame < outermost.get() || !active() {
        return invocation.proceed();
    }
    outermost.set(frame);
    // SAFETY: the caller's promise.
    let result = unsafe {
        match layer {
            Layer::Hdf5 => hdf5::record(&invocation),
            _ => netcdf::record(&invocation),
        }
    };
    outermost.set(0);
    set_errno(invocation.errno.get() as i32);
    result
}
