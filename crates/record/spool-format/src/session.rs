//! How a traced process finds the spool.

/// The environment variable that holds a [`Session`].
pub const SESSION_VARIABLE: &str = "WAKELINE_SESSION";

/// The value of [`SESSION_VARIABLE`]: `NONCE:LINK:PATH`, the nonce in decimal.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Session<'a> {
    /// See [`Settings::nonce`](crate::Settings::nonce).
    pub nonce: u64,
    /// The launcher's descriptor under `/proc`, which still works if the spool is deleted.
    pub link: &'a [u8],
    /// The spool file.
    pub path: &'a [u8],
}

impl<'a> Session<'a> {
    /// Splits the variable's value.
    pub fn parse(value: &'a [u8]) -> Option<Self> {
        let mut fields = value.splitn(3, |byte| *byte == b':');
        Some(Self {
            nonce: core::str::from_utf8(fields.next()?).ok()?.parse().ok()?,
            link: fields.next()?,
            path: fields.next()?,
        })
    }
}
