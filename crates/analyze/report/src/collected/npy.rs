//! NumPy's `.npy` files, in version 1.0 of that format.

use std::io::{self, Write};

use wakeline_instrumentation::TensorRow;
use wakeline_model::{ElementType, Tensor};

const MAGIC: &[u8] = b"\x93NUMPY\x01\x00";
/// The elements start at a multiple of this.
const ALIGNMENT: usize = 64;
const MAX_NAME_CHARACTERS: usize = 100;

/// `000012-weights-after.npy`. The index keeps names apart, so a name's other characters can go.
pub fn npy_file_name(row: &TensorRow) -> String {
    let harmless = |c: char| {
        if c.is_ascii_alphanumeric() || c == '.' {
            c
        } else {
            '_'
        }
    };
    let name: String = row
        .name
        .chars()
        .take(MAX_NAME_CHARACTERS)
        .map(harmless)
        .collect();
    match row.tensor.task {
        Some((_, stage)) => format!("{:06}-{name}-{}.npy", row.index, stage.name()),
        None => format!("{:06}-{name}.npy", row.index),
    }
}

/// Writes one tensor as a `.npy` file. NumPy has no `bf16`, so that becomes the equal `float32`.
pub struct NpyWriter<'a> {
    out: &'a mut dyn Write,
    element: ElementType,
}

impl<'a> NpyWriter<'a> {
    /// Writes the header.
    ///
    /// # Errors
    ///
    /// Writing to `out` failed, or the shape does not fit a header.
    pub fn new(out: &'a mut dyn Write, tensor: &Tensor) -> io::Result<Self> {
        let shape: String = tensor
            .shape
            .iter()
            .map(|length| format!("{length},"))
            .collect();
        let descr = descriptor(tensor.element);
        let fields = format!("{{'descr': '{descr}', 'fortran_order': False, 'shape': ({shape})}}");
        let lead = MAGIC.len() + size_of::<u16>();
        let length = (lead + fields.len() + 1).next_multiple_of(ALIGNMENT) - lead;
        let stated = u16::try_from(length).map_err(io::Error::other)?;
        out.write_all(MAGIC)?;
        out.write_all(&stated.to_le_bytes())?;
        writeln!(out, "{fields:0$}", length - 1)?;
        Ok(Self {
            out,
            element: tensor.element,
        })
    }

    /// Writes the next whole elements.
    pub fn write(&mut self, elements: &[u8]) -> io::Result<()> {
        if self.element != ElementType::Bf16 {
            return self.out.write_all(elements);
        }
        let widened = elements.chunks_exact(2).flat_map(|it| [0, 0, it[0], it[1]]);
        self.out.write_all(&Vec::from_iter(widened))
    }
}

fn descriptor(element: ElementType) -> &'static str {
    match element {
        ElementType::Bool => "|b1",
        ElementType::I8 => "|i1",
        ElementType::I16 => "<i2",
        ElementType::I32 => "<i4",
        ElementType::I64 => "<i8",
        ElementType::U8 => "|u1",
        ElementType::U16 => "<u2",
        ElementType::U32 => "<u4",
        ElementType::U64 => "<u8",
        ElementType::F16 => "<f2",
        ElementType::Bf16 | ElementType::F32 => "<f4",
        ElementType::F64 => "<f8",
        ElementType::C64 => "<c8",
        ElementType::C128 => "<c16",
    }
}
