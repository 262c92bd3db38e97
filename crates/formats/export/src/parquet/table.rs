//! One table of a data set: rows go in, and a folder of Parquet files comes out.

use std::borrow::Cow;
use std::fs::{self, File};
use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use parquet::errors::ParquetError;
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::parser::parse_message_type;

use super::chunk::{Chunk, Kind};

/// Rows are taken apart this many at a time, while they are in the nearest cache.
const BATCH_ROWS: usize = 64;
/// Their values wait in memory until they fill a group.
const GROUP_ROWS: usize = 1 << 16;
/// A file is the unit that engines share out among their workers.
const FILE_GROUPS: usize = 32;

type Gather<'a, Row> = Box<dyn Fn(&[Row], &mut Chunk) + 'a>;

/// Where a getter gives `None`, the column has a null.
pub(super) struct Column<'a, Row> {
    name: String,
    kind: Kind<'a>,
    gather: Gather<'a, Row>,
    chunk: Chunk,
}

impl<'a, Row> Column<'a, Row> {
    fn new(name: &str, kind: Kind<'a>, get: impl Fn(&Row) -> Option<u64> + 'a) -> Self {
        let gather = move |rows: &[Row], chunk: &mut Chunk| {
            let (mut values, mut count) = ([0; BATCH_ROWS], 0);
            chunk.present.extend(rows.iter().map(|row| {
                let value = get(row);
                values[count % BATCH_ROWS] = value.unwrap_or(0);
                count += usize::from(value.is_some());
                value.is_some()
            }));
            chunk.values.extend_from_slice(&values[..count]);
        };
        Self {
            name: name.to_owned(),
            kind,
            gather: Box::new(gather),
            chunk: Chunk::default(),
        }
    }

    pub(super) fn integer(name: &str, get: impl Fn(&Row) -> Option<u64> + 'a) -> Self {
        Self::new(name, Kind::Integer, get)
    }

    /// `text` is asked once in a group for each key.
    pub(super) fn text(
        name: &str,
        key: impl Fn(&Row) -> Option<u64> + 'a,
        text: impl Fn(u64) -> Cow<'a, str> + 'a,
    ) -> Self {
        Self::new(name, Kind::Text(Box::new(text)), key)
    }

    pub(super) fn boolean(name: &str, get: impl Fn(&Row) -> Option<bool> + 'a) -> Self {
        Self::new(name, Kind::Bool, move |row| get(row).map(u64::from))
    }
}

pub(super) struct Table<'a, Row> {
    folder: PathBuf,
    columns: Vec<Column<'a, Row>>,
    batch: Vec<Row>,
    files: usize,
    writer: Option<SerializedFileWriter<File>>,
}

impl<'a, Row> Table<'a, Row> {
    pub(super) fn new(folder: PathBuf, columns: Vec<Column<'a, Row>>) -> Self {
        Self {
            folder,
            columns,
            batch: Vec::new(),
            files: 0,
            writer: None,
        }
    }

    #[inline(always)]
    pub(super) fn add(&mut self, row: Row) -> io::Result<()> {
        self.batch.push(row);
        if self.batch.len() == BATCH_ROWS && self.gather() == GROUP_ROWS {
            self.write_group().map_err(io::Error::other)?;
        }
        Ok(())
    }

    /// Empties the batch into the columns, and gives how many rows those hold.
    fn gather(&mut self) -> usize {
        for column in &mut self.columns {
            (column.gather)(&self.batch, &mut column.chunk);
        }
        self.batch.clear();
        self.columns[0].chunk.present.len()
    }

    /// An empty table still gets a file, from which readers learn its columns.
    pub(super) fn finish(mut self) -> io::Result<()> {
        if self.gather() > 0 {
            self.write_group().map_err(io::Error::other)?;
        } else if self.files == 0 {
            self.writer = Some(self.create_file().map_err(io::Error::other)?);
        }
        self.writer.map_or(Ok(()), close).map_err(io::Error::other)
    }

    fn create_file(&mut self) -> Result<SerializedFileWriter<File>, ParquetError> {
        let field = |Column { name, kind, .. }: &Column<Row>| match kind {
            Kind::Integer => format!("optional int64 {name};"),
            Kind::Text(_) => format!("optional binary {name} (STRING);"),
            Kind::Bool => format!("optional boolean {name};"),
        };
        let fields: String = self.columns.iter().map(field).collect();
        let schema = parse_message_type(&format!("message wakeline {{ {fields} }}"))?;
        fs::create_dir_all(&self.folder)?;
        let file = File::create(self.folder.join(format!("part-{:05}.parquet", self.files)))?;
        self.files += 1;
        SerializedFileWriter::new(file, Arc::new(schema), Arc::default())
    }

    fn write_group(&mut self) -> Result<(), ParquetError> {
        let mut writer = self.writer.take().map_or_else(|| self.create_file(), Ok)?;
        let schemas = writer.schema_descr().columns().to_vec();
        let mut group = writer.next_row_group()?;
        for (column, schema) in self.columns.iter_mut().zip(schemas) {
            let (pages, description) = column.chunk.take_pages(&column.kind, schema)?;
            group.append_column(&pages, description)?;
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

#[cfg(test)]
mod tests {
    use parquet::file::reader::{FileReader, SerializedFileReader};
    use parquet::record::Field;

    use super::*;
    use crate::signed;

    #[test]
    fn the_library_reads_back_columns_of_every_length_and_variety() {
        // How many distinct values a column has, and how often it has a null.
        let shapes = [
            (1, 1),
            (1, 0),
            (2, 3),
            (5, 0),
            (300, 50),
            (8192, 0),
            (8193, 0),
            (u64::MAX, 7),
        ];
        let value = |(distinct, null_every): (u64, u64), row: u64| {
            let value = (row % distinct).wrapping_mul(0x9e37_79b9_7f4a_7c15);
            (row.checked_rem(null_every) != Some(0)).then_some(value)
        };
        for rows in [0, 1, 7, 8, 65, 9000, GROUP_ROWS as u64 + 3] {
            let columns = shapes.into_iter().enumerate().flat_map(|(at, shape)| {
                let get = move |row: &u64| value(shape, *row);
                [
                    Column::integer(&format!("integer{at}"), get),
                    Column::boolean(&format!("truth{at}"), move |row| Some(get(row)? % 2 == 1)),
                    Column::text(&format!("text{at}"), get, |key| {
                        (key % 1000).to_string().into()
                    }),
                ]
            });
            let folder = tempfile::tempdir().unwrap();
            let mut table = Table::new(folder.path().into(), columns.collect());
            (0..rows).for_each(|row| table.add(row).unwrap());
            table.finish().unwrap();

            let file = File::open(folder.path().join("part-00000.parquet")).unwrap();
            let reader = SerializedFileReader::new(file).unwrap();
            let mut count = 0;
            for row in reader.get_row_iter(None).unwrap() {
                let expected = shapes
                    .into_iter()
                    .flat_map(|shape| match value(shape, count) {
                        Some(it) => [
                            Field::Long(signed(it)),
                            Field::Bool(it % 2 == 1),
                            Field::Str((it % 1000).to_string()),
                        ],
                        None => [Field::Null, Field::Null, Field::Null],
                    });
                let fields = row.unwrap().into_columns().into_iter().map(|it| it.1);
                assert!(fields.eq(expected), "row {count} of {rows}");
                count += 1;
            }
            assert_eq!(count, rows);
        }
    }
}
