//! Builds one summary from any number of inputs.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::hash::Hash;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use wakeline_model::{
    Accounting, Call, Catalog, Exit, Layer, Op, PathId, PathIndex, Paths, Source, StackId, View,
};

use crate::counted_time::CountedTime;
use crate::filter::Selection;
use crate::fold::{
    CallKey, Fold, Folded, NO_SITE, Rows, Tables, count_events, counted_calls, into_inner,
};
use crate::groups::{Mounts, Programs};
use crate::layers::{Libraries, LibraryPass};
use crate::observer::{FileFacts, NewObserver, Observed};
use crate::sampled::SampledRows;
use crate::scan::{Scan, Sites, SlowCall};
use crate::span_io::SpanIo;
use crate::sums::{Role, Sums};
use crate::time::RunTime;
use crate::verdict::{Evidence, coarse_split};
use crate::{
    CallRow, FileTable, Filter, GapRow, Job, OperationRow, RunRow, Sharing, Site, SiteRow, Summary,
    Totals, UnfinishedCall, left_out, process_tree, ranks,
};

/// Merges inputs by path and by site. Each can be closed before the next is opened.
pub struct Summarizer<'a> {
    filter: &'a Filter,
    new_observer: NewObserver,
    summary: Summary,
    tables: Tables,
    spans: SpanIo,
    libraries: Libraries,
    sampled: SampledRows,
    mounts: Mounts,
    programs: Programs,
    /// A first input's are shared with its catalog.
    paths: Paths,
    /// Kept from the second input on.
    path_index: Option<PathIndex>,
    /// By row of `paths`: the most ranks that used it in one input. It can be shorter.
    ranks_by_file: Vec<u32>,
    calls: Numbered<Call, Call>,
    /// Each site with the start of its earliest run.
    sites: Numbered<Site, Option<(Arc<Site>, u64)>>,
}

impl<'a> Summarizer<'a> {
    /// An empty summary of the events that pass `filter`. It will have no findings.
    pub fn new(filter: &'a Filter) -> Self {
        Self::with_observer(filter, |_| Box::new(()))
    }

    /// The same, with the findings of an observer for each input.
    pub fn with_observer(filter: &'a Filter, new_observer: NewObserver) -> Self {
        let mut sites = Numbered::new();
        // The row of `NO_SITE`.
        sites.values.push(None);
        Self {
            filter,
            new_observer,
            summary: Summary {
                filtered: filter.is_set(),
                ..Summary::default()
            },
            tables: Tables::default(),
            spans: SpanIo::default(),
            libraries: Libraries::default(),
            sampled: SampledRows::default(),
            mounts: Mounts::default(),
            programs: Programs::default(),
            paths: Paths::default(),
            path_index: None,
            ranks_by_file: Vec::new(),
            calls: Numbered::new(),
            sites,
        }
    }

    /// The summary of one input alone.
    pub fn of(mut self, source: &dyn Source, progress: &(dyn Fn(u64) + Sync)) -> Summary {
        self.add(b"", source, progress);
        self.finish()
    }

    /// Adds an input under a name, reading it in parallel.
    ///
    /// `progress` is called, from any thread, with the number of events in each block that has
    /// been read or skipped. The numbers add up to the events of all blocks.
    pub fn add(&mut self, name: &[u8], source: &dyn Source, progress: &(dyn Fn(u64) + Sync)) {
        let catalog = source.catalog();
        let is_counted = !source.counters().is_empty();
        let rows = self.make_rows(catalog, is_counted);
        let selection = Selection::new(self.filter, catalog);
        let time = RunTime::of(source, &selection);
        let observed = Observed {
            input: rows.input,
            source,
            selection: &selection,
            site_rows: &rows.of_stack,
            time: time.as_ref(),
        };
        let observer = (self.new_observer)(observed);
        let sites = Sites {
            of_stack: &rows.of_stack,
            rows: &self.sites.values,
        };
        let mounts = self.mounts.add(catalog, &rows);
        let scan = Scan::new(observed, sites, &mounts);
        // Findings are of one input, and the tables are of all.
        let earlier_files = (0..catalog.paths.len() as u32).filter(|_| rows.input > 0);
        let moved_before: Vec<_> = earlier_files
            .map(|id| self.bytes_moved(rows.file(PathId(id))))
            .collect();
        let libraries = LibraryPass::new(catalog, &selection);
        let fold = Fold {
            libraries: &libraries,
            source,
            selection: &selection,
            rows: &rows,
            tables: &self.tables,
            observe_recorded: &|events| observer.observe_recorded(events),
            observe: &|block, events| {
                observer.observe(block, events);
                scan.observe(events);
            },
        };
        let mut folded = fold.run(progress);
        self.libraries.add(libraries, !is_counted);
        self.libraries.add_counted(source, &selection);
        let scanned = scan.finish();
        let mut totals = folded.of_all_ranks;
        folded.by_process.iter().for_each(|it| totals.add(it));
        totals.sampled = time.as_ref().and_then(|time| {
            self.sampled
                .add(time, &selection, &rows, &mut folded.by_process)
        });
        self.add_ranks(catalog, &selection, &rows, &folded);
        let found = observer.finish(&|path| {
            let [read, written] = self.bytes_moved(rows.file(path));
            let before = moved_before.get(path.index()).unwrap_or(&[0; 2]);
            FileFacts {
                bytes_read: read - before[0],
                bytes_written: written - before[1],
                ranks: *folded.ranks_by_path.get(path.index()).unwrap_or(&0),
            }
        });
        let has_findings = !found.is_empty();
        self.summary.findings.extend(found);
        let (by_process, mut lost) = (folded.by_process, folded.lost);
        (self.spans).add(source, &selection, folded.by_span, &mut lost);
        let (input, count) = (rows.input, 1);
        let undecided = folded.undecided.map(|gap| GapRow { gap, input, count });
        self.summary.gaps.extend(undecided);
        let unread = time.iter().flat_map(|time| time.gaps.iter().cloned());
        (self.summary.gaps).extend(unread.map(|gap| GapRow { gap, input, count }));

        let needs_events = self.filter.looks_at_events() || is_counted;
        let processes = process_tree::rows(rows.input, &catalog.processes, &by_process, |id| {
            selection.keeps_process(id) && (!needs_events || by_process[id.index()].calls > 0)
        });
        let summary = &mut self.summary;
        for row in &processes {
            self.programs.add(&row.process.command, 1, &row.totals);
        }
        if folded.of_all_ranks.calls > 0 {
            self.programs
                .add(&catalog.run.command, 0, &folded.of_all_ranks);
        }
        summary.processes.extend(processes);
        summary.gaps.extend(lost.all_gaps(rows.input, catalog));
        left_out::add(&mut summary.left_out, catalog);
        for kind in &catalog.accounting {
            add_accounting(&mut summary.accounting, kind);
        }

        let sites = Sites {
            of_stack: &rows.of_stack,
            rows: &self.sites.values,
        };
        let errors = scanned.errors.rows(input, catalog, sites);
        let run_ns = catalog.run.duration_ns;
        let split = match &time {
            Some(time) => Some((time.split, time.split.total_ns())),
            None => {
                let counted = CountedTime::of(source, &selection);
                let busy_ns = scanned.busy.ns(run_ns.unwrap_or(0));
                coarse_split(catalog, counted, &by_process, busy_ns).zip(run_ns)
            }
        };
        let gaps = summary.gaps.iter().filter(|row| row.input == input);
        let evidence = Evidence {
            has_failures: errors.iter().any(|row| row.is_storage_failure()),
            has_findings,
            has_unfinished: totals.unfinished > 0,
            has_endless_wait: time.as_ref().is_some_and(|it| it.has_endless_wait),
            calls_ns: totals.duration_ns,
            spool_wait_ns: catalog.run.waited_ns.unwrap_or(0),
            gaps: gaps.map(|row| &row.gap).collect(),
            time: split,
        };
        let (verdict, split) = (evidence.verdict(), split.map(|it| it.0));
        if !is_counted {
            summary.errors.get_or_insert_default().extend(errors);
        }
        if !is_counted || !source.blocks().is_empty() {
            summary
                .slowest
                .get_or_insert_default()
                .extend(scanned.slowest.rows(input, catalog));
        }
        self.mounts.latencies.merge(scanned.latencies);
        let roots = catalog.processes.iter().filter(|it| it.parent.is_none());
        let first = roots.min_by_key(|process| process.start_ns);
        summary.runs.push(RunRow {
            name: name.to_vec(),
            run: catalog.run.clone(),
            exit: first.map_or(Exit::Unknown, |process| process.exit),
            events: count_events(source),
            last_start_ns: (source.blocks().iter()).fold(0, |last, it| it.last_start_ns.max(last)),
            job: Job::of(catalog, is_counted),
            is_counted,
            time: split,
            time_by_span: time
                .as_ref()
                .map(|it| it.by_span.clone())
                .unwrap_or_default(),
            verdict,
            lines: scanned
                .lines
                .costliest(sites, split.map_or(u64::MAX, |it| it.io_ns())),
            totals,
            lacks_sites: source.lacks(View::Sites).map(str::to_owned),
            lacks_events: source.lacks(View::Events).map(str::to_owned),
        });
    }

    /// The bytes read from a file so far, and those written to it.
    fn bytes_moved(&self, file: u32) -> [u64; 2] {
        let totals = self.tables.files.totals(file);
        [totals.bytes_read, totals.bytes_written]
    }

    fn add_ranks(&mut self, catalog: &Catalog, kept: &Selection<'_>, rows: &Rows, folded: &Folded) {
        let (summary, by_process) = (&mut self.summary, &folded.by_process);
        // With counters, a rank that has no call of its own may have a part in those of all ranks.
        let lists_idle = rows.of_counted.is_empty();
        let of_all = &folded.of_all_ranks;
        let (ranks, spread) = ranks::rows(rows.input, catalog, by_process, of_all, |id| {
            kept.keeps_process(id) && (lists_idle || by_process[id.index()].calls > 0)
        });
        summary.without_rank.add(of_all);
        summary.ranks.extend(ranks);
        summary.rank_spreads.extend(spread);
        for (process, totals) in catalog.processes.iter().zip(by_process) {
            if process.rank.is_none() {
                summary.without_rank.add(totals);
            }
        }
        if !folded.ranks_by_path.is_empty() {
            self.ranks_by_file.resize(self.paths.len(), 0);
        }
        for (path, &ranks) in (0..).zip(&folded.ranks_by_path) {
            let most = &mut self.ranks_by_file[rows.file(PathId(path)) as usize];
            *most = ranks.max(*most);
        }
    }

    fn make_rows(&mut self, catalog: &Catalog, is_counted: bool) -> Rows {
        let of_path = self.path_rows(&catalog.paths);
        let call_row = |call: &Call| {
            let row = self.calls.number(call.clone(), call.clone());
            (row, call.op, call.layer)
        };
        let of_call = catalog.calls.iter().map(call_row).collect();
        let counted = counted_calls().filter(|_| is_counted);
        let of_counted = counted
            .map(|it| self.calls.number(it.clone(), it))
            .collect();
        let stacks = 0..catalog.stacks.len() as u32;
        let of_stack = stacks.map(|id| self.site_row(catalog, id)).collect();

        let (files, sites) = (self.paths.len(), self.sites.values.len());
        self.tables.sites.resize_with(sites, Default::default);
        self.tables.files.grow(files, sites);
        Rows {
            input: self.summary.runs.len(),
            of_path,
            of_stack,
            of_call,
            of_counted,
        }
    }

    /// See [`Rows::of_path`].
    fn path_rows(&mut self, paths: &Paths) -> Vec<PathId> {
        // With no other owner, the table can grow without being copied.
        let known = std::mem::take(&mut self.paths);
        let mut index = self
            .path_index
            .take()
            .unwrap_or_else(|| PathIndex::of(known.clone()).0);
        drop(known);
        let rows = index.add(paths);
        self.paths = index.paths().clone();
        self.path_index = Some(index).filter(|_| !self.summary.runs.is_empty());
        let are_ids = rows.iter().copied().eq((0..).map(PathId).take(rows.len()));
        if are_ids { Vec::new() } else { rows }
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
    pub fn finish(mut self) -> Summary {
        drop(self.path_index);
        let (mut summary, tables) = (self.summary, self.tables);
        let (paths, calls, sites) = (self.paths, self.calls.values, self.sites.values);

        let unfinished = into_inner(tables.unfinished).into_sorted_vec();
        summary.unfinished = (unfinished.into_iter())
            .map(|found| UnfinishedCall {
                input: found.input,
                call: calls[found.key.call.row()].clone(),
                path: paths[found.key.file as usize].into(),
                pid: found.pid,
                tid: found.tid,
                rank: found.rank,
                start_ns: found.start_ns,
                site: sites[found.key.site as usize].clone().map(|(site, _)| site),
            })
            .collect();

        let (shards, files_used) = tables.files.finish();
        let mut by_call = vec![Totals::default(); calls.len()];
        let site_sums = tables.sites.into_iter().map(into_inner);
        for (row, ((site, sums), files)) in
            (0..).zip((sites.into_iter().zip(site_sums)).zip(files_used))
        {
            let mut totals = Totals {
                sampled: self.sampled.of_site(row),
                ..Totals::default()
            };
            for (&call, sum) in &sums {
                totals.add(&Totals::counted_once(call.role(), sum));
                by_call[call.row()].add(&Totals::within_layer(call.role(), sum));
            }
            summary.totals.add(&totals);
            let main = match main_call(&sums) {
                Some((call, count)) => Some((calls[call].clone(), count, files.main, files.count)),
                None => self
                    .sampled
                    .main_work(row)
                    .map(|(call, file)| (call, 0, file, None)),
            };
            match site.zip(main) {
                Some(((site, run_start_unix_ns), (main_call, main_call_count, file, files))) => {
                    summary.sites.push(SiteRow {
                        site: Arc::unwrap_or_clone(site),
                        totals,
                        main_call,
                        main_call_count,
                        main_path: file.map(|file| paths[file as usize].into()),
                        files,
                        run_start_unix_ns,
                    })
                }
                None => summary.without_site.add(&totals),
            }
        }

        summary.calls = (calls.into_iter().zip(by_call))
            .filter(|(_, totals)| totals.calls > 0 || totals.duration_ns > 0)
            .map(|(call, totals)| CallRow { call, totals })
            .collect();
        summary.operations = operations(&summary.calls);
        let is_parallel = summary.runs.iter().any(|row| row.job.is_some());
        summary.files = FileTable {
            paths,
            shards,
            sampled: self.sampled.into_files(),
            ranks: is_parallel.then_some(self.ranks_by_file),
            ..FileTable::default()
        };
        let (mut sharing, mut len) = (Sharing::default(), 0);
        for (file, row) in summary.files.unsorted() {
            len += 1;
            self.mounts.add_file(file, &row.totals);
            sharing.add(row.ranks, &row.totals);
        }
        summary.files.len = len;
        summary.files.mounts = self.mounts.take_files();
        summary.sharing = is_parallel.then_some(sharing);
        summary.mounts = self
            .mounts
            .finish(!summary.runs.iter().any(|row| row.is_counted));
        summary.programs = self.programs.finish();
        summary.without_span = self.spans.outside;
        summary.spans = self.spans.into_rows();
        sort(&mut summary);
        let calls = summary
            .calls
            .iter()
            .map(|row| (row.call.layer, &row.totals));
        (summary.hints, summary.views, summary.stripes) =
            std::mem::take(&mut self.libraries.setups).finish();
        (summary.layers, summary.objects) = self.libraries.finish(calls);
        summary
    }
}

/// The row of a site's costliest outermost call, and how often the site made that call.
fn main_call(sums: &FxHashMap<CallKey, Sums>) -> Option<(usize, u64)> {
    let events = || sums.iter().filter(|(key, _)| key.role() != Role::Fallback);
    let (main, _) = events()
        .max_by_key(|&(key, sum)| (key.role().is_outermost(), sum.duration_ns, sum.calls, key))?;
    let alike = events().filter(|(key, _)| key.row() == main.row());
    let count = alike.map(|(_, sum)| sum.calls).fold(0, u64::saturating_add);
    Some((main.row(), count))
}

/// Costliest first, and by name among equals.
fn sort(summary: &mut Summary) {
    (summary.findings).sort_by_key(|it| (Reverse(it.saving_ns), it.input, it.rule));
    if let Some(slowest) = &mut summary.slowest {
        slowest.sort_by_key(|row| Reverse(row.duration_ns));
        slowest.truncate(SlowCall::MAX);
    }
    let rank = |totals: &Totals| Reverse(totals.cost());
    let Summary {
        sites,
        calls,
        operations,
        gaps,
        ..
    } = summary;
    sites.sort_unstable_by(|a, b| (rank(&a.totals), &a.site).cmp(&(rank(&b.totals), &b.site)));
    calls.sort_by_cached_key(|row| (rank(&row.totals), row.call.name.clone()));
    operations.sort_by_key(|row| rank(&row.totals));
    gaps.sort();
}

fn operations(calls: &[CallRow]) -> Vec<OperationRow> {
    let mut by_op = BTreeMap::<(Op, Layer), Totals>::new();
    for row in calls {
        by_op
            .entry((row.call.op, row.call.layer))
            .or_default()
            .add(&row.totals);
    }
    let row = |((op, layer), totals)| OperationRow { layer, op, totals };
    by_op.into_iter().map(row).collect()
}

fn add_accounting(kinds: &mut Vec<Accounting>, more: &Accounting) {
    match kinds.iter_mut().find(|sum| sum.kind == more.kind) {
        Some(sum) => sum.add(more),
        None => kinds.push(more.clone()),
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
