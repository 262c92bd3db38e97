//! The types of a tensor's elements, and their values.

use wakeline_calls::named;

named! {
    /// The type of a tensor's elements. All are little-endian.
    ElementType {
        /// One byte: 0 is false.
        Bool = "bool",
        /// Signed, 8 bits.
        I8 = "i8",
        /// Signed, 16 bits.
        I16 = "i16",
        /// Signed, 32 bits.
        I32 = "i32",
        /// Signed, 64 bits.
        I64 = "i64",
        /// Unsigned, 8 bits.
        U8 = "u8",
        /// Unsigned, 16 bits.
        U16 = "u16",
        /// Unsigned, 32 bits.
        U32 = "u32",
        /// Unsigned, 64 bits.
        U64 = "u64",
        /// IEEE 754 half precision.
        F16 = "f16",
        /// The upper half of an `f32`.
        Bf16 = "bf16",
        /// IEEE 754 single precision.
        F32 = "f32",
        /// IEEE 754 double precision.
        F64 = "f64",
        /// Two `f32`: the real part, then the imaginary one.
        C64 = "c64",
        /// Two `f64`, likewise.
        C128 = "c128",
    }
}

/// An element, or one part of a complex one, with nothing lost.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Number {
    /// Of any integer type, or a boolean.
    Integer(i128),
    /// Of any floating-point type.
    Float(f64),
}

impl Number {
    /// The nearest `f64`.
    #[inline]
    pub fn to_f64(self) -> f64 {
        match self {
            Self::Integer(value) => value as f64,
            Self::Float(value) => value,
        }
    }
}

impl ElementType {
    /// The size of one element.
    pub fn bytes(self) -> usize {
        match self {
            Self::Bool | Self::I8 | Self::U8 => 1,
            Self::I16 | Self::U16 | Self::F16 | Self::Bf16 => 2,
            Self::I32 | Self::U32 | Self::F32 => 4,
            Self::I64 | Self::U64 | Self::F64 | Self::C64 => 8,
            Self::C128 => 16,
        }
    }

    /// How many numbers make one element: 2 if it is complex, and otherwise 1.
    pub fn parts(self) -> usize {
        1 + usize::from(matches!(self, Self::C64 | Self::C128))
    }

    /// The size of one of those numbers.
    pub fn part_bytes(self) -> usize {
        self.bytes() / self.parts()
    }

    /// The number that `bytes` start with.
    ///
    /// # Panics
    ///
    /// There are fewer than [`Self::part_bytes`].
    #[inline(always)]
    pub fn number(self, bytes: &[u8]) -> Number {
        macro_rules! read {
            ($type:ty) => {
                <$type>::from_le_bytes(*bytes.first_chunk().expect("a whole number")).into()
            };
        }
        match self {
            Self::Bool => Number::Integer((bytes[0] != 0).into()),
            Self::I8 => Number::Integer(read!(i8)),
            Self::I16 => Number::Integer(read!(i16)),
            Self::I32 => Number::Integer(read!(i32)),
            Self::I64 => Number::Integer(read!(i64)),
            Self::U8 => Number::Integer(read!(u8)),
            Self::U16 => Number::Integer(read!(u16)),
            Self::U32 => Number::Integer(read!(u32)),
            Self::U64 => Number::Integer(read!(u64)),
            Self::F16 => Number::Float(widen_f16(read!(u16))),
            Self::Bf16 => Number::Float(widen_bf16(read!(u16))),
            Self::F32 | Self::C64 => Number::Float(read!(f32)),
            Self::F64 | Self::C128 => Number::Float(read!(f64)),
        }
    }
}

fn widen_bf16(bits: u32) -> f64 {
    f32::from_bits(bits << 16).into()
}

fn widen_f16(bits: u32) -> f64 {
    const SMALLEST: f64 = 1.0 / (1 << 24) as f64;
    let (exponent, fraction) = (bits >> 10 & 0x1f, u64::from(bits & 0x3ff));
    let magnitude = match exponent {
        0 => fraction as f64 * SMALLEST,
        0x1f if fraction == 0 => f64::INFINITY,
        0x1f => f64::NAN,
        _ => ((0x400 | fraction) << (exponent - 1)) as f64 * SMALLEST,
    };
    if bits >> 15 == 1 {
        -magnitude
    } else {
        magnitude
    }
}
