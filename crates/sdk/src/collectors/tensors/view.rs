//! An array in the program's memory.

use std::marker::PhantomData;

use wakeline_model::ElementType;

use super::layout::Layout;
use super::readable::is_readable;
use crate::CollectorError::{self, ImpossibleShape};
use crate::collectors::tasks::Range;

/// The most strided ranges that one array of a task becomes.
const MAX_RANGES: usize = 1 << 20;

mod sealed {
    pub trait Sealed {}
}

/// A type that a tensor's elements can have. For others, see [`View::of_bytes`].
pub trait Element: Copy + sealed::Sealed {
    /// Its name in the log.
    const TYPE: ElementType;
}

macro_rules! elements {
    ($($type:ty => $name:ident),*) => {$(
        impl sealed::Sealed for $type {}
        impl Element for $type {
            const TYPE: ElementType = ElementType::$name;
        }
    )*};
}

elements!(bool => Bool, i8 => I8, i16 => I16, i32 => I32, i64 => I64, u8 => U8, u16 => U16,
    u32 => U32, u64 => U64, f32 => F32, f64 => F64);

/// An array with a type, a shape and strides. It is checked when it is used.
#[derive(Clone, Copy, Debug)]
pub struct View<'a> {
    memory: *const u8,
    /// The size of the memory, unless the view is of a raw pointer.
    memory_bytes: Option<usize>,
    first_byte: usize,
    pub(super) element: ElementType,
    pub(super) shape: &'a [u64],
    strides: Option<&'a [i64]>,
    borrow: PhantomData<&'a [u8]>,
}

impl<'a> View<'a> {
    /// All of a slice, in row-major order.
    pub fn new<T: Element>(elements: &'a [T], shape: &'a [u64]) -> Self {
        Self {
            memory: elements.as_ptr().cast(),
            memory_bytes: Some(size_of_val(elements)),
            first_byte: 0,
            element: T::TYPE,
            shape,
            strides: None,
            borrow: PhantomData,
        }
    }

    /// All of these bytes, as elements of any type in row-major order.
    pub fn of_bytes(bytes: &'a [u8], element: ElementType, shape: &'a [u64]) -> Self {
        Self::new(bytes, shape).with_type(element)
    }

    /// The array whose element `[0, 0, …]` is at `first`. Without strides it is row-major.
    ///
    /// # Safety
    ///
    /// If it is dumped, its elements must be initialised and stay mapped meanwhile. A null pointer
    /// or unmapped memory is an error rather than undefined behaviour.
    pub unsafe fn from_raw(
        first: *const u8,
        element: ElementType,
        shape: &'a [u64],
        strides: Option<&'a [i64]>,
    ) -> Self {
        Self {
            memory: first,
            memory_bytes: None,
            strides,
            ..Self::of_bytes(&[], element, shape)
        }
    }

    /// The same memory as another type, such as `u16` as [`ElementType::Bf16`].
    #[must_use]
    pub fn with_type(self, element: ElementType) -> Self {
        Self { element, ..self }
    }

    /// Puts element `[0, 0, …]` at `first_byte` of the memory, and neighbours in each dimension
    /// this many **bytes** apart. A stride can be negative or 0.
    #[must_use]
    pub fn strided(self, first_byte: usize, strides: &'a [i64]) -> Self {
        Self {
            first_byte,
            strides: Some(strides),
            ..self
        }
    }

    /// Checks all that can be checked without touching the memory.
    pub(super) fn layout(&self) -> Result<Layout, CollectorError> {
        let layout = Layout::new(self.element.bytes(), self.shape, self.strides);
        let layout = layout.map_err(ImpossibleShape)?;
        let within = |start: usize, limit: usize| {
            let start = start as i128 + self.first_byte as i128;
            let [low, high] = [layout.extent.start, layout.extent.end].map(i128::from);
            start + low >= 0 && start + high <= limit as i128
        };
        match self.memory_bytes {
            Some(bytes) if self.strides.is_none() && layout.bytes != bytes as u64 => {
                Err(ImpossibleShape("its size is not the slice's"))
            }
            _ if layout.bytes == 0 => Ok(layout),
            Some(bytes) if !within(0, bytes) => Err(ImpossibleShape("it leaves the slice")),
            None if self.memory.is_null() => Err(CollectorError::NullPointer),
            None if !within(self.memory.addr(), usize::MAX) => {
                Err(ImpossibleShape("it leaves the address space"))
            }
            _ => Ok(layout),
        }
    }

    fn at(&self, offset: i64) -> *const u8 {
        self.memory
            .wrapping_add(self.first_byte)
            .wrapping_offset(offset as isize)
    }

    /// The elements, if they can be read. `layout` is this view's.
    pub(super) fn elements(&'a self, layout: &'a Layout) -> Result<Elements<'a>, CollectorError> {
        let addresses = self.at(layout.extent.start).addr()..self.at(layout.extent.end).addr();
        let is_certain = self.memory_bytes.is_some() || layout.bytes == 0;
        let runs = layout.runs().map(|offset| {
            let start = self.at(offset).addr();
            start..start + layout.run_bytes as usize
        });
        match is_certain || is_readable(addresses, layout.bytes, runs) {
            true => Ok(Elements(self, layout)),
            false => Err(CollectorError::Unreadable),
        }
    }

    /// Exactly the bytes of its elements.
    pub(in crate::collectors) fn ranges(&self) -> Result<Vec<Range>, CollectorError> {
        let mut layout = self.layout()?.unordered();
        let lowest = self.at(layout.extent.start).addr() as u64;
        let longest = (0..layout.outer.len()).max_by_key(|&position| layout.outer[position].0);
        let (count, stride) = longest.map_or((1, 0), |position| layout.outer.remove(position));
        if layout.outer.iter().map(|it| it.0).product::<u64>() > MAX_RANGES as u64 {
            return Err(ImpossibleShape(
                "it needs more than 1,048,576 strided ranges",
            ));
        }
        let range =
            |offset| Range::strided(lowest + offset as u64, layout.run_bytes, stride, count);
        Ok(layout.runs().map(range).collect())
    }
}

/// A view that has passed every check.
pub(super) struct Elements<'a>(&'a View<'a>, &'a Layout);

impl Elements<'_> {
    /// Copies them through `buffer` in row-major order, and passes on each filling.
    pub fn pack(self, buffer: &mut [u8], mut take: impl FnMut(&[u8])) {
        let Self(view, layout) = self;
        let mut filled = 0;
        for run in layout.runs() {
            let (mut source, mut left) = (view.at(run), layout.run_bytes as usize);
            while left > 0 {
                let room = &mut buffer[filled..];
                let length = left.min(room.len());
                // SAFETY: the run is within the borrowed slice, as `layout` checked, or else the
                // caller of `from_raw` vouched for it. The buffer is apart and has the room.
                unsafe { room.as_mut_ptr().copy_from_nonoverlapping(source, length) };
                (source, left, filled) =
                    (source.wrapping_add(length), left - length, filled + length);
                if filled == buffer.len() {
                    take(buffer);
                    filled = 0;
                }
            }
        }
        if filled > 0 {
            take(&buffer[..filled]);
        }
    }
}
