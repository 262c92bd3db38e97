//! The job region.

use super::fields::{Fields, before_nul};
use super::header::Version;
use super::stream::Stream;
use crate::{Fault, Job, Mount, Timestamp, limits};

const METADATA_BYTES: usize = 1024;

pub(super) fn read(mut stream: Stream<'_>, version: Version) -> Result<Job, Fault> {
    let has_nanoseconds = version >= Version::V3_41;
    let (size, mut fields) = stream.take_rest()?;
    if size < METADATA_BYTES + 8 * if has_nanoseconds { 7 } else { 5 } {
        return Err(match size {
            0 => Fault::Cut,
            _ => Fault::Corrupt("it is too small to hold a job"),
        });
    }
    let timestamp = |fields: &mut Fields<'_>| Timestamp {
        seconds: fields.i64(),
        nanoseconds: if has_nanoseconds { fields.i64() } else { 0 },
    };
    let uid = fields.i64();
    let (start, end) = (timestamp(&mut fields), timestamp(&mut fields));
    let (nprocs, jobid) = (fields.i64(), fields.i64());
    Fault::check("ranks", nprocs, limits::RANKS)?;
    let metadata = fields.text::<METADATA_BYTES>();
    let mut text = lines(before_nul(fields.rest()));
    let command = text.next().unwrap_or_default().to_vec();
    let mounts = text.filter_map(|line| split(line, b'\t'));
    let mounts = mounts.filter(|(_, path)| !path.is_empty());
    Ok(Job {
        uid,
        start,
        end,
        nprocs,
        jobid,
        metadata: lines(&metadata).filter_map(|it| split(it, b'=')).collect(),
        command,
        mounts: mounts
            .map(|(file_system, path)| Mount { path, file_system })
            .collect(),
    })
}

fn lines(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split(|&byte| byte == b'\n')
}

fn split(line: &[u8], separator: u8) -> Option<(Vec<u8>, Vec<u8>)> {
    let at = line.iter().position(|&byte| byte == separator)?;
    Some((line[..at].to_vec(), line[at + 1..].to_vec()))
}
