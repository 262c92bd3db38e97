//! The fields of `/proc/PID/stat` by which the recorder and the sealer know a process.

/// Its numbers are those of the pid namespace that `/proc` was mounted for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ProcStat {
    /// The process.
    pub pid: u32,
    /// Its parent.
    pub parent: u32,
    /// Whether all its threads have ended, so that it only waits to be reaped.
    pub has_ended: bool,
    /// When it started, in clock ticks since the boot.
    pub birth: u64,
}

impl ProcStat {
    /// Reads the file's text.
    pub fn parse(text: &[u8]) -> Option<Self> {
        fn number<T: core::str::FromStr>(field: Option<&[u8]>) -> Option<T> {
            core::str::from_utf8(field?).ok()?.parse().ok()
        }
        let is_space = |byte: &u8| *byte == b' ';
        // The name before the last bracket may hold anything, spaces and brackets too.
        let mut fields = text.rsplit(|byte| *byte == b')').next()?.split(is_space);
        let (state, parent) = (fields.nth(1)?, number(fields.next())?);
        let threads: u32 = number(fields.nth(15))?;
        Some(Self {
            pid: number(text.split(is_space).next())?,
            parent,
            // The state is that of the first thread, which others can outlive.
            has_ended: matches!(state, b"Z" | b"X") && threads <= 1,
            birth: number(fields.nth(1))?,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::ProcStat;

    #[test]
    fn a_process_has_ended_only_with_its_last_thread() {
        let one = b"7 (a) b) Z 3 7 7 0 -1 0 0 0 0 0 0 0 0 0 20 0 1 0 99 0";
        let expected = ProcStat {
            pid: 7,
            parent: 3,
            has_ended: true,
            birth: 99,
        };
        assert_eq!(ProcStat::parse(one), Some(expected));
        let two = b"7 (a) Z 3 7 7 0 -1 0 0 0 0 0 0 0 0 0 20 0 2 0 99 0";
        assert!(!ProcStat::parse(two).unwrap().has_ended);
    }
}
