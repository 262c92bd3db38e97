//! The memory that a task declares.

/// Bytes that a task reads or writes. Addresses are only compared, never followed, so a device's
/// addresses or offsets in a file serve as well.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Range {
    address: u64,
    length: u64,
    stride: i64,
    count: u64,
}

impl Range {
    /// `length` bytes from `address`.
    pub const fn bytes(address: u64, length: u64) -> Self {
        Self::strided(address, length, 0, 1)
    }

    /// `count` runs of `length` bytes, each starting `stride` bytes after the one before.
    pub const fn strided(address: u64, length: u64, stride: i64, count: u64) -> Self {
        Self {
            address,
            length,
            stride,
            count,
        }
    }

    /// The bytes of a slice.
    pub fn of<T>(items: &[T]) -> Self {
        Self::bytes(items.as_ptr().addr() as u64, size_of_val(items) as u64)
    }

    /// Address, length, stride and count, with the lowest run first. `None` if it leaves the
    /// address space.
    pub(super) fn ascending(self) -> Option<[u64; 4]> {
        let stride = self.stride.unsigned_abs();
        let reach = stride.checked_mul(self.count.saturating_sub(1))?;
        let lowest = match self.stride < 0 {
            true => self.address.checked_sub(reach)?,
            false => self.address,
        };
        lowest
            .checked_add(reach)?
            .checked_add(self.length.saturating_sub(1))?;
        Some([lowest, self.length, stride, self.count])
    }
}
