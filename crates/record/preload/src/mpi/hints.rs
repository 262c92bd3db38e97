//! The hints of an MPI file, and the shape of its view.

use wakeline_mpi_abi::{Handle, Mpi};
use wakeline_spool_format::ViewShape;
use wakeline_spool_format::argument_kind::{GIVEN, HINTS, IN_EFFECT};

use crate::files::LeasedText;

/// The hints in `info`, and those that the library then has for `file`, as the arguments of a call.
///
/// # Safety
///
/// The library has just accepted both.
pub unsafe fn hints(mpi: Mpi, file: Handle, info: Handle) -> Option<LeasedText> {
    let mut text = LeasedText::new()?;
    text.push(&[0, HINTS]);
    let mut add = |source: u8, key: &[u8], value: &[u8]| {
        text.push(&[source])
            .push(key)
            .push(b"=")
            .push(value)
            .push(&[0]);
    };
    // SAFETY: the caller's promise.
    unsafe {
        if mpi.is_info(info) {
            mpi.each_hint(info, &mut |key, value| add(GIVEN, key, value));
        }
        mpi.each_hint_of_file(file, &mut |key, value| add(IN_EFFECT, key, value));
    }
    Some(text)
}

/// How many pieces of a view are measured. Libraries go through a view from its start to find a
/// position, so measuring all of them could take longer than the I/O.
const MEASURED_PIECES: u64 = 8;

/// Measures a view of `bytes` in elements of `element` bytes, by asking where its elements lie.
pub fn view_shape(
    bytes: u64,
    element: u64,
    offset_of: impl Fn(u64) -> Option<u64>,
) -> Option<ViewShape> {
    let elements = bytes.checked_div(element)?;
    let start = offset_of(0)?;
    let extent = offset_of(elements)?.checked_sub(start)?;
    let (mut first, mut pieces) = (0, 0);
    while extent != bytes && first < elements && pieces < MEASURED_PIECES {
        let offset = offset_of(first)?;
        let adjoins = |step: u64| {
            first + step < elements && offset_of(first + step) == offset.checked_add(step * element)
        };
        // The piece has more than `least` elements, and no more than `most`.
        let (mut least, mut most) = (0, 1);
        while adjoins(most) {
            (least, most) = (most, 2 * most);
        }
        while most - least > 1 {
            let middle = least.midpoint(most);
            *(if adjoins(middle) {
                &mut least
            } else {
                &mut most
            }) = middle;
        }
        (first, pieces) = (first + most, pieces + 1);
    }
    let piece_bytes = (first * element).checked_div(pieces).unwrap_or(bytes);
    Some(ViewShape {
        start,
        bytes: bytes.try_into().ok()?,
        extent,
        piece_bytes,
    })
}
