//! One table of a data set: rows go in, and a folder of Parquet files comes out.

use std::fs::{self, File};
use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use parquet::basic::Compression;
use parquet::data_type::{BoolType, ByteArray, ByteArrayType, Int64Type};
use parquet::errors::ParquetError;
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::parser::parse_message_type;

use crate::signed;

/// Rows wait in memory until they fill a group.
const GROUP_ROWS: usize = 1 << 16;
/// A file is the unit that engines share out among their workers.
const FILE_GROUPS: usize = 32;

/// One value, which any column may lack.
pub(super) enum Cell {
    Number(Option<u64>),
    Text(Option<ByteArray>),
    Flag(bool),
}

impl Cell {
    pub(super) fn number(value: impl Into<u64>) -> Self {
        Self::Number(Some(value.into()))
    }

    pub(super) fn maybe(value: Option<impl Into<u64>>) -> Self {
        Self::Number(value.map(Into::into))
    }

    pub(super) fn text(text: Option<&str>) -> Self {
        Self::Text(text.map(ByteArray::from))
    }
}

/// A row's cells, each with its column's name.
pub(super) type Row<const N: usize> = [(&'static str, Cell); N];

enum Values {
    Numbers(Vec<i64>),
    Texts(Vec<ByteArray>),
    Flags(Vec<bool>),
}

struct Column {
    name: &'static str,
    values: Values,
    /// For each row, 1 if it has a value.
    present: Vec<i16>,
}

pub(super) struct Table {
    folder: PathBuf,
    columns: Vec<Column>,
    files: usize,
    writer: Option<SerializedFileWriter<File>>,
}

impl Table {
    /// A table whose rows are like `example`, which is not itself added.
    pub(super) fn new<const N: usize>(folder: PathBuf, example: Row<N>) -> Self {
        let column = |(name, cell)| Column {
            name,
            values: match cell {
                Cell::Number(_) => Values::Numbers(Vec::new()),
                Cell::Text(_) => Values::Texts(Vec::new()),
                Cell::Flag(_) => Values::Flags(Vec::new()),
            },
            present: Vec::new(),
        };
        Self {
            folder,
            columns: example.map(column).into(),
            files: 0,
            writer: None,
        }
    }

    pub(super) fn add<const N: usize>(&mut self, row: Row<N>) -> io::Result<()> {
        for (column, (_, cell)) in self.columns.iter_mut().zip(row) {
            let is_present = !matches!(cell, Cell::Number(None) | Cell::Text(None));
            column.present.push(is_present.into());
            match (&mut column.values, cell) {
                (Values::Numbers(values), Cell::Number(value)) => values.extend(value.map(signed)),
                (Values::Texts(values), Cell::Text(value)) => values.extend(value),
                (Values::Flags(values), Cell::Flag(value)) => values.push(value),
                _ => unreachable!("one function makes the example and the rows"),
            }
        }
        if self.columns[0].present.len() == GROUP_ROWS {
            self.write_group().map_err(io::Error::other)?;
        }
        Ok(())
    }

    /// An empty table still gets a file, from which readers learn its columns.
    pub(super) fn finish(mut self) -> io::Result<()> {
        if self.files == 0 || !self.columns[0].present.is_empty() {
            self.write_group().map_err(io::Error::other)?;
        }
        self.writer.map_or(Ok(()), close).map_err(io::Error::other)
    }

    fn create_file(&mut self) -> Result<SerializedFileWriter<File>, ParquetError> {
        let field = |Column { name, values, .. }: &Column| match values {
            Values::Numbers(_) => format!("optional int64 {name};"),
            Values::Texts(_) => format!("optional binary {name} (STRING);"),
            Values::Flags(_) => format!("optional boolean {name};"),
        };
        let fields: String = self.columns.iter().map(field).collect();
        let schema = parse_message_type(&format!("message wakeline {{ {fields} }}"))?;
        let properties = WriterProperties::builder()
            .set_compression(Compression::SNAPPY)
            .build();
        fs::create_dir_all(&self.folder)?;
        let file = File::create(self.folder.join(format!("part-{:05}.parquet", self.files)))?;
        self.files += 1;
        SerializedFileWriter::new(file, Arc::new(schema), Arc::new(properties))
    }

    fn write_group(&mut self) -> Result<(), ParquetError> {
        let mut writer = self.writer.take().map_or_else(|| self.create_file(), Ok)?;
        let mut group = writer.next_row_group()?;
        for column in &mut self.columns {
            let mut out = group.next_column()?.expect("the schema has these columns");
            let present = std::mem::take(&mut column.present);
            let present = Some(&present[..]);
            match &mut column.values {
                Values::Numbers(it) => {
                    out.typed::<Int64Type>()
                        .write_batch(&std::mem::take(it), present, None)
                }
                Values::Texts(it) => {
                    out.typed::<ByteArrayType>()
                        .write_batch(&std::mem::take(it), present, None)
                }
                Values::Flags(it) => {
                    out.typed::<BoolType>()
                        .write_batch(&std::mem::take(it), present, None)
                }
            }?;
            out.close()?;
        }
        group.close()?;
        if writer.flushed_row_groups().len() == FILE_GROUPS {
            return close(writer);
        }
        self.writer = Some(writer);
        Ok(())
    }
}

/// A network file system may report a full disk only at the sync.
fn close(writer: SerializedFileWriter<File>) -> Result<(), ParquetError> {
    Ok(writer.into_inner()?.sync_data()?)
}
