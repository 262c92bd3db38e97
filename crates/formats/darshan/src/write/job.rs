//! The job region, cut to the sizes that Darshan's readers allow.

use crate::{Job, Mount};

const METADATA_BYTES: usize = 1024;
/// What the region's 4,096 bytes leave after the struct and the final NUL.
const TEXT_BYTES: usize = 4096 - 7 * 8 - METADATA_BYTES - 1;
/// The mounts leave the command at least this much.
const COMMAND_RESERVE: usize = 1024;
const CUT_MARK: &[u8] = b"<TRUNCATED>";

pub(super) fn encode(job: &Job) -> Vec<u8> {
    let (start, end) = (job.start, job.end);
    let numbers = [
        job.uid,
        start.seconds,
        start.nanoseconds,
        end.seconds,
        end.nanoseconds,
        job.nprocs,
        job.jobid,
    ];
    let mut region = numbers.map(i64::to_le_bytes).concat();
    region.extend(metadata(job));
    let mounts = mounts(&job.mounts);
    region.extend(command(&job.command, TEXT_BYTES - mounts.len()));
    region.extend(mounts);
    region.push(0);
    region
}

/// The bytes that would end a line or the text become spaces.
fn one_line(text: &[u8]) -> Vec<u8> {
    let plain = |&byte| {
        if matches!(byte, 0 | b'\n') {
            b' '
        } else {
            byte
        }
    };
    text.iter().map(plain).collect()
}

fn metadata(job: &Job) -> Vec<u8> {
    let mut text = Vec::new();
    for (key, value) in job.metadata.iter().filter(|(key, _)| !key.contains(&b'=')) {
        let line = [&one_line(key)[..], b"=", &one_line(value), b"\n"].concat();
        if text.len() + line.len() < METADATA_BYTES {
            text.extend(line);
        }
    }
    text.resize(METADATA_BYTES, 0);
    text
}

fn mounts(mounts: &[Mount]) -> Vec<u8> {
    // Darshan's reader splits an entry at any white space.
    let is_word = |text: &[u8]| {
        !text.is_empty() && !text.iter().any(|byte| matches!(byte, 0 | 9..=13 | b' '))
    };
    let mut text = Vec::new();
    for Mount { path, file_system } in mounts {
        let entry = [b"\n", &file_system[..], b"\t", path].concat();
        let fits = text.len() + entry.len() <= TEXT_BYTES - COMMAND_RESERVE;
        if fits && is_word(path) && is_word(file_system) {
            text.extend(entry);
        }
    }
    if text.is_empty() {
        // It finds the end of the command by the first entry.
        text.extend(b"\nunknown\t/");
    }
    text
}

fn command(command: &[u8], room: usize) -> Vec<u8> {
    let mut text = one_line(command);
    if text.len() > room {
        // PyDarshan fails on half a UTF-8 character.
        let most = room - CUT_MARK.len();
        let boundary = (most - 3..=most).rfind(|at| text[*at] & 0xc0 != 0x80);
        text.truncate(boundary.unwrap_or(most));
        text.extend(CUT_MARK);
    }
    text
}
