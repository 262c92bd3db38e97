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

type Getter<'a, Row, T> = Box<dyn FnMut(&Row) -> Option<T> + 'a>;

/// How to read a column's values, and those that wait to be written.
enum Values<'a, Row> {
    Integers(Getter<'a, Row, u64>, Vec<i64>),
    Texts(Getter<'a, Row, ByteArray>, Vec<ByteArray>),
    Bools(Getter<'a, Row, bool>, Vec<bool>),
}

/// Where a getter gives `None`, the column has a null.
pub(super) struct Column<'a, Row> {
    name: String,
    values: Values<'a, Row>,
    /// For each row, 1 if it has a value.
    present: Vec<i16>,
}

impl<'a, Row> Column<'a, Row> {
    fn new(name: &str, values: Values<'a, Row>) -> Self {
        Self {
            name: name.to_owned(),
            values,
            present: Vec::new(),
        }
    }

    pub(super) fn integer(name: &str, get: impl FnMut(&Row) -> Option<u64> + 'a) -> Self {
        Self::new(name, Values::Integers(Box::new(get), Vec::new()))
    }

    pub(super) fn text(name: &str, get: impl FnMut(&Row) -> Option<ByteArray> + 'a) -> Self {
        Self::new(name, Values::Texts(Box::new(get), Vec::new()))
    }

    pub(super) fn boolean(name: &str, get: impl FnMut(&Row) -> Option<bool> + 'a) -> Self {
        Self::new(name, Values::Bools(Box::new(get), Vec::new()))
    }
}

pub(super) struct Table<'a, Row> {
    folder: PathBuf,
    columns: Vec<Column<'a, Row>>,
    files: usize,
    writer: Option<SerializedFileWriter<File>>,
}

impl<'a, Row> Table<'a, Row> {
    pub(super) fn new(folder: PathBuf, columns: Vec<Column<'a, Row>>) -> Self {
        Self {
            folder,
            columns,
            files: 0,
            writer: None,
        }
    }

    pub(super) fn add(&mut self, row: &Row) -> io::Result<()> {
        for column in &mut self.columns {
            let pushed = match &mut column.values {
                Values::Integers(get, values) => get(row).map(|it| values.push(signed(it))),
                Values::Texts(get, values) => get(row).map(|it| values.push(it)),
                Values::Bools(get, values) => get(row).map(|it| values.push(it)),
            };
            column.present.push(pushed.is_some().into());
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
        let field = |Column { name, values, .. }: &Column<Row>| match values {
            Values::Integers(..) => format!("optional int64 {name};"),
            Values::Texts(..) => format!("optional binary {name} (STRING);"),
            Values::Bools(..) => format!("optional boolean {name};"),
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
                Values::Integers(_, it) => {
                    out.typed::<Int64Type>()
                        .write_batch(&std::mem::take(it), present, None)
                }
                Values::Texts(_, it) => {
                    out.typed::<ByteArrayType>()
                        .write_batch(&std::mem::take(it), present, None)
                }
                Values::Bools(_, it) => {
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
