//! Offsets against the file itself: under a view with holes, and with a pointer that ranks share.

use super::launch::{BOTH, Cluster};

#[test]
fn each_offset_is_where_the_writes_first_byte_lies() {
    for mpi in BOTH {
        let cluster = Cluster::new(mpi);
        let program = cluster.compile("views.c", &[]);
        let job = cluster.mpiexec(2).args(cluster.tracer(&[]));
        job.arg(program).succeed();
        let content = std::fs::read(cluster.scratch.logged("shared")).unwrap();
        let numbers = content
            .as_chunks()
            .0
            .iter()
            .copied()
            .map(u32::from_ne_bytes);
        let numbers = Vec::from_iter(numbers);
        for rank in 0..2 {
            let mut writes = cluster.log().events_with(&["--rank", &rank.to_string()]);
            writes.retain(|event| event.layer == "mpiio" && event.op == "write");
            let logged = writes.iter().map(|event| (event.offset, event.bytes));
            let in_file = (1..=22).map(|place| {
                let is_own = |number: &&u32| **number == 1000 * rank + place;
                let first = numbers.iter().position(|number| is_own(&number)).unwrap();
                let count = numbers.iter().filter(is_own).count();
                (Some(4 * first as u64), Some(4 * count as u64))
            });
            assert_eq!(Vec::from_iter(logged), Vec::from_iter(in_file));
        }
    }
}
