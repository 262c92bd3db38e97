use super::program::START;
use super::*;
use crate::line::{Line, Space};
use crate::policy::{FetchTarget, Lookahead};

/// Each turn is one fetch target of three instructions, and reads a line of its own.
fn buffer(depth: u32) -> Lookahead {
    let program = Program::looping(100, |program, turn| {
        _ = program.nops(1).load(DATA + turn * LINE, &[], &[])
    });
    let mut lookahead = Lookahead::new(
        Box::new(program.stream()),
        Space(0),
        &ideal(&format!("run.lookahead={depth}")),
    );
    lookahead.fill();
    lookahead
}

#[test]
fn it_holds_as_many_targets_as_its_depth() {
    let target = FetchTarget {
        start: START,
        end: START + 3,
        next: START,
        instructions: 3,
    };
    assert_eq!(buffer(0).targets().count(), 0);
    assert_eq!(buffer(7).targets().collect::<Vec<_>>(), [target; 7]);
    assert_eq!(buffer(1000).targets().count(), 100);
}

#[test]
fn it_is_searched_by_address_line_and_target_as_it_moves() {
    let mut lookahead = buffer(10);
    for retired in 0..200 {
        let (turn, within) = (retired / 3, retired % 3);
        let data = |turn| lookahead.line(DATA + turn * LINE + 8);
        assert_eq!(lookahead.next_execution(START + 1), Some((4 - within) % 3));
        assert_eq!(lookahead.next_target(START), Some((3 - within) % 3));
        assert_eq!(lookahead.next_target(START + 1), None);
        assert_eq!(lookahead.next_use(lookahead.line(START)), Some(0));
        assert_eq!(lookahead.next_use(data(turn)), 1u64.checked_sub(within));
        assert_eq!(lookahead.next_use(data(turn + 9)), Some(28 - within));
        assert_eq!(lookahead.next_use(data(turn + 10)), None);
        assert_eq!(lookahead.next_use(Line::containing(Space(1), START)), None);
        lookahead.consume();
        lookahead.release();
        lookahead.fill();
    }
}
