//! netCDF and PnetCDF, whose functions differ in little but their prefix.
//!
//! A function for one type of element is recorded under its family's name: `nc_put_vara_float` as
//! `nc_put_vara`. Both libraries return their errors and keep none, so questions change nothing.

use core::ffi::c_int;
use core::sync::atomic::AtomicU64;
use core::sync::atomic::Ordering::Relaxed;

use wakeline_recorder::Text;
use wakeline_spool_format::{
    Call, Layer, MAX_RANK, Numbers, ObjectDescription, Op, PackedSelection, Properties,
};

use super::handles::{Handle, Id, Moved, is_wanted};
use super::hdf5::last_dataset;
use super::hooks::{Family, Function, Invocation, queries};
use crate::files::{LeasedText, Path};
use crate::memory;
use Query::*;

queries! {
    inq_format inq_path inq_varname inq_vartype inq_varndims inq_vardimid inq_dimlen inq_unlimdim
}

pub const NETCDF: Family = Family {
    landmark: "nc_open",
    classify,
    prefix: "nc_",
    queries: QUERIES,
};
pub const PNETCDF: Family = Family {
    landmark: "ncmpi_open",
    prefix: "ncmpi_",
    ..NETCDF
};

const TYPES: [&str; 14] = [
    "text",
    "schar",
    "uchar",
    "ubyte",
    "short",
    "ushort",
    "int",
    "uint",
    "long",
    "longlong",
    "ulonglong",
    "float",
    "double",
    "string",
];

/// By `nc_type`.
const ELEMENT_BYTES: [u64; 13] = [0, 1, 1, 2, 4, 4, 8, 1, 2, 4, 8, 8, 8];

/// In a form, marks a function that takes arrays of requests. The rest is the letter after `var`.
const MULTIPLE: u8 = 0x80;

/// The place in [`Handle::of_file`] that says whether the file is netCDF-4, and so HDF5's.
const IS_HDF5: usize = 0;

fn classify(symbol: &[u8]) -> Option<Function> {
    let (mut name, mut form) = (Text::<64>::new(), 0);
    let symbol = str::from_utf8(symbol)
        .ok()
        .filter(|it| it.starts_with("nc"))?;
    for word in symbol.split('_').filter(|word| !TYPES.contains(word)) {
        name.push(b"_").push(word.as_bytes());
        match word.as_bytes() {
            b"mput" | b"mget" => form |= MULTIPLE,
            [b'v', b'a', b'r', letter] => form |= letter,
            _ => {}
        }
    }
    Some((
        Call::from_name(str::from_utf8(&name.as_bytes()[1..]).ok()?)?,
        form,
    ))
}

/// A positive code is an `errno`, and a negative one the library's own.
fn judge(result: usize) -> u32 {
    u32::try_from(result as c_int).unwrap_or(libc::EINVAL as u32)
}

/// A stamp that no file has had.
fn new_stamp() -> u64 {
    static STAMP: AtomicU64 = AtomicU64::new(1);
    STAMP.fetch_add(1, Relaxed)
}

/// # Safety
///
/// The invocation is of a function of either library.
#[inline(never)]
pub unsafe fn record(invocation: &Invocation) -> usize {
    let (op, id) = (
        invocation.call.op(),
        invocation.arguments[0] as u32 as usize,
    );
    if op == Op::Open {
        return open(invocation);
    }
    let Some(file) = file(invocation, id) else {
        return invocation.proceed();
    };
    if matches!(op, Op::Read | Op::Write) {
        // SAFETY: the caller's promise.
        return unsafe { transfer(invocation, file, id) };
    }
    let result = invocation.on_handle(file, judge, |_| None);
    match op {
        // PnetCDF closes a file even as it reports an error. One that is still open is found again.
        Op::Close => Handle::remove(invocation.library, file_id(invocation, id)),
        Op::Define => file.stamp.store(new_stamp(), Relaxed),
        _ => {}
    }
    result
}

/// netCDF numbers a file's groups in the low half of its id.
fn file_id(invocation: &Invocation, id: usize) -> Id {
    (
        if invocation.call.layer() == Layer::NetCdf {
            id & !0xffff
        } else {
            id
        },
        0,
    )
}

fn ask(invocation: &Invocation, query: Query, given: &[usize]) -> Option<()> {
    // SAFETY: each use gives the arguments of the function's signature, and any id is allowed.
    (unsafe { invocation.library.ask(query, given) }? == 0).then_some(())
}

fn enter_file(invocation: &Invocation, id: usize, path: &[u8]) -> Option<&'static Handle> {
    let (file, mut format) = (
        Handle::enter(invocation.library, file_id(invocation, id))?,
        0,
    );
    ask(invocation, inq_format, &[id, &raw mut format as usize]);
    file.of_file[IS_HDF5].store(matches!(format, 3 | 4).into(), Relaxed);
    file.stamp.store(new_stamp(), Relaxed);
    file.describe(
        path,
        &ObjectDescription::named(invocation.call.layer(), b""),
    );
    Some(file)
}

fn open(invocation: &Invocation) -> usize {
    use Call::*;
    let (call, given) = (invocation.call, invocation.arguments);
    let (name, id_at) = match call {
        nc_open | nc_create => (0, 2),
        nc__open => (0, 3),
        ncmpi_open | ncmpi_create => (1, 4),
        _ => (0, 4),
    };
    // The bits are `NC_NOCLOBBER` and `NC_WRITE`.
    let flags = match (call.has(Properties::CREATES), given[name + 1]) {
        (true, mode) if mode & 4 != 0 => libc::O_RDWR | libc::O_CREAT | libc::O_EXCL,
        (true, _) => libc::O_RDWR | libc::O_CREAT | libc::O_TRUNC,
        (false, mode) if mode & 1 != 0 => libc::O_RDWR,
        (false, _) => libc::O_RDONLY,
    };
    invocation.open_file(given[name], flags, judge, |_, path| {
        // SAFETY: any bytes are a valid id.
        let id = unsafe { memory::read(given[id_at] as *const u32) }?;
        enter_file(invocation, id as usize, path)
    })
}

/// The handle of a file, even one that came from a function that is not hooked.
fn file(invocation: &Invocation, id: usize) -> Option<&'static Handle> {
    Handle::find(invocation.library, file_id(invocation, id)).or_else(|| {
        let (mut name, mut length) = (LeasedText::new()?, 0usize);
        ask(invocation, inq_path, &[id, &raw mut length as usize, 0])?;
        name.fill(|room| {
            (length < room.len()).then_some(())?;
            ask(invocation, inq_path, &[id, 0, room.as_mut_ptr() as usize]).map(|()| length)
        });
        let path = Path::new(name.as_c_str().as_ptr()).resolved()?;
        let file = enter_file(invocation, id, path.as_bytes())?;
        file.is_recorded.store(is_wanted(path.as_bytes()), Relaxed);
        Some(file)
    })
}

/// Describes a variable by asking, which for a classic file reads only the header in memory.
fn ask_about(
    invocation: &Invocation,
    (id, number): (usize, usize),
    variable: &Handle,
) -> Option<()> {
    const NC_MAX_NAME: usize = 256;
    let (mut name, mut kind, mut rank) = ([0u8; NC_MAX_NAME + 1], 0u32, 0u32);
    let about = |query, out: usize| ask(invocation, query, &[id, number, out]);
    about(inq_varname, name.as_mut_ptr() as usize)?;
    about(inq_vartype, &raw mut kind as usize)?;
    about(inq_varndims, &raw mut rank as usize)?;
    let name = core::ffi::CStr::from_bytes_until_nul(&name)
        .ok()?
        .to_bytes();
    let mut object = ObjectDescription::named(invocation.call.layer(), name);
    let mut dimensions = [0u32; MAX_RANK];
    let dimensions = dimensions.get_mut(..rank as usize)?;
    about(inq_vardimid, dimensions.as_mut_ptr() as usize)?;
    let length = |dimension: &u32| {
        let mut length = 0u64;
        ask(
            invocation,
            inq_dimlen,
            &[id, *dimension as usize, &raw mut length as usize],
        )
        .map(|()| length)
    };
    object.shape = dimensions.iter().map(length).collect::<Option<_>>()?;
    let mut unlimited = u32::MAX;
    ask(invocation, inq_unlimdim, &[id, &raw mut unlimited as usize]);
    object.is_unlimited = dimensions.first() == Some(&unlimited);
    object.element_bytes = *ELEMENT_BYTES.get(kind as usize)?;
    variable.with_description(|path, _| variable.describe(path, &object))
}

/// Describes a variable of a netCDF-4 file as the dataset that HDF5 has just read or written. Asking
/// netCDF would make it read the variable's attributes, which in parallel takes every rank.
fn copy_dataset(dataset: &Handle, variable: &Handle, layer: Layer) {
    const NOT_A_COORDINATE: &[u8] = b"_nc4_non_coord_";
    if variable.of_file[1].swap(dataset.subject.key(), Relaxed) == dataset.subject.key() {
        return;
    }
    let Some(mut name) = LeasedText::new() else {
        return;
    };
    dataset.with_description(|_, dataset| {
        let start = dataset
            .name
            .iter()
            .rposition(|byte| *byte == b'/')
            .map_or(0, |at| at + 1);
        let (group, own) = dataset.name.split_at(start);
        name.push(if start > 1 { group } else { b"" });
        name.push(own.strip_prefix(NOT_A_COORDINATE).unwrap_or(own));
        let object = ObjectDescription {
            layer,
            name: name.as_bytes(),
            ..dataset
        };
        variable.with_description(|path, _| variable.describe(path, &object));
    });
}

/// # Safety
///
/// The invocation is of a read or write.
unsafe fn transfer(invocation: &Invocation, file: &'static Handle, id: usize) -> usize {
    let (given, layer) = (&invocation.arguments, invocation.call.layer());
    let (is_multiple, form) = (invocation.form & MULTIPLE != 0, invocation.form & !MULTIPLE);
    let is_hdf5 = file.of_file[IS_HDF5].load(Relaxed) != 0;
    let number = |at: usize| match is_multiple {
        // SAFETY: any bytes are a valid number.
        true => unsafe { memory::read((given[2] as *const u32).wrapping_add(at)) },
        false => Some(given[1] as u32),
    };
    let variable = |at| {
        let (number, stamp) = (number(at)?, file.stamp.load(Relaxed));
        // A call with a number that no variable has is on the file, and fails.
        let Some(key) = number.checked_add(1) else {
            return Some(file);
        };
        let variable = Handle::enter(invocation.library, (id, key))?;
        if variable.stamp.swap(stamp, Relaxed) != stamp {
            variable.inherit(file);
            variable.of_file[1].store(0, Relaxed);
            file.with_description(|path, it| variable.describe(path, &it));
            (!is_hdf5).then(|| ask_about(invocation, (id, number as usize), variable));
        }
        last_dataset().set(None);
        Some(variable)
    };
    let select = |at, variable: &Handle, packed: &mut PackedSelection| {
        let array = |position: usize| match is_multiple {
            false => given[position] as *const u64,
            _ if given[position + 1] == 0 => core::ptr::null(),
            // SAFETY: the library has just read an address for each request there.
            _ => unsafe { *(given[position + 1] as *const *const u64).add(at) },
        };
        let is_whole = form == 0 || matches!(form, b'a' | b's' | b'm') && array(3).is_null();
        match last_dataset().take() {
            Some(dataset) if is_hdf5 => copy_dataset(dataset, variable, layer),
            // The count of records may have changed, and the library has just asked for it too.
            _ if is_whole && !is_hdf5 => {
                _ = ask_about(invocation, (id, number(at)? as usize), variable)
            }
            _ => {}
        }
        let rank = variable.rank.load(Relaxed);
        let get = |array: *const u64, at: usize, default| {
            if array.is_null() {
                default
            } else {
                // SAFETY: the library has just read a number for each dimension from each array that it was given.
                unsafe { *array.add(at) }
            }
        };
        let elements = match form {
            0 => {
                packed.all();
                variable.elements.load(Relaxed)
            }
            b'd' => {
                let (mpi, file_type) = (crate::mpi::library()?, given[2]);
                // A rank with nothing to move passes no type, and asking for its size would be fatal.
                return match mpi.is_datatype(file_type) {
                    // SAFETY: the library has just accepted it.
                    true => unsafe { mpi.type_bytes(file_type) }.map(Moved::Bytes),
                    false => Some(Moved::Bytes(0)),
                };
            }
            // SAFETY: the library has just accepted them.
            b'n' => unsafe { select_list(given, variable, packed) },
            _ if is_whole && rank > 0 => return None,
            _ => {
                let count = if form == b'1' {
                    core::ptr::null()
                } else {
                    array(3)
                };
                let stride = if matches!(form, b's' | b'm') {
                    array(4)
                } else {
                    core::ptr::null()
                };
                let slab = |at| {
                    [
                        get(array(2), at, 0),
                        get(count, at, 1),
                        get(stride, at, 1),
                        1,
                    ]
                };
                let elements = packed.regular(rank, slab);
                if rank > 0 && elements > 0 && !is_hdf5 {
                    let [start, count, stride, _] = slab(0);
                    variable.grow(
                        start
                            .wrapping_add((count - 1).wrapping_mul(stride))
                            .wrapping_add(1),
                    );
                }
                elements
            }
        };
        Some(Moved::Elements(elements))
    };
    let count = if is_multiple {
        (given[1] as c_int).max(0) as usize
    } else {
        1
    };
    invocation.transfer(count, judge, variable, select)
}

/// Packs the list of subarrays of a `varn` call, and gives its count of elements.
///
/// # Safety
///
/// The library has just accepted the arguments.
unsafe fn select_list(given: &[usize], variable: &Handle, packed: &mut PackedSelection) -> u64 {
    let (rank, pieces) = (
        variable.rank.load(Relaxed).min(MAX_RANK),
        (given[2] as c_int).max(0) as usize,
    );
    let (mut first, mut last): (Numbers, Numbers) = (
        (0..rank).map(|_| u64::MAX).collect(),
        (0..rank).map(|_| 0).collect(),
    );
    // An array that is not given has 1 in each dimension. Only counts can be left out.
    static ONES: [u64; MAX_RANK] = [1; _];
    let array = |position: usize, piece: usize| {
        let arrays = given[position] as *const *const u64;
        // SAFETY: the caller's promise: there is an address for each piece, and there a number for
        // each dimension.
        unsafe {
            match (!arrays.is_null()).then(|| *arrays.add(piece)) {
                Some(array) if !array.is_null() => core::slice::from_raw_parts(array, rank),
                _ => &ONES[..rank],
            }
        }
    };
    let mut elements = 0u64;
    for piece in 0..pieces {
        let (starts, counts) = (array(3, piece), array(4, piece));
        let own = counts.iter().fold(1, |all: u64, it| all.wrapping_mul(*it));
        if own > 0 {
            let bounds = first.values.iter_mut().zip(&mut last.values);
            for ((first, last), (start, count)) in bounds.zip(starts.iter().zip(counts)) {
                *first = *start.min(first);
                *last = start.wrapping_add(count - 1).max(*last);
            }
        }
        elements = elements.wrapping_add(own);
    }
    if elements > 0 {
        packed.irregular(pieces as u64, &first, &last);
        variable.grow(last.values[0].wrapping_add(1));
    }
    elements
}
