//! Recognising `wakeline run -- srun …`, whose ranks on other nodes cannot reach the spool.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::Path;

use wakeline_launch::Command;
use wakeline_mpi_abi::{ALLOCATIONS, LAUNCHERS, Nodes};

const HOST_OPTIONS: [&str; 3] = ["H", "host", "hosts"];
const HOST_FILE_OPTIONS: [&str; 4] = ["f", "hostfile", "machinefile", "rankfile"];
/// Options whose value is a free name, which may also be a program's, as in `srun -J test`.
const NAME_OPTIONS: [&str; 16] = [
    "A",
    "account",
    "C",
    "constraint",
    "J",
    "job-name",
    "p",
    "partition",
    "q",
    "qos",
    "reservation",
    "w",
    "nodelist",
    "x",
    "prolog",
    "epilog",
];

/// Where the launcher's own words end.
fn program_position(command: &[OsString]) -> usize {
    let takes_name = |word: &OsString| {
        let option = word.to_str().and_then(|word| word.strip_prefix('-'));
        option.is_some_and(|option| NAME_OPTIONS.contains(&option.trim_start_matches('-')))
    };
    let is_program = |word: &OsString| {
        !word.as_encoded_bytes().starts_with(b"-") && Command::find(vec![word.clone()]).is_ok()
    };
    command
        .windows(2)
        .position(|pair| !takes_name(&pair[0]) && is_program(&pair[1]))
        .map_or(command.len(), |index| index + 1)
}

/// The value of an option, whichever way it is spelled: `-host a`, `--host a` or `--host=a`.
fn option<'a>(words: &'a [String], names: &[&str]) -> Option<&'a str> {
    words.iter().enumerate().find_map(|(index, word)| {
        let bare = word.strip_prefix('-')?.trim_start_matches('-');
        names
            .iter()
            .find_map(|name| match bare.strip_prefix(name)? {
                "" => words.get(index + 1).map(String::as_str),
                rest => rest.strip_prefix('='),
            })
    })
}

/// How many nodes the batch system has granted, if it says.
fn allocated_nodes() -> Option<usize> {
    ALLOCATIONS.into_iter().find_map(|nodes| match nodes {
        Nodes::Count(name) => std::env::var(name).ok()?.parse().ok(),
        Nodes::Unsaid(_) => None,
        Nodes::File(name) => {
            let hosts = std::fs::read_to_string(std::env::var_os(name)?).ok()?;
            Some(BTreeSet::from_iter(hosts.split_whitespace()).len())
        }
    })
}

/// `allocated` is the number of nodes that the batch system has granted, if it says.
fn may_span_nodes(launcher: &str, options: &[String], allocated: Option<usize>) -> bool {
    if let Some(hosts) = option(options, &HOST_OPTIONS) {
        let hosts: BTreeSet<_> = hosts
            .split(',')
            .filter_map(|host| host.split(':').next())
            .collect();
        let own = crate::parts::host_name();
        return hosts
            .iter()
            .any(|host| !["localhost", "127.0.0.1", own.as_str()].contains(host));
    }
    if launcher.starts_with("mpi") || launcher.ends_with("terun") {
        return option(options, &HOST_FILE_OPTIONS).is_some()
            || allocated.is_some_and(|nodes| nodes > 1);
    }
    // Outside an allocation, even one node is another node.
    allocated != Some(1)
}

/// If `command` may start ranks on other nodes, the command that would trace them all.
/// `run_words` stood between `wakeline` and `command`.
pub fn per_rank_form(command: &[OsString], run_words: &[OsString]) -> Option<Vec<OsString>> {
    let name = Path::new(command.first()?).file_name()?.to_str()?;
    let mut programs = LAUNCHERS.iter().flat_map(|launcher| launcher.programs);
    let launcher = programs.find(|program| {
        let mut words = program.split(' ');
        words.next() == name.split('.').next() && words.zip(&command[1..]).all(|(a, b)| a == b)
    })?;
    let (before, after) = command.split_at(program_position(command));
    let options: Vec<_> = before
        .iter()
        .map(|word| word.to_string_lossy().into_owned())
        .collect();
    if after
        .first()
        .is_some_and(|word| Path::new(word).ends_with("wakeline"))
        || !may_span_nodes(launcher, &options, allocated_nodes())
    {
        return None;
    }
    let program = if after.is_empty() {
        &["PROGRAM".into()]
    } else {
        after
    };
    Some([before, &["wakeline".into()], run_words, program].concat())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_options_value_is_not_taken_for_the_program() {
        for (command, expected) in [
            ("srun -n 8 sh -c true", 3),
            ("srun -J test --partition true sh", 5),
            ("srun --job-name=test sh", 2),
            ("srun -n 8 no-such-program", 4),
        ] {
            let words: Vec<_> = command.split(' ').map(OsString::from).collect();
            assert_eq!(program_position(&words), expected, "{command}");
        }
    }

    #[test]
    fn only_launches_that_may_leave_the_node_are_flagged() {
        for (command, allocated, expected) in [
            ("srun -n 8", None, true),
            ("srun -N2", Some(2), true),
            ("srun -n 8", Some(1), false),
            ("mpiexec -n 8", None, false),
            ("mpiexec -n 8", Some(4), true),
            ("mpirun --host localhost:4 -n 4", Some(4), false),
            ("mpirun --host=far:2,localhost:2", None, true),
            ("mpiexec -f nodes.txt", None, true),
        ] {
            let words: Vec<_> = command.split(' ').map(str::to_owned).collect();
            assert_eq!(
                may_span_nodes(&words[0], &words, allocated),
                expected,
                "{command}"
            );
        }
    }
}
