use wakeline_instrumentation::{Mismatch, TensorComparison, TensorData, TensorList, Tolerance};
use wakeline_model::{
    Content, ElementType, Number, ProcessId, Record, RecordKind, Tensor, TensorPiece,
    TensorStatistics,
};
use wakeline_summary::Filter;

use crate::records::Records;

/// One tensor, in blocks of one piece each, which are stored backwards.
fn input(element: ElementType, bytes: &[u8], piece_bytes: usize) -> Records {
    let mut input = Records::new();
    let tensor = Tensor {
        process: ProcessId(0),
        tid: 1,
        series: 0,
        number: 0,
        name: input.name("x"),
        time_ns: 0,
        task: None,
        task_series: 0,
        element,
        shape: vec![2, (bytes.len() / element.bytes() / 2) as u64],
        strides: vec![0, 0],
        content: Content::Whole,
        budget: 1000,
        statistics: TensorStatistics::default(),
    };
    input.add(RecordKind::Tensor, 0, vec![Record::Tensor(tensor.into())]);
    for (position, piece) in bytes.chunks(piece_bytes).enumerate().rev() {
        let piece = TensorPiece {
            offset: (position * piece_bytes) as u64,
            bytes: piece.to_vec(),
            ..TensorPiece::default()
        };
        input.add(RecordKind::TensorData, 0, vec![Record::TensorPiece(piece)]);
    }
    input
}

fn mismatch(
    element: ElementType,
    runs: [&[u8]; 2],
    absolute: f64,
    relative: f64,
) -> Option<Mismatch> {
    let (a, b) = (input(element, runs[0], 5), input(element, runs[1], 11));
    let [a_list, b_list] = [&a, &b].map(|it| TensorList::of(it, &Filter::default()));
    let tolerance = Tolerance { absolute, relative };
    let comparison = TensorComparison::of((&a, &a_list), (&b, &b_list), tolerance).unwrap();
    comparison.difference.map(|it| it.mismatch)
}

#[test]
fn pieces_are_joined_in_order_and_a_missing_one_is_noticed() {
    let bytes = Vec::from_iter(0..48);
    let mut input = input(ElementType::F32, &bytes, 7);
    let list = TensorList::of(&input, &Filter::default());
    let stretches: Vec<_> = TensorData::new(&input)
        .read(&list.rows[0])
        .flatten()
        .collect();
    assert!(stretches.iter().all(|it| it.len() % 4 == 0));
    assert_eq!(stretches.concat(), bytes);
    for block in 1..=7 {
        input.damaged = Some(block);
        let list = TensorList::of(&input, &Filter::default());
        assert_eq!(list.rows[0].tensor.content, Content::Lost);
    }
}

#[test]
fn floats_agree_within_the_tolerance_and_nan_only_with_nan() {
    let differing = |a: f64, b: f64, absolute, relative| {
        let [a, b] = [a, b].map(|it| [0.0, 0.0, it, 0.0].map(f64::to_le_bytes).concat());
        match mismatch(ElementType::F64, [&a, &b], absolute, relative) {
            Some(Mismatch::Elements(it)) => {
                assert_eq!((it.count, it.position), (1, vec![1, 0]));
                true
            }
            other => other.is_some(),
        }
    };
    assert!(!differing(1.0, 1.5, 0.5, 0.0) && differing(1.0, 1.5, 0.49, 0.0));
    assert!(!differing(1.0, 2.0, 0.0, 0.5) && differing(2.0, 1.0, 0.0, 0.5));
    assert!(!differing(f64::NAN, -f64::NAN, 0.0, 0.0) && !differing(0.0, -0.0, 0.0, 0.0));
    assert!(differing(f64::NAN, 1.0, 1e9, 1.0) && differing(1.0, f64::INFINITY, 1e9, 1.0));
}

#[test]
fn large_integers_are_compared_exactly() {
    let [a, b] = [u64::MAX, u64::MAX - 1].map(|it| [0, it].map(u64::to_le_bytes).concat());
    let Some(Mismatch::Elements(found)) = mismatch(ElementType::U64, [&a, &b], 0.0, 0.0) else {
        panic!("they differ by 1");
    };
    assert_eq!(
        (found.largest, found.values.0),
        (1.0, Number::Integer(u64::MAX.into()))
    );
    assert_eq!(
        mismatch(ElementType::U64, [&a, &[0; 32]], 0.0, 0.0),
        Some(Mismatch::Shape)
    );
}
