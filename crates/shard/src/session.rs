//! How a traced process finds the spool.

/// The environment variable that holds a [`Session`].
pub const SESSION_VARIABLE: &str = "WAKELINE_SESSION";

/// The lease that the launcher holds.
///
/// A lease is an open-file-description lock on the spool's byte of that number. The lock lasts as
/// long as any mapping made through the description, so it needs no descriptor, and the kernel
/// drops it exactly when the holder can no longer write: at its death or `exec`. Unlike a pid, it
/// means the same in every namespace.
pub const LAUNCHER_LEASE: u32 = 0;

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
