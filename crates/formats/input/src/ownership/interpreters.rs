//! Interpreters whose frames were not read: their code is not the user's, and the log has a gap.

use std::collections::BTreeMap;

use wakeline_model::{Block, Catalog, Gap, Origin, Runtime, StackFrame, StackId};

const REASON: &str = "interpreter";

/// Nearly every job passes through a shell, which has a gap only if it makes this many calls itself.
const BUSY_SHELL_CALLS: u64 = 10_000;

pub(super) fn settle(catalog: &mut Catalog, blocks: &[Block]) {
    let named = Vec::from_iter(catalog.modules.iter().map(|it| Runtime::named(&it.path)));
    let mut runtimes = vec![None; named.len()];
    for location in &catalog.locations {
        let Some(id) = location.module.map(|id| id.index()) else {
            continue;
        };
        let of = |frame| {
            let (module, address) = (Some(&catalog.modules[id]), location.address);
            let found = StackFrame {
                frame,
                module,
                address,
            };
            Runtime::of(found, named[id])
        };
        runtimes[id] = runtimes[id].or_else(|| location.frames.iter().find_map(of));
    }
    if runtimes.iter().all(Option::is_none) {
        return;
    }

    // Extensions, and programs that embed an interpreter. Building those with -g gives no line of
    // the script either.
    let mut is_beside = vec![false; named.len()];
    for stack in &catalog.stacks {
        let modules =
            (stack.locations.iter()).filter_map(|id| catalog.locations[id.index()].module);
        if modules.clone().any(|id| runtimes[id.index()].is_some()) {
            modules.for_each(|id| is_beside[id.index()] = true);
        }
    }
    for location in &mut catalog.locations {
        let Some(id) = location.module.map(|id| id.index()) else {
            continue;
        };
        for frame in &mut location.frames {
            if runtimes[id].is_some() && named[id].is_some() {
                frame.origin = frame.origin.max(Origin::Library);
            } else if is_beside[id] && frame.line.is_none() {
                frame.origin = frame.origin.max(Origin::Installed);
            }
        }
    }

    let mut modules = BTreeMap::new();
    for (runtime, module) in runtimes.iter().zip(&catalog.modules) {
        if let Some(runtime) = runtime {
            modules.entry(runtime.name).or_insert(&module.path);
        }
    }
    if !has_busy_shell(catalog, blocks) {
        modules.remove(Runtime::SHELL);
    }
    if modules.contains_key(Runtime::JAVA) && !lacks_java_frames(catalog) {
        modules.remove(Runtime::JAVA);
    }
    // A log that was exported brings its own.
    if !catalog.gaps.iter().any(|gap| gap.reason == REASON) {
        catalog.gaps.extend(modules.into_iter().map(|(name, path)| {
            let path = String::from_utf8_lossy(path);
            let detail = format!(
                "{path}: {name} frames were not read, so calls from {name} code have no source \
                 line; tell them apart by their files"
            );
            Gap::new(REASON, detail)
        }));
    }
}

/// Whether the native methods of some virtual machine, known by its folder, never have their callers.
/// Its own calls have none, and nor may a sample.
fn lacks_java_frames(catalog: &Catalog) -> bool {
    let mut is_read = BTreeMap::<_, bool>::new();
    for id in (0..catalog.stacks.len() as u32).map(StackId) {
        for found in catalog.frames(id) {
            let function = found.frame.function.as_deref().unwrap_or_default();
            if let Some(module) = found.module.filter(|_| function.starts_with("Java_")) {
                let folder = module.path.rsplitn(2, |byte| *byte == b'/').last();
                let is_read = is_read.entry(folder).or_default();
                *is_read = *is_read || catalog.has_java_frames(id);
            }
        }
    }
    is_read.values().any(|is_read| !is_read)
}

fn has_busy_shell(catalog: &Catalog, blocks: &[Block]) -> bool {
    let mut calls = vec![0_u64; catalog.processes.len()];
    for block in blocks {
        let sum = &mut calls[block.process.index()];
        *sum = sum.saturating_add(block.events);
    }
    let busy =
        (catalog.processes.iter().zip(calls)).filter(|(_, calls)| *calls >= BUSY_SHELL_CALLS);
    busy.filter_map(|(process, _)| Runtime::named(process.command.first()?))
        .any(|runtime| runtime.name == Runtime::SHELL)
}
