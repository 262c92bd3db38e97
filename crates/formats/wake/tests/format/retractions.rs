//! What is written after the events and concerns them: retracted offsets, and the calls left out.

use wakeline_model::*;
use wakeline_wake::{Retractions, Writer};

use crate::support::job::{Node, join};
use crate::support::read;

fn log(node: &Node, retractions: &Retractions) -> Vec<u8> {
    let mut writer = Writer::create(Vec::new()).unwrap();
    writer.write_catalog(&node.catalog).unwrap();
    for block in &node.blocks {
        writer.write_events(block).unwrap();
    }
    writer.retract_offsets(retractions).unwrap();
    writer.finish().unwrap()
}

#[test]
fn a_part_retracts_offsets_in_its_own_ids_and_no_others() {
    let (first, second) = (Node::new(0, 4), Node::new(1, 4));
    let mut events = second.blocks.iter().flatten();
    let chosen = *events.find(|event| event.offset.is_some()).unwrap();
    for path in [None, Some(chosen.path)] {
        let retractions = Retractions {
            calls: [chosen.call].into(),
            files: [(chosen.process, path)].into(),
            ..Retractions::default()
        };
        let mut expected = second.clone();
        for event in expected.blocks.iter_mut().flatten() {
            if (event.process, event.call) == (chosen.process, chosen.call)
                && path.is_none_or(|path| path == event.path)
            {
                event.offset = None;
            }
        }
        let events = |log: Vec<u8>| read(&log).unwrap().events;
        let retracted = log(&second, &retractions);
        assert_eq!(events(retracted.clone()), events(expected.log()));
        assert_eq!(
            events(join(&[first.log(), retracted])),
            events(join(&[first.log(), expected.log()]))
        );
    }
}

#[test]
fn calls_left_out_keep_their_stacks_when_parts_are_joined() {
    let mut nodes = [Node::new(0, 4), Node::new(1, 4)];
    assert_eq!(read(&nodes[0].log()).unwrap().catalog.left_out, None);
    let row = LeftOut {
        kind: LeftOutKind::Pipe,
        op: Op::Read,
        stack: Some(StackId(0)),
        sums: LeftOutSums {
            calls: 1,
            bytes: 2,
            duration_ns: 3,
        },
    };
    nodes[1].catalog.left_out = Some(vec![row]);
    let catalog = read(&join(&nodes.each_ref().map(Node::log)))
        .unwrap()
        .catalog;
    let [joined] = catalog.left_out.as_deref().unwrap() else {
        panic!("{:?}", catalog.left_out);
    };
    assert_eq!(
        LeftOut {
            stack: row.stack,
            ..*joined
        },
        row
    );
    let frames = |catalog: &Catalog, row: &LeftOut| {
        Vec::from_iter(
            catalog
                .frames(row.stack.unwrap())
                .map(|it| it.frame.clone()),
        )
    };
    assert_eq!(frames(&catalog, joined), frames(&nodes[1].catalog, &row));
}
