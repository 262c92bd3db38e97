//! Numbers and text in a slice whose length the caller has checked.

/// The byte order of the machine that wrote a log.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ByteOrder {
    /// Least significant byte first.
    Little,
    /// Most significant byte first.
    Big,
}

pub(super) struct Fields<'a> {
    rest: &'a [u8],
    order: ByteOrder,
}

impl<'a> Fields<'a> {
    #[inline]
    pub fn new(rest: &'a [u8], order: ByteOrder) -> Self {
        Self { rest, order }
    }

    #[inline]
    pub fn array<const N: usize>(&mut self) -> [u8; N] {
        let split = self.rest.split_first_chunk();
        let (first, rest) = split.expect("a layout reads no more than its size");
        self.rest = rest;
        *first
    }

    pub fn u32(&mut self) -> u32 {
        match self.order {
            ByteOrder::Little => u32::from_le_bytes(self.array()),
            ByteOrder::Big => u32::from_be_bytes(self.array()),
        }
    }

    #[inline]
    pub fn u64(&mut self) -> u64 {
        match self.order {
            ByteOrder::Little => u64::from_le_bytes(self.array()),
            ByteOrder::Big => u64::from_be_bytes(self.array()),
        }
    }

    #[inline]
    pub fn i64(&mut self) -> i64 {
        self.u64().cast_signed()
    }

    #[inline]
    pub fn f64(&mut self) -> f64 {
        f64::from_bits(self.u64())
    }

    /// `count` values, each read by `read`.
    pub fn list<T>(&mut self, count: usize, read: fn(&mut Self) -> T) -> Vec<T> {
        (0..count).map(|_| read(self)).collect()
    }

    /// A field of `N` bytes that is padded with NULs.
    pub fn text<const N: usize>(&mut self) -> Vec<u8> {
        before_nul(&self.array::<N>()).to_vec()
    }

    pub fn rest(self) -> &'a [u8] {
        self.rest
    }
}

pub(super) fn before_nul(bytes: &[u8]) -> &[u8] {
    bytes.split(|&byte| byte == 0).next().unwrap_or_default()
}
