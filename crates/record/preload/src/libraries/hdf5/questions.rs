//! What the recorder asks of HDF5.
//!
//! Every function of HDF5's clears the thread's error stack, and one that fails calls the program's
//! handler. So questions come only just before the program's own call, which clears the stack anyway,
//! or after it has succeeded, and are only about ids that are valid. None reads the file: with
//! collective reads of metadata, that would leave one rank waiting for the others.
//!
//! HDF5 describes an opened dataset only through new ids, and never gives a number out twice. They are
//! closed at once, so all that the program can notice is that its own later ids are larger numbers.

use core::ffi::CStr;
use core::sync::atomic::Ordering::Relaxed;

use wakeline_spool_format::{Call, Layer, MAX_RANK, Numbers, ObjectDescription, digest};

use super::super::handles::{Handle, is_wanted};
use super::super::hooks::{Library, queries};
use super::names;
use crate::files::{LeasedText, Path};
use Query::*;

queries! {
    H5Sis_regular_hyperslab H5Sget_regular_hyperslab H5Sget_select_type H5Sget_select_npoints
    H5Sget_select_hyper_nblocks H5Sget_select_bounds H5Sget_simple_extent_dims
    H5Sget_simple_extent_npoints H5Sget_simple_extent_ndims H5Sclose
    H5Dget_space H5Dget_type H5Dget_create_plist H5Dget_offset H5Dget_chunk_index_type H5Dread_chunk2
    H5Tget_size H5Tget_class H5Tis_variable_str H5Tget_nmembers H5Tget_member_class H5Tget_member_type
    H5Tget_super H5Tclose
    H5Pget_layout H5Pget_chunk H5Pget_nfilters H5Pget_filter2 H5Pget_cache H5Pexist H5Pget H5Pclose
    H5Fget_name H5Iget_name H5Iis_valid H5Iget_ref
    H5Eauto_is_v2 H5Eget_auto1 H5Eset_auto1 H5Eget_auto2 H5Eset_auto2 H5Eclear2
}

const FILE: usize = 1;
const GROUP: usize = 2;
const DATASET: usize = 5;
const CHUNKED: usize = 2;
const VIRTUAL: usize = 3;

/// Places in [`Handle::of_file`]: the digest of the name that HDF5 has for the file, and the size of
/// its datasets' chunk caches.
const NAME: usize = 0;
const CACHE: usize = 1;

const UNNAMED: &[u8] = b"(unnamed)";

/// A stamp for a dataset that has only a name so far, and one for a dataset that cannot be extended.
const UNDESCRIBED: u64 = u64::MAX;
const FIXED: u64 = u64::MAX - 1;

/// An id's `H5I_type_t` is in its top byte.
fn kind_of(id: usize) -> usize {
    id >> 56
}

/// Whether an id is of a file, a group or a dataset.
pub fn can_have_handle(id: usize) -> bool {
    matches!(kind_of(id), FILE | GROUP | DATASET)
}

/// The program's own ids for a new dataset. Asking the dataset for them would make new ones.
#[derive(Clone, Copy)]
pub struct Created {
    pub datatype: usize,
    pub space: usize,
    pub creation: usize,
    pub access: usize,
}

#[derive(Clone, Copy)]
pub struct Hdf5(pub &'static Library);

/// Asks with addresses and ids alike as words.
macro_rules! ask {
    ($hdf5:expr, $method:ident $query:ident($($argument:expr),*)) => {
        // SAFETY: the arguments are those of the function's signature; see the module's description.
        unsafe { $hdf5.0.$method($query, &[$($argument as usize),*]) }
    };
}
pub(super) use ask;

impl Hdf5 {
    /// The handle of a file, group or dataset, even one that came from a function that is not hooked.
    #[inline(always)]
    pub fn handle(self, id: usize) -> Option<&'static Handle> {
        match Handle::find(self.0, (id, 0)) {
            Some(handle) if handle.stamp.load(Relaxed) != UNDESCRIBED => Some(handle),
            known => self.adopt(id, known),
        }
    }

    #[cold]
    fn adopt(self, id: usize, known: Option<&'static Handle>) -> Option<&'static Handle> {
        (can_have_handle(id) && self.references(id) > 0).then_some(())?;
        let handle = known.or_else(|| {
            // It may be one that an iteration has lent from such a group.
            if self.0.has_unnamed_groups.load(Relaxed) {
                return self.enter_undescribed(id, UNNAMED);
            }
            let mut name = LeasedText::new()?;
            self.quietly(|| {
                _ = name.fill(
                    |room| ask!(self, ask_wide H5Iget_name(id, room.as_mut_ptr(), room.len())),
                )
            });
            self.enter_undescribed(
                id,
                name.as_bytes()
                    .strip_suffix(b"/")
                    .unwrap_or(name.as_bytes()),
            )
        })?;
        handle.with_description(|path, it| self.describe(id, handle, (path, it.name), None, 0));
        Some(handle)
    }

    /// Enters an object that came from a reference or an address, so that its name is never asked for:
    /// HDF5 would search the whole file for it.
    pub fn enter_unnamed(self, id: usize) -> Option<&'static Handle> {
        matches!(kind_of(id), GROUP | DATASET).then_some(())?;
        (self.0.has_unnamed_groups).fetch_or(kind_of(id) == GROUP, Relaxed);
        self.enter_undescribed(id, UNNAMED)
    }

    fn enter_undescribed(self, id: usize, name: &[u8]) -> Option<&'static Handle> {
        let handle = Handle::enter(self.0, (id, 0))?;
        handle.of_file[NAME].store(0, Relaxed);
        handle.of_file[CACHE].store(self.default_cache(), Relaxed);
        handle.is_recorded.store(false, Relaxed);
        handle.describe(b"/(unknown)", &ObjectDescription::named(Layer::Hdf5, name));
        handle.stamp.store(UNDESCRIBED, Relaxed);
        Some(handle)
    }

    pub fn references(self, id: usize) -> usize {
        let is_valid = ask!(self, ask H5Iis_valid(id)).is_some_and(|it| it > 0);
        is_valid
            .then(|| ask!(self, ask H5Iget_ref(id)))
            .flatten()
            .unwrap_or(0)
    }

    /// Release 2.0, which brought that function, raised it.
    fn default_cache(self) -> u64 {
        if self.0.has(H5Dread_chunk2) {
            8 << 20
        } else {
            1 << 20
        }
    }

    /// # Safety
    ///
    /// The file has just been opened by the C string at `name`, with that access list.
    pub unsafe fn enter_file(
        self,
        id: usize,
        (name, path): (usize, &[u8]),
        access: usize,
    ) -> Option<&'static Handle> {
        let (handle, mut cache) = (Handle::enter(self.0, (id, 0))?, self.default_cache());
        if access != 0 {
            ask!(self, ask H5Pget_cache(access, 0, 0, &raw mut cache, 0));
        }
        // SAFETY: the caller's promise.
        let name = unsafe { CStr::from_ptr(name as _) }.to_bytes();
        handle.of_file[NAME].store(digest(name), Relaxed);
        handle.of_file[CACHE].store(cache, Relaxed);
        handle.stamp.store(FIXED, Relaxed);
        handle.describe(path, &ObjectDescription::named(Layer::Hdf5, b""));
        Some(handle)
    }

    /// # Safety
    ///
    /// The object has just been opened in `parent` by the C string at `name`, or made without one.
    pub unsafe fn enter_object(
        self,
        id: usize,
        (parent, name): (&Handle, usize),
        created: Option<Created>,
        access: usize,
        is_there: bool,
    ) -> Option<&'static Handle> {
        // A named datatype has no calls but its close.
        matches!(kind_of(id), GROUP | DATASET).then_some(())?;
        let handle = Handle::enter(self.0, (id, 0))?;
        let full = match name {
            0 => names::anonymous()?,
            // SAFETY: the caller's promise.
            _ => unsafe { names::joined(parent, name) }?,
        };
        handle.inherit(parent);
        parent.with_description(|path, _| {
            if is_there {
                return self.describe(id, handle, (path, full.as_bytes()), created, access);
            }
            handle.describe(
                path,
                &ObjectDescription::named(Layer::Hdf5, full.as_bytes()),
            );
            handle.stamp.store(UNDESCRIBED, Relaxed);
        })?;
        Some(handle)
    }

    /// Runs `work` with the program's error handler off, in case a connector refuses a question.
    fn quietly(self, work: impl FnOnce()) {
        let (mut is_new_style, mut handler, mut data) = (0u32, 0usize, 0usize);
        ask!(self, ask H5Eauto_is_v2(0, &raw mut is_new_style));
        match is_new_style {
            0 => ask!(self, ask H5Eget_auto1(&raw mut handler, &raw mut data)),
            _ => ask!(self, ask H5Eget_auto2(0, &raw mut handler, &raw mut data)),
        };
        let set = |new: usize, data: usize| match is_new_style {
            _ if handler == 0 => None,
            0 => ask!(self, ask H5Eset_auto1(new, data)),
            _ => ask!(self, ask H5Eset_auto2(0, new, data)),
        };
        set(0, 0);
        work();
        ask!(self, ask H5Eclear2(0));
        set(handler, data);
    }

    /// The path of an object's file, if that is not the one that `handle` has inherited: an external
    /// link leads to another.
    fn other_file(self, id: usize, handle: &Handle) -> Option<LeasedText> {
        let mut name = LeasedText::new()?;
        name.fill(|room| ask!(self, ask_wide H5Fget_name(id, room.as_mut_ptr(), room.len())))
            .then_some(())?;
        let digest = digest(name.as_bytes());
        (handle.of_file[NAME].swap(digest, Relaxed) != digest).then_some(())?;
        let path = Path::new(crate::mpi::without_prefix(name.as_c_str().as_ptr())).resolved()?;
        handle
            .is_recorded
            .store(is_wanted(path.as_bytes()), Relaxed);
        Some(path)
    }

    #[inline(never)]
    fn describe(
        self,
        id: usize,
        handle: &Handle,
        (path, name): (&[u8], &[u8]),
        created: Option<Created>,
        access: usize,
    ) {
        let mut object = ObjectDescription::named(Layer::Hdf5, name);
        let (mut other_file, mut extent) = (None, None);
        self.quietly(|| {
            other_file = created
                .is_none()
                .then(|| self.other_file(id, handle))
                .flatten();
            if kind_of(id) == DATASET {
                extent = self.describe_dataset(id, created, &mut object);
            }
            if !object.chunk.is_empty() {
                let own = self.own_cache(created.map_or(access, |it| it.access));
                object.cache_bytes = own.unwrap_or(handle.of_file[CACHE].load(Relaxed));
            }
        });
        handle.describe(
            other_file.as_ref().map_or(path, |it| it.as_bytes()),
            &object,
        );
        self.set_extent(handle, extent);
    }

    /// The size of chunk cache that a dataset's access list sets. `H5Pget_chunk_cache` cannot tell: for
    /// a list that sets none it gives the library's default, and not the file's.
    fn own_cache(self, access: usize) -> Option<u64> {
        let (name, mut bytes) = (c"rdcc_nbytes".as_ptr(), u64::MAX);
        (access != 0 && ask!(self, ask H5Pexist(access, name))? > 0).then_some(())?;
        ask!(self, ask H5Pget(access, name, &raw mut bytes))?;
        (bytes != u64::MAX).then_some(bytes)
    }

    fn set_extent(self, handle: &Handle, extent: Option<(u64, bool)>) {
        let (elements, can_grow) = extent.unwrap_or((u64::MAX, false));
        handle.elements.store(elements, Relaxed);
        let stamp = if can_grow {
            self.0.reshapes.load(Relaxed)
        } else {
            FIXED
        };
        handle.stamp.store(stamp, Relaxed);
    }

    /// Gives what [`Self::read_shape`] does.
    fn describe_dataset(
        self,
        id: usize,
        created: Option<Created>,
        object: &mut ObjectDescription,
    ) -> Option<(u64, bool)> {
        if let Some(created) = created {
            object.element_bytes = ask!(self, ask_wide H5Tget_size(created.datatype))? as u64;
            (created.creation != 0).then(|| self.read_layout(created.creation, object));
            return self.read_shape(created.space, object);
        }
        let datatype = ask!(self, ask_wide H5Dget_type(id))?;
        object.element_bytes = ask!(self, ask_wide H5Tget_size(datatype)).unwrap_or(0) as u64;
        let may_be_virtual = if self.close_after(datatype, |it| self.is_inline(it, 0))? {
            let creation = ask!(self, ask_wide H5Dget_create_plist(id))?;
            let layout = self.read_layout(creation, object);
            ask!(self, ask H5Pclose(creation));
            layout? == VIRTUAL
        } else {
            // The creation list has the fill value, which HDF5 would fetch from the file's heap. That
            // crashes it if the file is open twice and the id that came first has been closed.
            let mut index = 0u32;
            ask!(self, ask_wide H5Dget_offset(id)).is_none()
                && ask!(self, ask H5Dget_chunk_index_type(id, &raw mut index)).is_none()
        };
        // Asking for a virtual dataset's shape may open the files that it is made of.
        (!may_be_virtual).then(|| self.ask_shape(id, object))?
    }

    fn close_after<T>(self, datatype: usize, work: impl FnOnce(usize) -> T) -> T {
        let result = work(datatype);
        ask!(self, ask H5Tclose(datatype));
        result
    }

    /// Whether a datatype's values lie wholly in their elements, with no part in the file's heap.
    fn is_inline(self, datatype: usize, depth: usize) -> Option<bool> {
        const STRING: usize = 3;
        const COMPOUND: usize = 6;
        const REFERENCE: usize = 7;
        const VLEN: usize = 9;
        const ARRAY: usize = 10;
        /// Bounds the use of the stack.
        const DEEPEST: usize = 16;
        let within = |part: usize| self.close_after(part, |it| self.is_inline(it, depth + 1));
        let member = |at: usize| match ask!(self, ask H5Tget_member_class(datatype, at))? {
            // Integers and floats, which need no id.
            0 | 1 => Some(true),
            _ => within(ask!(self, ask_wide H5Tget_member_type(datatype, at))?),
        };
        Some(match ask!(self, ask H5Tget_class(datatype))? {
            _ if depth == DEEPEST => false,
            REFERENCE | VLEN => false,
            STRING => ask!(self, ask H5Tis_variable_str(datatype))? == 0,
            ARRAY => within(ask!(self, ask_wide H5Tget_super(datatype))?)?,
            COMPOUND => {
                (0..ask!(self, ask H5Tget_nmembers(datatype))?).all(|at| member(at) == Some(true))
            }
            _ => true,
        })
    }

    /// Takes the chunk and the filters from a creation list, and gives its `H5D_layout_t`.
    fn read_layout(self, creation: usize, object: &mut ObjectDescription) -> Option<usize> {
        let layout = ask!(self, ask H5Pget_layout(creation))?;
        if layout == CHUNKED {
            object.chunk.count =
                ask!(self, ask H5Pget_chunk(creation, MAX_RANK, object.chunk.values.as_mut_ptr()))?;
            let filters = 0..ask!(self, ask H5Pget_nfilters(creation))?;
            let filter = |at: usize| Some(ask!(self, ask H5Pget_filter2(creation, at))? as u64);
            object.filters = filters.filter_map(filter).collect();
        }
        Some(layout)
    }

    fn ask_shape(self, dataset: usize, object: &mut ObjectDescription) -> Option<(u64, bool)> {
        let space = ask!(self, ask_wide H5Dget_space(dataset))?;
        let extent = self.read_shape(space, object);
        ask!(self, ask H5Sclose(space));
        extent
    }

    /// Gives the count of elements, and whether it can change.
    fn read_shape(self, space: usize, object: &mut ObjectDescription) -> Option<(u64, bool)> {
        let (shape, mut most) = (&mut object.shape, Numbers::default());
        shape.count = ask!(self, ask H5Sget_simple_extent_dims(space, shape.values.as_mut_ptr(), most.values.as_mut_ptr()))?;
        object.is_unlimited = most.values[0] == u64::MAX;
        let elements = ask!(self, ask_wide H5Sget_simple_extent_npoints(space))?;
        Some((elements as u64, most.values != shape.values))
    }

    /// Follows a call that has changed a dataset's shape to `lengths`, or has refreshed it.
    ///
    /// # Safety
    ///
    /// `lengths` is the second argument of that call.
    pub unsafe fn reshape(
        self,
        handle: &'static Handle,
        call: Call,
        lengths: *const u64,
    ) -> &'static Handle {
        let stamp = self.0.reshapes.fetch_add(1, Relaxed) + 1;
        handle.with_description(|path, mut object| {
            if call == Call::H5Drefresh || object.shape.is_empty() {
                return;
            }
            for (at, length) in object.shape.values[..object.shape.count]
                .iter_mut()
                .enumerate()
            {
                // SAFETY: the library has just read a length for each dimension.
                let new = unsafe { *lengths.add(at) };
                *length = if call == Call::H5Dextend {
                    new.max(*length)
                } else {
                    new
                };
            }
            handle.describe(path, &object);
            handle.stamp.store(stamp, Relaxed);
        });
        handle
    }

    /// How many elements a dataset has now. Another id of it may have been used to extend it.
    #[inline(always)]
    pub(super) fn elements(self, dataset: usize, handle: &Handle) -> u64 {
        if ![FIXED, self.0.reshapes.load(Relaxed)].contains(&handle.stamp.load(Relaxed)) {
            self.refresh(dataset, handle);
        }
        handle.elements.load(Relaxed)
    }

    #[cold]
    fn refresh(self, dataset: usize, handle: &Handle) {
        handle.with_description(|path, mut object| {
            let mut extent = None;
            self.quietly(|| extent = self.ask_shape(dataset, &mut object));
            handle.describe(path, &object);
            self.set_extent(handle, extent);
        });
    }
}
