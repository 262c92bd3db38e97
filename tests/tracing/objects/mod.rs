//! HDF5, netCDF and PnetCDF as layers, and what else is known of a file: its hints, views and stripes.

mod hdf5;
mod lustre;
mod netcdf;
mod outputs;
mod parallel;

use std::path::{Path, PathBuf};

use wakeline_arch::MULTIARCH;
use wakeline_model::{Arguments, Catalog, Event, Layer, Selection, Source};

use crate::linking::installed;
use crate::support::{Log, Scratch};

/// A log as the model has it, with its events in time order.
struct Records {
    catalog: Catalog,
    events: Vec<Event>,
}

impl Records {
    fn of(log: &Log) -> Self {
        let reader = wakeline_wake::Reader::open(std::fs::File::open(&log.path).unwrap()).unwrap();
        let (mut events, mut block) = (Vec::new(), Vec::new());
        for index in 0..reader.blocks().len() {
            reader.read_block(index, &mut block).unwrap();
            events.append(&mut block);
        }
        events.sort_by_key(|event| event.start_ns);
        Self {
            catalog: reader.catalog().clone(),
            events,
        }
    }

    fn file_name(&self, path: wakeline_model::PathId) -> &str {
        str::from_utf8(&self.catalog.paths[path.index()])
            .unwrap()
            .rsplit('/')
            .next()
            .unwrap()
    }

    /// Each call of a layer, as `CALL FILE OBJECT BYTES at OFFSET: SELECTION`, or what it has of that.
    fn calls(&self, layer: Layer) -> Vec<String> {
        let catalog = &self.catalog;
        let spell = |event: &Event| {
            let name = &catalog.calls[event.call.index()].name;
            let mut words = vec![name.clone(), self.file_name(event.path).into()];
            words.extend(
                event
                    .object
                    .map(|id| catalog.objects[id.index()].name.clone()),
            );
            words.extend(event.bytes.map(|bytes| bytes.to_string()));
            words.extend(event.offset.map(|offset| format!("at {offset}:")));
            words.extend(
                event
                    .arguments
                    .map(|id| match &catalog.arguments[id.index()] {
                        Arguments::Selection(Selection::Regular(slabs)) => {
                            let slabs = slabs.iter().map(|it| match it.count {
                                1 => it.block.to_string(),
                                count => format!("({count} of {} every {})", it.block, it.stride),
                            });
                            Vec::from_iter(slabs).join(" x ")
                        }
                        Arguments::Selection(Selection::Irregular { pieces, bounds }) => {
                            format!("{pieces} in {bounds:?}")
                        }
                        Arguments::Selection(Selection::All) => "all".into(),
                        other => format!("{other:?}"),
                    }),
            );
            words.extend((event.errno != 0).then(|| format!("error {}", event.errno)));
            words.join(" ")
        };
        let is_of_layer = |event: &&Event| catalog.calls[event.call.index()].layer == layer;
        self.events.iter().filter(is_of_layer).map(spell).collect()
    }

    /// Each object of a layer, as `FILE NAME ELEMENT_BYTES SHAPE CHUNK FILTERS`, in order and once.
    fn objects(&self, layer: Layer) -> Vec<String> {
        let objects = self.catalog.objects.iter().filter(|it| it.layer == layer);
        let spelled = objects.map(|it| {
            let (file, filters) = (self.file_name(it.path), it.filter_names().join("+"));
            format!(
                "{file} {} {} {:?} {:?} {filters}",
                it.name, it.element_bytes, it.shape, it.chunk
            )
            .trim_end()
            .to_owned()
        });
        std::collections::BTreeSet::from_iter(spelled)
            .into_iter()
            .collect()
    }

    /// For each write that reached the kernel, the names of its parents from the lowest up.
    fn parents_of_writes(&self, file: &str) -> Vec<String> {
        let name = |id: wakeline_model::CallId| &*self.catalog.calls[id.index()].name;
        let writes = self.events.iter().filter(|event| {
            let call = &self.catalog.calls[event.call.index()];
            !call.layer.is_library()
                && call.op == wakeline_model::Op::Write
                && self.file_name(event.path) == file
        });
        writes
            .map(|it| Vec::from_iter(it.parents.iter().map(|(_, it)| name(it.call))).join(" "))
            .collect()
    }
}

/// Compiles a program against Debian's libraries, or those of a conda environment.
fn compile(scratch: &Scratch, name: &str, prefix: Option<&Path>, libraries: &[&str]) -> PathBuf {
    let places = match prefix.map(Path::display) {
        Some(prefix) => format!(
            "-I{prefix}/include -L{prefix}/lib -Wl,-rpath,{prefix}/lib,--allow-shlib-undefined"
        ),
        None => {
            format!("-I/usr/include/hdf5/serial -I/usr/include -L/usr/lib/{MULTIARCH}/hdf5/serial")
        }
    };
    let flags = Vec::from_iter(places.split(' ').chain(libraries.iter().copied()));
    scratch.compile(&format!("objects/{name}"), &flags)
}

/// conda-forge's environments with these releases of HDF5.
fn conda(releases: &[&str]) -> Vec<PathBuf> {
    releases
        .iter()
        .map(|release| installed(&format!("hdf5-{release}")))
        .collect()
}
