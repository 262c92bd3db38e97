//! Where the elements of an array lie, in bytes from its first.

use std::ops::Range;

/// As in NumPy.
const MAX_DIMENSIONS: usize = 64;
/// With strides of 0 a few bytes can stand for so many that the dump would never end.
const MAX_BROADCAST_BYTES: u64 = 1 << 34;

/// A shape and strides whose every offset fits an `i64`.
#[derive(Debug)]
pub(super) struct Layout {
    pub strides: Vec<i64>,
    /// The size of the elements when packed.
    pub bytes: u64,
    /// From the lowest byte to just past the highest.
    pub extent: Range<i64>,
    /// The bytes that are contiguous in row-major order.
    pub run_bytes: u64,
    /// The dimensions outside such a run, outermost first: their lengths and strides.
    pub outer: Vec<(u64, i64)>,
}

impl Layout {
    /// Without strides, the elements are packed in row-major order. An error is its reason.
    pub fn new(
        element_bytes: usize,
        shape: &[u64],
        strides: Option<&[i64]>,
    ) -> Result<Self, &'static str> {
        const TOO_LARGE: &str = "it is larger than the address space";
        if shape.len() > MAX_DIMENSIONS {
            return Err("it has more than 64 dimensions");
        }
        if strides.is_some_and(|strides| strides.len() != shape.len()) {
            return Err("it does not have one stride for each dimension");
        }
        let (mut packed, mut size) = (vec![0; shape.len()], element_bytes as i64);
        for (stride, &length) in packed.iter_mut().zip(shape).rev() {
            *stride = size;
            let length = i64::try_from(length.max(1)).map_err(|_| TOO_LARGE)?;
            size = size.checked_mul(length).ok_or(TOO_LARGE)?;
        }
        let mut layout = Self {
            strides: strides.map_or(packed, <[i64]>::to_vec),
            bytes: 0,
            extent: 0..0,
            run_bytes: 0,
            outer: Vec::new(),
        };
        if shape.contains(&0) {
            return Ok(layout);
        }
        (layout.bytes, layout.run_bytes) = (size as u64, element_bytes as u64);
        layout.extent.end = element_bytes as i64;
        let dimensions = shape.iter().copied().zip(layout.strides.iter().copied());
        layout.outer = dimensions.filter(|&(length, _)| length > 1).collect();
        for &(length, stride) in &layout.outer {
            let reach = stride.checked_mul(length as i64 - 1).ok_or(TOO_LARGE)?;
            let side = if reach < 0 {
                &mut layout.extent.start
            } else {
                &mut layout.extent.end
            };
            *side = side.checked_add(reach).ok_or(TOO_LARGE)?;
        }
        let breadth = layout
            .extent
            .end
            .checked_sub(layout.extent.start)
            .ok_or(TOO_LARGE)?;
        if layout.bytes > MAX_BROADCAST_BYTES.max(breadth as u64) {
            return Err("its elements overlap, and stand for more than 16 GiB");
        }
        layout.absorb_inner();
        Ok(layout)
    }

    fn absorb_inner(&mut self) {
        while let Some((length, _)) = self.outer.pop_if(|it| it.1 == self.run_bytes as i64) {
            self.run_bytes *= length;
        }
    }

    /// The same bytes in the fewest runs, when their order does not matter. Offsets then count
    /// from the lowest byte.
    pub fn unordered(mut self) -> Self {
        self.outer.retain(|&(_, stride)| stride != 0);
        self.outer
            .iter_mut()
            .for_each(|(_, stride)| *stride = stride.abs());
        self.outer
            .sort_by_key(|&(_, stride)| std::cmp::Reverse(stride));
        self.absorb_inner();
        self
    }

    /// The offset of each run, in row-major order.
    pub fn runs(&self) -> impl Iterator<Item = i64> {
        let mut position = vec![0; self.outer.len()];
        let mut next = (self.bytes > 0).then_some(0);
        std::iter::from_fn(move || {
            let current = next.take()?;
            let mut offset = current;
            for (index, &(length, stride)) in position.iter_mut().zip(&self.outer).rev() {
                if *index + 1 < length {
                    *index += 1;
                    next = Some(offset + stride);
                    break;
                }
                offset -= std::mem::take(index) as i64 * stride;
            }
            Some(current)
        })
    }
}
