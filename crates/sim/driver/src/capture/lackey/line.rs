//! The lines of Valgrind's log that matter.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use wakeline_sim_trace::SystemCall;

const FUTEX: u64 = 202;
const CLONE: u64 = 56;
const CLONE_THREAD: u64 = 0x1_0000;

#[derive(Debug, PartialEq)]
pub(super) enum Line<'a> {
    Instruction {
        pc: u64,
        length: u8,
    },
    Data {
        address: u64,
        size: u16,
        loads: bool,
        stores: bool,
    },
    /// The thread in this slot runs from here on. A slot is used again once its thread has ended.
    Runs {
        slot: u32,
    },
    Ends {
        slot: u32,
    },
    /// The running thread makes a thread, or calls `futex`.
    Call(SystemCall),
    /// A file was mapped. Its [`Line::Bias`] follows.
    File(&'a Path),
    /// What is added to the addresses in that file's headers.
    Bias(u64),
}

pub(super) fn parse(text: &[u8]) -> Option<Line<'_>> {
    let text = text.strip_suffix(b"\n")?;
    match text {
        [b'I', b' ', b' ', rest @ ..] => {
            let (pc, length) = address_and_size(rest)?;
            Some(Line::Instruction { pc, length })
        }
        [b' ', kind @ (b'L' | b'S' | b'M'), b' ', rest @ ..] => {
            let (address, size) = address_and_size(rest)?;
            let (loads, stores) = (*kind != b'S', *kind != b'L');
            Some(Line::Data {
                address,
                size,
                loads,
                stores,
            })
        }
        _ => call(text).or_else(|| {
            // A message starts `--PID-- `, perhaps in the middle of a system call's line.
            let is_end = |it: &[u8]| it[0].is_ascii_digit() && it.ends_with(b"-- ");
            message(text[text.windows(4).position(is_end)? + 4..].trim_ascii_start())
        }),
    }
}

/// From `SYSCALL[12,1](202) sys_futex ( 0x10c0a0, 128, 2, 0x0, 0x0 ) --> ...`.
fn call(text: &[u8]) -> Option<Line<'_>> {
    let text = str::from_utf8(text.strip_prefix(b"SYSCALL[")?).ok()?;
    let (number, text) = text.split_once("](")?.1.split_once(") sys_")?;
    let mut words = text.split_once('(')?.1.split([',', ')']).map(str::trim);
    let mut call = SystemCall {
        number: number.parse().ok()?,
        ..SystemCall::default()
    };
    match call.number {
        CLONE if hexadecimal(words.next()?)? & CLONE_THREAD != 0 => {}
        FUTEX => {
            call.arguments[0] = hexadecimal(words.next()?)?;
            for argument in &mut call.arguments[1..] {
                *argument = words.next()?.parse::<i128>().ok()? as u64;
            }
        }
        _ => return None,
    }
    Some(Line::Call(call))
}

fn hexadecimal(text: &str) -> Option<u64> {
    u64::from_str_radix(text.trim_start_matches("0x"), 16).ok()
}

fn address_and_size<Size: std::str::FromStr>(text: &[u8]) -> Option<(u64, Size)> {
    let (address, size) = str::from_utf8(text).ok()?.split_once(',')?;
    Some((hexadecimal(address)?, size.parse().ok()?))
}

fn message(text: &[u8]) -> Option<Line<'_>> {
    if let Some(path) = text.strip_prefix(b"Reading syms from ") {
        return Some(Line::File(OsStr::from_bytes(path).as_ref()));
    }
    let text = str::from_utf8(text).ok()?;
    if let Some(addresses) = text.strip_prefix("svma ") {
        let (stated, actual) = addresses.split_once(", avma ")?;
        return Some(Line::Bias(
            hexadecimal(actual)?.wrapping_sub(hexadecimal(stated)?),
        ));
    }
    let (slot, event) = text.strip_prefix("SCHED[")?.split_once("]:")?;
    let (slot, event) = (slot.parse().ok()?, event.trim_start());
    match () {
        _ if event.starts_with("acquired lock") => Some(Line::Runs { slot }),
        _ if event.starts_with("exiting VG_(scheduler)") => Some(Line::Ends { slot }),
        _ => None,
    }
}
