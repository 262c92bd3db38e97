//! Building byte strings without allocation.

use core::ffi::CStr;

/// Room for a folder and a relative path, each as long as the kernel allows.
pub(crate) const PATH_BYTES: usize = 2 * libc::PATH_MAX as usize + 64;

/// Holds any absolute path that is recorded.
pub type PathText = Text<PATH_BYTES>;

/// Up to `N - 1` bytes; what does not fit is left off. All-zero bytes are an empty text.
#[repr(C)]
pub struct Text<const N: usize> {
    length: usize,
    bytes: [u8; N],
}

impl<const N: usize> Default for Text<N> {
    fn default() -> Self {
        Self::new()
    }
}

impl<const N: usize> Text<N> {
    /// An empty text.
    pub const fn new() -> Self {
        Self {
            length: 0,
            bytes: [0; N],
        }
    }

    /// The bytes so far.
    #[inline]
    pub fn as_bytes(&self) -> &[u8] {
        &self.bytes[..self.length.min(N - 1)]
    }

    /// The bytes so far, up to the first zero.
    pub fn as_c_str(&self) -> &CStr {
        CStr::from_bytes_until_nul(&self.bytes).unwrap_or_default()
    }

    /// How many more bytes fit.
    pub fn room(&self) -> usize {
        (N - 1).saturating_sub(self.length)
    }

    /// Keeps at most the first `length` bytes.
    pub fn truncate(&mut self, length: usize) -> &mut Self {
        self.set_length(self.length.min(length));
        self
    }

    /// Replaces the contents. If they are the same already, no byte changes even for a moment.
    pub fn assign(&mut self, bytes: &[u8]) {
        let length = bytes.len().min(N - 1);
        self.bytes[..length].copy_from_slice(&bytes[..length]);
        self.set_length(length);
    }

    /// Appends as much of `bytes` as fits.
    pub fn push(&mut self, bytes: &[u8]) -> &mut Self {
        self.fill(|room| {
            let length = bytes.len().min(room.len());
            room[..length].copy_from_slice(&bytes[..length]);
            Some(length)
        });
        self
    }

    /// Appends `value` in base 10 or 16.
    pub fn push_number(&mut self, mut value: u64, base: u64) -> &mut Self {
        let mut digits = [0; 20];
        let mut first = digits.len();
        while first == digits.len() || value != 0 {
            first -= 1;
            digits[first] = b"0123456789abcdef"[(value % base) as usize];
            value /= base;
        }
        self.push(&digits[first..])
    }

    /// Lets `write` append, and says whether it did. It returns how many bytes it wrote.
    pub fn fill(&mut self, write: impl FnOnce(&mut [u8]) -> Option<usize>) -> bool {
        let start = self.length.min(N - 1);
        let written = write(&mut self.bytes[start..N - 1]);
        self.set_length(start + written.unwrap_or(0));
        written.is_some()
    }

    /// Has `change` rewrite the text in place, and give its new length.
    pub fn rewrite(&mut self, change: fn(&mut [u8]) -> usize) {
        let length = change(&mut self.bytes[..self.length.min(N - 1)]);
        self.set_length(length);
    }

    fn set_length(&mut self, length: usize) {
        let length = length.min(N - 1);
        self.bytes[length] = 0;
        self.length = length;
    }
}

#[cfg(test)]
mod tests {
    use super::Text;

    #[test]
    fn what_does_not_fit_is_left_off() {
        let mut text = Text::<8>::new();
        text.push(b"ab").push_number(255, 16).push_number(0, 10);
        assert_eq!(text.as_bytes(), b"abff0");
        assert_eq!(text.push(b"wxyz").as_c_str(), c"abff0wx");
        assert_eq!(text.room(), 0);
    }
}
