//! The grammar of one record.

use super::marker::{Marker, Text};
use crate::{Numbers, VERSION};

pub(super) enum Parsed<'a> {
    /// With the length of its record.
    Whole(Marker<'a>, usize),
    Torn,
    OtherVersion,
    /// The tag is only mentioned.
    Prose,
}

/// Parses what follows `[STRACE]`. With `may_be_cut`, the end of `text` is not a line end.
#[inline]
pub(super) fn after_tag(text: &[u8], may_be_cut: bool) -> Parsed<'_> {
    let mut words = Words::new(text);
    if let Some(marker) = usual_record(&mut words) {
        return Parsed::Whole(marker, text.len() - words.rest.len());
    }
    any_record(text, may_be_cut)
}

/// A line that ends with the fixed fields or with the rank, as most do.
#[inline(always)]
fn usual_record<'a>(words: &mut Words<'a>) -> Option<Marker<'a>> {
    let mut marker = usual_fields(words)?;
    if words.rest.first() == Some(&b' ') {
        marker.rank = Some(words.number_after(b" rank=")?.try_into().ok()?);
    }
    marker.round = Some(marker.numbers.inv).filter(|inv| *inv != 0);
    matches!(words.rest.first(), Some(b'\n' | b'\r')).then_some(marker)
}

#[inline(never)]
fn any_record(text: &[u8], may_be_cut: bool) -> Parsed<'_> {
    let mut words = Words::new(text);
    let usual = usual_fields(&mut words);
    if usual.is_none() {
        words = Words::new(text);
        match words.next().filter(|(key, _)| *key == b"v") {
            None if breaks_off_in_zeroes(text) => return Parsed::Torn,
            None => return Parsed::Prose,
            Some((_, version)) if !version.first().is_some_and(u8::is_ascii_digit) => {
                return Parsed::Torn;
            }
            Some((_, version)) if number(version) != Some(VERSION) => return Parsed::OtherVersion,
            Some(_) => {}
        }
    }
    let (marker, found) = usual.map_or((Marker::default(), 0), |marker| (marker, ALL_FIXED));
    let ends_in_usual_field = usual.is_some() && words.rest.is_empty();
    match other_fields(&mut words, marker, found, may_be_cut) {
        Some(marker)
            if !(may_be_cut && ends_in_usual_field || breaks_off_in_zeroes(words.rest)) =>
        {
            Parsed::Whole(marker, text.len() - words.rest.len())
        }
        _ => Parsed::Torn,
    }
}

/// Whether the next word, or the last, ends in the zeroes that stand for data lost in a crash. A
/// few before a line end are only the terminator of a C string.
fn breaks_off_in_zeroes(rest: &[u8]) -> bool {
    const MOST_TERMINATORS: usize = 3;
    let (_, word) = split_at_first(rest, |byte| byte != b' ' && byte != b'\t');
    let (_, after) = split_at_first(word, ends_value);
    let (zeroes, next) = split_at_first(after, |byte| byte != 0);
    let is_terminator = zeroes.len() <= MOST_TERMINATORS && matches!(next, [b'\n' | b'\r', ..]);
    !zeroes.is_empty() && !is_terminator
}

/// The fixed fields in their usual order and spacing, which needs no search for keys.
#[inline(always)]
fn usual_fields<'a>(words: &mut Words<'a>) -> Option<Marker<'a>> {
    let pid = words.number_after(b" v=1 pid=")?.try_into().ok()?;
    let tid = words.number_after(b" tid=")?;
    let inv = words.number_after(b" inv=")?;
    let hid = words.text_after(b" hid=")?;
    let depth = words.number_after(b" depth=")?.try_into().ok()?;
    let name = words.text_after(b" name=")?;
    let start_ns = words.number_after(b" ts=")?;
    let duration_ns = words.number_after(b" dur=")?;
    let is_ended = words.rest.first().is_none_or(|byte| ends_value(*byte));
    is_ended.then_some(Marker {
        numbers: Numbers {
            pid,
            tid,
            inv,
            depth,
            start_ns,
            duration_ns,
        },
        hid,
        name,
        ..Marker::default()
    })
}

const FIXED: [&[u8]; 8] = [
    b"pid", b"tid", b"inv", b"hid", b"depth", b"name", b"ts", b"dur",
];
/// A bit for each of [`FIXED`].
const ALL_FIXED: u8 = u8::MAX;

/// Reads to the record's end. The first word with a key fills its field; a repeat is an attribute.
#[inline]
fn other_fields<'a>(
    words: &mut Words<'a>,
    mut marker: Marker<'a>,
    mut found: u8,
    may_be_cut: bool,
) -> Option<Marker<'a>> {
    let start = words.rest;
    let mut position = 0;
    while let Some((key, value)) = words.next() {
        let is_lacking = |field: &usize| found & 1 << field == 0 && FIXED[*field] == key;
        let mut is_taken = true;
        if found != ALL_FIXED
            && let Some(field) = (0..FIXED.len()).find(is_lacking)
        {
            if may_be_cut && words.rest.is_empty() {
                return None;
            }
            set_fixed(&mut marker, key, value)?;
            found |= 1 << field;
        } else if key == b"rank" && marker.rank.is_none() {
            marker.rank = number(value);
            is_taken = marker.rank.is_some();
        } else if key == b"clk" && marker.clock.is_none() {
            marker.clock = Some(Text(value));
        } else if key == b"round" && value == b"0" && marker.numbers.inv == 0 {
            is_taken = marker.round.replace(0).is_none();
        } else {
            is_taken = false;
        }
        marker.taken |= u64::from(is_taken).unbounded_shl(position);
        position += 1;
    }
    marker.others = &start[..start.len() - words.rest.len()];
    if marker.numbers.inv != 0 {
        marker.round = Some(marker.numbers.inv);
    }
    (found == ALL_FIXED).then_some(marker)
}

fn set_fixed<'a>(marker: &mut Marker<'a>, key: &[u8], value: &'a [u8]) -> Option<()> {
    let numbers = &mut marker.numbers;
    match key {
        b"pid" => numbers.pid = number(value)?,
        b"tid" => numbers.tid = number(value)?,
        b"inv" => numbers.inv = number(value)?,
        b"depth" => numbers.depth = number(value)?,
        b"ts" => numbers.start_ns = number(value)?,
        b"dur" => numbers.duration_ns = number(value)?,
        b"hid" => marker.hid = Text(value),
        _ => marker.name = Text(value),
    }
    Some(())
}

#[inline]
fn ends_value(byte: u8) -> bool {
    byte <= b' ' || byte == b'['
}

/// A whole value as a decimal number that fits.
#[inline]
fn number<T: TryFrom<u64>>(value: &[u8]) -> Option<T> {
    let mut words = Words::new(value);
    let number = words.number_after(b"")?;
    words.rest.is_empty().then(|| number.try_into().ok())?
}

impl<'a> Marker<'a> {
    /// The attributes that have no field of their own, as keys and values in order.
    pub fn attributes(&self) -> impl Iterator<Item = (Text<'a>, Text<'a>)> + use<'a> {
        let taken = self.taken;
        let is_other = move |position: u32| taken.unbounded_shr(position) & 1 == 0;
        let words = Words::new(self.others).zip(0..);
        words.filter_map(move |((key, value), at)| is_other(at).then_some((Text(key), Text(value))))
    }
}

/// The `key=value` words at the start of a text, up to the first thing that is not one.
struct Words<'a> {
    rest: &'a [u8],
}

impl<'a> Words<'a> {
    fn new(text: &'a [u8]) -> Self {
        Self { rest: text }
    }

    #[inline(always)]
    fn number_after<const N: usize>(&mut self, lead: &[u8; N]) -> Option<u64> {
        let digits = self.rest.strip_prefix(lead)?;
        let (mut number, mut count) = (0u64, 0);
        while let Some(digit @ b'0'..=b'9') = digits.get(count) {
            number = (number.wrapping_mul(10)).wrapping_add((digit - b'0').into());
            count += 1;
        }
        self.rest = &digits[count..];
        match count {
            0 => None,
            1..20 => Some(number),
            // Only so many digits can overflow.
            _ => str::from_utf8(&digits[..count]).ok()?.parse().ok(),
        }
    }

    #[inline(always)]
    fn text_after<const N: usize>(&mut self, lead: &[u8; N]) -> Option<Text<'a>> {
        let value;
        (value, self.rest) = split_at_first(self.rest.strip_prefix(lead)?, ends_value);
        Some(Text(value))
    }
}

impl<'a> Iterator for Words<'a> {
    type Item = (&'a [u8], &'a [u8]);

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        let (blanks, word) = split_at_first(self.rest, |byte| byte != b' ' && byte != b'\t');
        let (key, rest) = split_at_first(word, |byte| byte == b'=' || ends_value(byte));
        if blanks.is_empty() || key.is_empty() {
            return None;
        }
        let value;
        (value, self.rest) = split_at_first(rest.strip_prefix(b"=")?, ends_value);
        Some((key, value))
    }
}

#[inline(always)]
fn split_at_first(text: &[u8], is_end: impl Fn(u8) -> bool) -> (&[u8], &[u8]) {
    let end = text.iter().position(|byte| is_end(*byte));
    text.split_at(end.unwrap_or(text.len()))
}
