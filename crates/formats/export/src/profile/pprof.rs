//! pprof's gzipped protobuf profile.

use std::io::{self, BufWriter, Write};

use flate2::Compression;
use flate2::write::GzEncoder;
use prost::Message;
use rustc_hash::FxHashMap;

use super::protos::{Function, Line, Location, Mapping, Profile, ValueType, field};
use super::{Step, Steps, sum_paths};
use crate::wire::Wire;
use crate::{Exported, Request, labels, signed};

const SAMPLE_TYPES: [(&str, &str); 3] = [
    ("calls", "count"),
    ("bytes", "bytes"),
    ("time", "nanoseconds"),
];
/// The one mapping says that everything is resolved, so pprof looks for no binary.
const MAPPING: u64 = 1;

#[derive(Default)]
struct Builder {
    profile: Profile,
    strings: FxHashMap<String, i64>,
    functions: FxHashMap<(i64, i64), u64>,
}

impl Builder {
    fn string(&mut self, text: &str) -> i64 {
        *self.strings.entry(text.to_owned()).or_insert_with(|| {
            self.profile.string_table.push(text.to_owned());
            self.profile.string_table.len() as i64 - 1
        })
    }

    fn add_location(&mut self, step: &Step<'_>) {
        let (name, filename) = (
            self.string(&step.function),
            self.string(step.file.unwrap_or_default()),
        );
        let function_id = *self.functions.entry((name, filename)).or_insert_with(|| {
            let id = self.profile.function.len() as u64 + 1;
            self.profile.function.push(Function { id, name, filename });
            id
        });
        let (id, line) = (
            self.profile.location.len() as u64 + 1,
            step.line.unwrap_or(0).into(),
        );
        self.profile.location.push(Location {
            id,
            mapping_id: MAPPING,
            line: vec![Line { function_id, line }],
        });
    }
}

/// Writes a profile of calls, bytes and time, with each call's span as a label and the input's gaps
/// as comments.
pub fn export_pprof(request: &Request<'_>, out: impl Write) -> io::Result<Exported> {
    let (catalog, (paths, exported)) = (request.source.catalog(), sum_paths(request));
    let mut builder = Builder::default();
    // The format reserves the first string.
    builder.string("");
    // Fields can come in any order, so the samples go first and are not kept.
    let mut out = BufWriter::new(GzEncoder::new(out, Compression::new(2)));
    let (mut steps, mut bytes) = (Steps::new(catalog), Vec::new());
    for (path, cost) in paths {
        bytes.clear();
        bytes.nested(field::SAMPLE, |sample| {
            sample.nested(field::LOCATION_ID, |ids| {
                (steps.of(path).iter()).for_each(|&step| ids.varint(u64::from(step) + 1));
            });
            sample.nested(field::VALUE, |values| {
                for value in [cost.calls, cost.bytes(), cost.duration_ns] {
                    values.varint(signed(value) as u64);
                }
            });
            if let Some(span) = path.span {
                sample.nested(field::LABEL, |label| {
                    label.number(field::KEY, builder.string("span") as u64);
                    label.number(
                        field::TEXT,
                        builder.string(&catalog.names[span.index()]) as u64,
                    );
                });
            }
        });
        out.write_all(&bytes)?;
    }
    steps.all().for_each(|step| builder.add_location(step));
    let program = catalog.run.command.first().map(|word| labels::text(word));
    let mapping = Mapping {
        id: MAPPING,
        filename: builder.string(&program.unwrap_or_default()),
        has_functions: true,
        has_filenames: true,
        has_line_numbers: true,
        has_inline_frames: true,
    };
    let sample_types = SAMPLE_TYPES.map(|(name, unit)| ValueType {
        r#type: builder.string(name),
        unit: builder.string(unit),
    });
    let gaps = exported
        .gaps
        .iter()
        .map(|row| format!("Gap ({}): {}", row.gap.reason, row.gap.detail));
    let profile = Profile {
        comment: gaps.map(|gap| builder.string(&gap)).collect(),
        default_sample_type: builder.string("time"),
        sample_type: sample_types.into(),
        mapping: vec![mapping],
        time_nanos: signed(catalog.run.start_unix_ns),
        duration_nanos: signed(catalog.run.duration_ns.unwrap_or(0)),
        ..builder.profile
    };
    out.write_all(&profile.encode_to_vec())?;
    out.into_inner()?.finish()?;
    Ok(exported)
}
