//! One rank's counters for an HDF5 file, and for a dataset.

use wakeline_darshan::counters::{h5d, h5f};
use wakeline_darshan::{CounterRecord, Direction, Extra};
use wakeline_model::{Call, Catalog, Event, Object, Op, Selection};

use super::common::{
    DIMENSIONS, Interval, SHAPED, Sizes, Times, direction, store_meta_times, store_sizes,
    store_times,
};
use super::{objects, signed};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hdf5 {
    OfFile(Op),
    /// These count only where their event has a dataset, and not a group.
    Open {
        is_deprecated: bool,
    },
    Close,
    Flush,
    Transfer(Direction),
}

impl Hdf5 {
    pub fn of(call: &Call) -> Option<Self> {
        Some(match call.op {
            op if call.name.starts_with("H5F") => Self::OfFile(op),
            Op::Open => Self::Open {
                is_deprecated: call.name.ends_with('1'),
            },
            Op::Close => Self::Close,
            Op::Sync => Self::Flush,
            _ => Self::Transfer(direction(call)?),
        })
    }
}

#[derive(Default)]
pub struct Hdf5File {
    opens: i64,
    flushes: i64,
    pub uses_mpiio: bool,
    times: Times,
}

impl Hdf5File {
    pub fn add(&mut self, op: Op, call: Interval) {
        match op {
            Op::Open => {
                self.opens += 1;
                self.times.add_open(call);
            }
            Op::Close => self.times.add_close(call),
            _ => {
                self.flushes += 1;
                self.times.meta.add(call);
            }
        }
    }

    pub fn store(&self, record: &mut CounterRecord) {
        record.integers[h5f::OPENS] = self.opens;
        record.integers[h5f::FLUSHES] = self.flushes;
        record.integers[h5f::USE_MPIIO] = self.uses_mpiio.into();
        store_meta_times!(h5f, self.times, record);
    }
}

#[derive(Default)]
pub struct Dataset {
    /// The counters that are kept as they are stored.
    plain: [i64; h5d::MAX_READ_TIME_SIZE],
    /// Whether a collective call of MPI-IO's moved its data.
    pub is_collective: bool,
    is_deprecated: bool,
    times: Times,
    sizes: Sizes<SHAPED>,
}

impl Dataset {
    pub fn add(&mut self, kind: Hdf5, catalog: &Catalog, event: &Event, call: Interval) {
        match kind {
            Hdf5::OfFile(_) => {}
            Hdf5::Open { is_deprecated } => {
                self.plain[h5d::OPENS] += 1;
                self.is_deprecated = is_deprecated;
                self.times.add_open(call);
            }
            Hdf5::Close => self.times.add_close(call),
            Hdf5::Flush => {
                self.plain[h5d::FLUSHES] += 1;
                self.times.meta.add(call);
            }
            Hdf5::Transfer(direction) => self.add_transfer(direction, catalog, event, call),
        }
    }

    fn add_transfer(
        &mut self,
        direction: Direction,
        catalog: &Catalog,
        event: &Event,
        call: Interval,
    ) {
        let (bytes, mut shape) = (event.bytes.unwrap_or(0), [[0; DIMENSIONS]; 2]);
        match objects::selection(catalog, event) {
            Some(Selection::Regular(slabs)) => {
                self.plain[h5d::REGULAR_HYPERSLAB_SELECTS] += 1;
                // Darshan fills its arrays from their ends.
                shape = objects::lengths_and_strides(slabs);
                shape.iter_mut().for_each(|it| it.reverse());
            }
            Some(Selection::Irregular { pieces, .. }) => {
                let size = event
                    .object
                    .map(|id| catalog.objects[id.index()].element_bytes);
                self.plain[match size.and_then(|it| it.checked_mul(*pieces)) == Some(bytes) {
                    true => h5d::POINT_SELECTS,
                    false => h5d::IRREGULAR_HYPERSLAB_SELECTS,
                }] += 1;
            }
            _ => {}
        }
        self.plain[[h5d::WRITES, h5d::READS][direction as usize]] += 1;
        (self.sizes).add_shaped(direction, (bytes, shape.as_flattened()), call);
        self.times.add_transfer(direction, call);
    }

    pub fn store(&self, catalog: &Catalog, object: &Object, record: &mut CounterRecord) {
        record.extra = Extra::File(objects::file_id(catalog, object));
        let integers = &mut record.integers;
        integers[..self.plain.len()].copy_from_slice(&self.plain);
        integers[h5d::DATASPACE_NDIMS] = object.shape.len() as i64;
        integers[h5d::DATASPACE_NPOINTS] = objects::elements(&object.shape);
        integers[h5d::DATATYPE_SIZE] = signed(object.element_bytes);
        let chunk = object.chunk.iter().take(DIMENSIONS).rev();
        (integers[h5d::CHUNK_SIZE_D1..].iter_mut().zip(chunk))
            .for_each(|(counter, length)| *counter = signed(*length));
        integers[h5d::USE_MPIIO_COLLECTIVE] = self.is_collective.into();
        integers[h5d::USE_DEPRECATED] = self.is_deprecated.into();
        store_sizes!(
            h5d,
            self.sizes,
            record,
            SIZE_READ_AGG_0_100,
            SIZE_WRITE_AGG_0_100
        );
        store_times!(h5d, self.times, record);
    }
}
