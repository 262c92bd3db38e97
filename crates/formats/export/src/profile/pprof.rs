//! pprof's gzipped protobuf profile.

use std::io::{self, Write};

use flate2::Compression;
use flate2::write::GzEncoder;
use prost::Message;
use rustc_hash::FxHashMap;

use super::protos::{Function, Label, Line, Location, Mapping, Profile, Sample, ValueType};
use super::{Step, sum_paths};
use crate::{Exported, Request, labels, signed};

const SAMPLE_TYPES: [(&str, &str); 3] = [
    ("calls", "count"),
    ("bytes", "bytes"),
    ("time", "nanoseconds"),
];
/// The one mapping says that everything is resolved, so pprof looks for no binary.
const MAPPING: u64 = 1;

#[derive(Default)]
struct Builder<'a> {
    profile: Profile,
    strings: FxHashMap<String, i64>,
    functions: FxHashMap<(i64, i64), u64>,
    locations: FxHashMap<Step<'a>, u64>,
}

impl<'a> Builder<'a> {
    fn string(&mut self, text: &str) -> i64 {
        *self.strings.entry(text.to_owned()).or_insert_with(|| {
            self.profile.string_table.push(text.to_owned());
            self.profile.string_table.len() as i64 - 1
        })
    }

    fn location(&mut self, step: Step<'a>) -> u64 {
        if let Some(&id) = self.locations.get(&step) {
            return id;
        }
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
            self.locations.len() as u64 + 1,
            step.line.unwrap_or(0).into(),
        );
        self.profile.location.push(Location {
            id,
            mapping_id: MAPPING,
            line: vec![Line { function_id, line }],
        });
        self.locations.insert(step, id);
        id
    }
}

/// Writes a profile of calls, bytes and time, with each call's span as a label and the input's gaps
/// as comments.
pub fn export_pprof(request: &Request<'_>, out: impl Write) -> io::Result<Exported> {
    let (catalog, (paths, exported)) = (request.source.catalog(), sum_paths(request));
    let mut builder = Builder::default();
    // The format reserves the first string.
    builder.string("");
    for (path, cost) in paths {
        let steps = path.steps(catalog).into_iter();
        let location_id = steps.map(|step| builder.location(step)).collect();
        let label = path.span.map(|span| Label {
            key: builder.string("span"),
            text: builder.string(&catalog.names[span.index()]),
        });
        builder.profile.sample.push(Sample {
            location_id,
            value: [cost.calls, cost.bytes(), cost.duration_ns]
                .map(signed)
                .into(),
            label: label.into_iter().collect(),
        });
    }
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
    let mut out = GzEncoder::new(out, Compression::default());
    out.write_all(&profile.encode_to_vec())?;
    out.finish()?;
    Ok(exported)
}
