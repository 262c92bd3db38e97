//! One column of a row group, as its pages.
//!
//! The library's column writer takes over 10 ns for every value, also for the many that repeat or
//! are null. So values are encoded here, in the two ways that every reader knows: plainly, or as
//! positions in a dictionary. Headers and metadata are left to the library.

use std::borrow::Cow;

use bytes::Bytes;
use indexmap::IndexSet;
use parquet::basic::{Compression, Encoding};
use parquet::column::page::{CompressedPage, Page, PageWriter};
use parquet::column::writer::ColumnCloseResult;
use parquet::errors::ParquetError;
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::statistics::Statistics;
use parquet::file::writer::{SerializedPageWriter, TrackedWrite};
use parquet::schema::types::ColumnDescPtr;
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::signed;
use crate::wire::Wire;

/// With more distinct integers than this, a dictionary saves too little.
const MAX_INTEGER_ENTRIES: usize = 8192;

/// What a column's numbers stand for.
pub(super) enum Kind<'a> {
    Integer,
    Bool,
    /// The keys of these texts.
    Text(Box<dyn Fn(u64) -> Cow<'a, str> + 'a>),
}

/// The rows that wait to be written.
#[derive(Default)]
pub(super) struct Chunk {
    /// For each row, whether it has a value.
    pub(super) present: Vec<bool>,
    pub(super) values: Vec<u64>,
}

/// Values, ready for their pages.
#[derive(Default)]
struct Encoded {
    /// How many entries it has, and those in the plain encoding.
    dictionary: Option<(usize, Vec<u8>)>,
    data: Vec<u8>,
}

/// Appends numbers of `width` bits each, from the lowest bit up, in whole groups of eight.
fn pack<T: Copy + Into<u32>>(numbers: &[T], width: u32, out: &mut Vec<u8>) {
    let end = out.len() + numbers.len().div_ceil(8) * width as usize;
    let (mut bits, mut count) = (0u64, 0);
    for &number in numbers {
        bits |= u64::from(number.into()) << count;
        count += width;
        if count >= u32::BITS {
            out.extend_from_slice(&(bits as u32).to_le_bytes());
            (bits, count) = (bits >> u32::BITS, count - u32::BITS);
        }
    }
    out.extend_from_slice(&bits.to_le_bytes());
    out.resize(end, 0);
}

/// Appends one run of the format's hybrid encoding. Compression finds the repeats within it.
fn run<T: Copy + Eq + Into<u32>>(numbers: &[T], width: u32, out: &mut Vec<u8>) {
    let first = numbers[0];
    if numbers.iter().fold(true, |all, it| all & (*it == first)) {
        out.varint((numbers.len() as u64) << 1);
        out.extend_from_slice(&first.into().to_le_bytes()[..width.div_ceil(8) as usize]);
    } else {
        out.varint((numbers.len().div_ceil(8) as u64) << 1 | 1);
        pack(numbers, width, out);
    }
}

/// The position of each key, which `enter` gives when it first comes, or else refuses.
fn positions(keys: &[u64], mut enter: impl FnMut(u64) -> Option<u32>) -> Option<Vec<u32>> {
    let first = *keys.first()?;
    if keys.iter().fold(0, |bits, key| bits | (key ^ first)) == 0 {
        return Some(vec![enter(first)?; keys.len()]);
    }
    let (mut known, mut positions) = (FxHashMap::default(), vec![0; keys.len()]);
    for (position, &key) in positions.iter_mut().zip(keys) {
        *position = match known.get(&key) {
            Some(&position) => position,
            None => *known.entry(key).or_insert(enter(key)?),
        };
    }
    Some(positions)
}

impl Encoded {
    fn with_dictionary(entries: usize, dictionary: Vec<u8>, positions: &[u32]) -> Self {
        let width = entries.max(2).next_power_of_two().ilog2();
        let mut data = vec![width as u8];
        run(positions, width, &mut data);
        Self {
            dictionary: Some((entries, dictionary)),
            data,
        }
    }
}

impl Chunk {
    fn integers(&self, nulls: Option<u64>) -> (Encoded, Statistics) {
        let mut entries = Vec::new();
        let positions = positions(&self.values, |value| {
            entries.push(value);
            (entries.len() <= MAX_INTEGER_ENTRIES).then(|| entries.len() as u32 - 1)
        });
        let listed = if positions.is_some() {
            &entries
        } else {
            &self.values
        };
        let [least, most] =
            [listed.iter().min(), listed.iter().max()].map(|it| it.copied().map(signed));
        let data =
            Vec::from_iter(listed.iter().map(|&it| signed(it).to_le_bytes())).into_flattened();
        let encoded = match positions {
            Some(positions) => Encoded::with_dictionary(entries.len(), data, &positions),
            None => Encoded {
                dictionary: None,
                data,
            },
        };
        (encoded, Statistics::int64(least, most, None, nulls, false))
    }

    fn truths(&self, nulls: Option<u64>) -> (Encoded, Statistics) {
        let truths = Vec::from_iter(self.values.iter().map(|&it| it != 0));
        let mut encoded = Encoded::default();
        pack(&truths, 1, &mut encoded.data);
        let [least, most] = [truths.iter().min().copied(), truths.iter().max().copied()];
        (
            encoded,
            Statistics::boolean(least, most, None, nulls, false),
        )
    }

    fn texts<'a>(
        &self,
        text: impl Fn(u64) -> Cow<'a, str>,
        nulls: Option<u64>,
    ) -> (Encoded, Statistics) {
        let mut entries = IndexSet::<_, FxBuildHasher>::default();
        let positions = positions(&self.values, |key| {
            Some(entries.insert_full(text(key)).0 as u32)
        });
        let mut dictionary = Vec::new();
        for entry in &entries {
            dictionary.extend((entry.len() as u32).to_le_bytes());
            dictionary.extend(entry.as_bytes());
        }
        let encoded = positions.map(|it| Encoded::with_dictionary(entries.len(), dictionary, &it));
        let [least, most] =
            [entries.iter().min(), entries.iter().max()].map(|it| Some((&**it?).into()));
        (
            encoded.unwrap_or_default(),
            Statistics::byte_array(least, most, None, nulls, false),
        )
    }

    /// Gives the pages of a chunk that has rows, with what describes them, and leaves it empty.
    pub(super) fn take_pages(
        &mut self,
        kind: &Kind<'_>,
        column: ColumnDescPtr,
    ) -> Result<(Bytes, ColumnCloseResult), ParquetError> {
        let rows = self.present.len();
        let nulls = Some((rows - self.values.len()) as u64);
        let (Encoded { dictionary, data }, statistics) = match kind {
            Kind::Integer => self.integers(nulls),
            Kind::Bool => self.truths(nulls),
            Kind::Text(text) => self.texts(text, nulls),
        };
        let mut levels = Vec::new();
        run(&self.present, 1, &mut levels);
        self.present.clear();
        self.values.clear();

        let mut out = TrackedWrite::new(Vec::new());
        let mut raw_bytes = 0;
        let mut write = |raw: &[u8], page: &dyn Fn(Bytes) -> Page| {
            let page = page(snap::raw::Encoder::new().compress_vec(raw)?.into());
            let page = CompressedPage::new(page, raw.len());
            let written = SerializedPageWriter::new(&mut out).write_page(page)?;
            raw_bytes += written.uncompressed_size as i64;
            Ok::<_, ParquetError>(written.offset as i64)
        };
        let (mut encoding, mut dictionary_offset) = (Encoding::PLAIN, None);
        if let Some((entries, raw)) = dictionary {
            dictionary_offset = Some(write(&raw, &|buf| Page::DictionaryPage {
                buf,
                num_values: entries as u32,
                encoding: Encoding::PLAIN,
                is_sorted: false,
            })?);
            encoding = Encoding::RLE_DICTIONARY;
        }
        let raw = [&(levels.len() as u32).to_le_bytes()[..], &levels, &data].concat();
        let data_offset = write(&raw, &|buf| Page::DataPage {
            buf,
            num_values: rows as u32,
            encoding,
            def_level_encoding: Encoding::RLE,
            rep_level_encoding: Encoding::RLE,
            statistics: None,
        })?;
        let pages = Bytes::from(out.into_inner()?);
        let metadata = ColumnChunkMetaData::builder(column)
            .set_compression(Compression::SNAPPY)
            .set_encodings(vec![Encoding::PLAIN, Encoding::RLE, encoding])
            .set_num_values(rows as i64)
            .set_total_compressed_size(pages.len() as i64)
            .set_total_uncompressed_size(raw_bytes)
            .set_dictionary_page_offset(dictionary_offset)
            .set_data_page_offset(data_offset)
            .set_statistics(statistics)
            .build()?;
        let description = ColumnCloseResult {
            bytes_written: pages.len() as u64,
            rows_written: rows as u64,
            metadata,
            bloom_filter: None,
            column_index: None,
            offset_index: None,
        };
        Ok((pages, description))
    }
}
