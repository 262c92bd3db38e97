//! Builds one summary from any number of inputs.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::hash::Hash;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use wakeline_model::{Accounting, Call, Catalog, Exit, Op, Source, StackId};

use crate::filter::Selection;
use crate::fold::{Fold, NO_SITE, Rows, Tables, count_events, into_inner};
use crate::{
    CallRow, FileRow, Filter, OperationRow, RunRow, Site, SiteRow, Summary, Totals, UnfinishedCall,
    gaps, process_tree,
};

/// Summarises one input, in parallel.
///
/// `progress` is called, from any thread, with the number of events in each block that has been
/// read or skipped. The numbers add up to the events of all blocks.
pub fn summarize(source: &dyn Source, filter: &Filter, progress: &(dyn Fn(u64) + Sync)) -> Summary {
    let mut summarizer = Summarizer::new(filter);
    summarizer.add(b"", source, progress);
    summarizer.finish()
}

/// Merges inputs by path and by site. Each can be closed before the next is opened.
pub struct Summarizer<'a> {
    filter: &'a Filter,
    summary: Summary,
    tables: Tables,
    paths: Numbered<Arc<[u8]>, Arc<[u8]>>,
    calls: Numbered<Call, Call>,
    /// Each site with the start of its earliest run.
    sites: Numbered<Site, Option<(Arc<Site>, u64)>>,
}

impl<'a> Summarizer<'a> {
    /// An empty summary of the events that pass `filter`.
    pub fn new(filter: &'a Filter) -> Self {
        let mut sites = Numbered::new();
        // The row of `NO_SITE`.
        sites.values.push(None);
        Self {
            filter,
            summary: Summary {
                filtered: filter.is_set(),
                ..Summary::default()
            },
            tables: Tables::default(),
            paths: Numbered::new(),
            calls: Numbered::new(),
            sites,
        }
    }

    /// Adds an input under a name. `progress` is called as by [`summarize`].
    pub fn add(&mut self, name: &[u8], source: &dyn Source, progress: &(dyn Fn(u64) + Sync)) {
        let catalog = source.catalog();
        let rows = self.make_rows(catalog);
        let selection = Selection::new(self.filter, catalog);
        let fold = Fold {
            source,
            selection: &selection,
            rows: &rows,
            tables: &self.tables,
        };
        let (by_process, lost) = fold.run(progress);

        let needs_events = self.filter.looks_at_events();
        let processes = process_tree::rows(rows.input, &catalog.processes, &by_process, |id| {
            selection.keeps_process(id) && (!needs_events || by_process[id.index()].calls > 0)
        });
        let summary = &mut self.summary;
        summary.processes.extend(processes);
        summary
            .gaps
            .extend(gaps::gather(rows.input, catalog, &lost));
        for kind in &catalog.accounting {
            add_accounting(&mut summary.accounting, kind);
        }
        let roots = catalog.processes.iter().filter(|it| it.parent.is_none());
        let first = roots.min_by_key(|process| process.start_ns);
        summary.runs.push(RunRow {
            name: name.to_vec(),
            run: catalog.run.clone(),
            exit: first.map_or(Exit::Unknown, |process| process.exit),
            events: count_events(source),
        });
    }

    fn make_rows(&mut self, catalog: &Catalog) -> Rows {
        let path_row = |path: &Vec<u8>| {
            let path = Arc::<[u8]>::from(&path[..]);
            self.paths.number(path.clone(), path)
        };
        let of_path = catalog.paths.iter().map(path_row).collect();
        let call_row = |call: &Call| (self.calls.number(call.clone(), call.clone()), call.op);
        let of_call = catalog.calls.iter().map(call_row).collect();
        let stacks = 0..catalog.stacks.len() as u32;
        let of_stack = stacks.map(|id| self.site_row(catalog, id)).collect();

        let (files, sites) = (self.paths.values.len(), self.sites.values.len());
        self.tables.sites.resize_with(sites, Default::default);
        self.tables.files.grow(files, sites);
        Rows {
            input: self.summary.runs.len(),
            of_path,
            of_stack,
            of_call,
        }
    }

    fn site_row(&mut self, catalog: &Catalog, stack: u32) -> u32 {
        let Some(site) = catalog.site(StackId(stack)).map(Site::from) else {
            return NO_SITE;
        };
        let start = catalog.run.start_unix_ns;
        let row = self.sites.number(site.identity(), None);
        let known = &mut self.sites.values[row as usize];
        let (_, earliest) = known.get_or_insert_with(|| (Arc::new(site), start));
        *earliest = start.min(*earliest);
        row
    }

    /// The summary of everything added.
    pub fn finish(self) -> Summary {
        let (mut summary, tables) = (self.summary, self.tables);
        let (paths, calls, sites) = (self.paths.values, self.calls.values, self.sites.values);

        let unfinished = into_inner(tables.unfinished).into_sorted_vec();
        summary.unfinished = (unfinished.into_iter())
            .map(|found| UnfinishedCall {
                input: found.input,
                call: calls[found.key.call as usize].clone(),
                path: paths[found.key.file as usize].clone(),
                pid: found.pid,
                tid: found.tid,
                rank: found.rank,
                start_ns: found.start_ns,
                site: sites[found.key.site as usize].clone().map(|(site, _)| site),
            })
            .collect();

        let (by_file, files_used) = tables.files.finish();
        let mut by_call = vec![Totals::default(); calls.len()];
        let site_sums = tables.sites.into_iter().map(into_inner);
        for ((site, sums), files) in (sites.into_iter().zip(site_sums)).zip(files_used) {
            let mut totals = Totals::default();
            for (&call, sum) in &sums {
                totals.add(sum);
                by_call[call as usize].add(sum);
            }
            summary.totals.add(&totals);
            let main = sums.iter().max_by_key(|(call, sum)| (sum.cost(), **call));
            match site.zip(main) {
                Some(((site, run_start_unix_ns), (&call, sum))) => summary.sites.push(SiteRow {
                    site: Arc::unwrap_or_clone(site),
                    totals,
                    main_call: calls[call as usize].clone(),
                    main_call_count: sum.calls,
                    main_path: files.main.map(|file| paths[file as usize].clone()),
                    files: files.count,
                    run_start_unix_ns,
                }),
                None => summary.without_site.add(&totals),
            }
        }

        summary.calls = (calls.into_iter().zip(by_call))
            .filter(|(_, totals)| totals.calls > 0)
            .map(|(call, totals)| CallRow { call, totals })
            .collect();
        summary.operations = operations(&summary.calls);
        summary.files = (paths.into_iter().zip(by_file))
            .filter(|(_, totals)| totals.calls > 0)
            .map(|(path, totals)| FileRow { path, totals })
            .collect();
        sort(&mut summary);
        summary
    }
}

/// Costliest first, and by name among equals.
fn sort(summary: &mut Summary) {
    let rank = |totals: &Totals| Reverse(totals.cost());
    let Summary {
        sites,
        files,
        calls,
        operations,
        gaps,
        ..
    } = summary;
    sites.sort_unstable_by(|a, b| (rank(&a.totals), &a.site).cmp(&(rank(&b.totals), &b.site)));
    files.sort_unstable_by(|a, b| (rank(&a.totals), &a.path).cmp(&(rank(&b.totals), &b.path)));
    calls.sort_by_cached_key(|row| (rank(&row.totals), row.call.name.clone()));
    operations.sort_by_key(|row| rank(&row.totals));
    gaps.sort();
}

fn operations(calls: &[CallRow]) -> Vec<OperationRow> {
    let mut by_op = BTreeMap::<Op, Totals>::new();
    for row in calls {
        by_op.entry(row.call.op).or_default().add(&row.totals);
    }
    let row = |(op, totals)| OperationRow { op, totals };
    by_op.into_iter().map(row).collect()
}

fn add_accounting(kinds: &mut Vec<Accounting>, more: &Accounting) {
    let Some(sum) = kinds.iter_mut().find(|sum| sum.kind == more.kind) else {
        kinds.push(more.clone());
        return;
    };
    sum.recorded = sum.recorded.saturating_add(more.recorded);
    for (cause, count) in &more.dropped {
        let dropped = sum.dropped.entry(cause.clone()).or_default();
        *dropped = dropped.saturating_add(*count);
    }
}

/// Gives each distinct key a row, in order of first appearance.
struct Numbered<K, V> {
    rows: FxHashMap<K, u32>,
    values: Vec<V>,
}

impl<K: Eq + Hash, V> Numbered<K, V> {
    fn new() -> Self {
        Self {
            rows: FxHashMap::default(),
            values: Vec::new(),
        }
    }

    /// The row of `key`, which starts as `value` if it is new.
    fn number(&mut self, key: K, value: V) -> u32 {
        *self.rows.entry(key).or_insert_with(|| {
            self.values.push(value);
            (self.values.len() - 1) as u32
        })
    }
}
