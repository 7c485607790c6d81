use std::fmt::Debug;
use std::ops::Range;

use cenju::{ErrorKind, Machine, Pe, Value};

use crate::failures::{failure, text};
use crate::machines;

#[test]
fn all_reduce_folds_in_order_of_pe_number() {
    let term = |pe: usize, round: usize| 1.0 / (1 + pe + round) as f64;
    for machine in machines() {
        let job = |pe: &Pe| {
            for round in 0..50 {
                let expected = (0..pe.count()).map(|other| term(other, round)).reduce(|a, b| a - b);
                assert_eq!(Some(pe.all_reduce(term(pe.id(), round), |a, b| a - b)), expected);
            }
        };
        machine.run(job).unwrap();
    }
}

#[test]
fn values_arrive_intact() {
    fn check<T: Value + Clone + Debug + PartialEq + Send + Sync>(
        machine: &Machine,
        values: [T; 2],
    ) {
        let lasts =
            machine.run(|pe| pe.all_reduce(values[pe.id()].clone(), |_, last| last)).unwrap();
        assert_eq!(lasts, [values[1].clone(), values[1].clone()]);
    }
    let machine = Machine::new(2).unwrap();
    check(&machine, [(), ()]);
    check(&machine, [(0, 0, false, 'a'), (i8::MIN, u64::MAX, true, '界')]);
    check(&machine, [(0.0, 0.0), (f32::MIN_POSITIVE, -f64::MAX)]);
    check(&machine, [(0, 0), (i128::MIN + 5, u128::MAX - 5)]);
    check(&machine, [[None, Some(1)], [Some(-1_isize), None]]);
    check(&machine, [[0.0; 40], std::array::from_fn(|index| index as f64)]);
    check(&machine, [String::new(), "並列プリミティブ, at some length".to_owned()]);
}

#[test]
#[cfg(feature = "complex")]
fn complex_numbers_are_values_and_plain_data() {
    let job = |pe: &Pe| {
        let mut own = [num_complex::Complex64::new(pe.id() as f64, 2.0)];
        let sum = pe.all_reduce(own[0], |a, b| a + b);
        pe.broadcast_slice(1, &mut own);
        [sum.re, sum.im, own[0].re]
    };
    assert_eq!(Machine::new(2).unwrap().run(job).unwrap(), [[1.0, 4.0, 1.0]; 2]);
}

#[test]
fn values_of_growing_length() {
    let job = |pe: &Pe| {
        for length in 0..30 {
            let all = pe.all_reduce(vec![pe.id(); length], |a, b| [a, b].concat());
            assert_eq!(all, [vec![0; length], vec![1; length], vec![2; length]].concat());
        }
    };
    Machine::new(3).unwrap().run(job).unwrap();
}

#[test]
fn rooted_collectives_from_every_root() {
    let job = |pe: &Pe| {
        let (own, names) = (pe.id(), Vec::from_iter((0..pe.count()).map(|pe| format!("{pe},"))));
        let join = |a: String, b: String| a + &b;
        assert_eq!(pe.all_gather(names[own].clone()), names);
        assert_eq!(pe.scan(names[own].clone(), join), names[..=own].concat());
        for root in 0..pe.count() {
            assert_eq!(pe.broadcast(root, [own; 30]), [root; 30]);
            assert_eq!(pe.scatter(root, if own == root { &names } else { &[] }), names[own]);
            assert_eq!(pe.gather(root, names[own].clone()), (own == root).then(|| names.clone()));
            assert_eq!(
                pe.reduce(root, names[own].clone(), join),
                (own == root).then(|| names.concat())
            );
            let mut buffer = [own as u16; 101];
            pe.broadcast_slice(root, &mut buffer);
            assert_eq!(buffer, [root as u16; 101]);
        }
    };
    machines().for_each(|machine| _ = machine.run(job).unwrap());
}

#[test]
fn all_to_all_transposes_parts_of_any_length() {
    let part = |from: usize, to: usize| vec![[from, to]; (from + 2 * to) % 4];
    let job = |pe: &Pe| {
        let (own, group) = (pe.id(), pe.group(pe.id() % 2));
        pe.send_async((own + 1) % pe.count(), &[[7_usize, 7]]);
        for _ in 0..3 {
            let parts = pe.all_to_all((0..pe.count()).map(|to| part(own, to)).collect());
            assert_eq!(parts, Vec::from_iter((0..pe.count()).map(|from| part(from, own))));
        }
        let parts = group.all_to_all(group.members().iter().map(|&to| part(own, to)).collect());
        assert_eq!(parts, Vec::from_iter(group.members().iter().map(|&from| part(from, own))));
        let mut message = [[0_usize; 2]];
        pe.recv_any(&mut message);
        assert_eq!(message, [[7, 7]]);
    };
    machines().for_each(|machine| _ = machine.run(job).unwrap());
}

#[test]
fn all_to_all_moves_its_parts() {
    let addresses = |parts: &[Vec<u8>]| Vec::from_iter(parts.iter().map(|p| p.as_ptr().addr()));
    let seen = Machine::new(2).unwrap().run(|pe| {
        let parts = vec![vec![1; 100], vec![2; 100]];
        (addresses(&parts), addresses(&pe.all_to_all(parts)))
    });
    let seen = seen.unwrap();
    assert_eq!([seen[0].0[1], seen[1].0[0]], [seen[1].1[0], seen[0].1[1]]);
}

#[test]
fn chunks_cover_a_range_once() {
    let (machine, top) = (Machine::new(3).unwrap(), usize::MAX);
    let backwards = Range { start: 9, end: 2 };
    for (range, size) in [
        (5..1000, 7),
        (0..0, 1),
        (backwards, 1),
        (3..4, top),
        (top - 50..top, 9),
        (0..top, top / 3),
    ] {
        for is_guided in [false, true] {
            let job = |pe: &Pe| {
                let chunks = if is_guided {
                    pe.guided_chunks(range.clone(), size)
                } else {
                    pe.chunks(range.clone(), size)
                };
                Vec::from_iter(chunks)
            };
            let mut chunks = machine.run(job).unwrap().concat();
            chunks.sort_by_key(|chunk| chunk.start);
            let mut next = range.start;
            for chunk in &chunks {
                let least = if is_guided { size.max((range.end - next) / 6) } else { size };
                assert_eq!(*chunk, next..range.end.min(next.saturating_add(least)));
                next = chunk.end;
            }
            assert_eq!(next, range.end.max(range.start));
        }
    }
}

#[test]
fn each_group_deals_its_own_range() {
    let sums = Machine::new(5).unwrap().run(|pe| {
        let group = pe.group(pe.id() % 2);
        group
            .all_reduce(group.chunks(0..10 + pe.id() % 2, 2).flatten().sum::<usize>(), |a, b| a + b)
    });
    assert_eq!(sums.unwrap(), [45, 55, 45, 55, 45]);
}

#[test]
fn arguments_that_differ() {
    let mismatch =
        |job: fn(&Pe)| text(&failure(&Machine::new(2).unwrap(), ErrorKind::Mismatch, job));
    assert_eq!(
        mismatch(|pe| pe.broadcast(pe.id(), ())),
        "mismatched collectives: PE 0 called `broadcast::<()>` at HERE with root 0, but PE 1 called `broadcast::<()>` at HERE with root 1"
    );
    assert!(
        mismatch(|pe| pe.broadcast_slice(0, &mut vec![0; 4 + pe.id()])).ends_with("with length 5")
    );
    assert!(mismatch(|pe| _ = pe.gather(pe.id(), 0)).ends_with("with root 1"));
    assert!(mismatch(|pe| _ = pe.scatter(pe.id(), &[0, 0])).ends_with("with root 1"));
    assert!(
        mismatch(|pe| _ = pe.chunks(0..9 + pe.id(), 1 + pe.id()))
            .ends_with("with end 10 and size 2")
    );
}

#[test]
fn arguments_that_cannot_work() {
    let misuse = |job: fn(&Pe)| text(&failure(&Machine::new(2).unwrap(), ErrorKind::Misuse, job));
    assert!(
        misuse(|pe| _ = pe.scatter(0, &[1, 2, 3])).ends_with("the root has 3 values for 2 PEs")
    );
    assert!(misuse(|pe| _ = pe.all_to_all(vec![vec![0]])).ends_with("it has 1 parts for 2 PEs"));
    assert!(misuse(|pe| pe.broadcast(2, ())).ends_with("there is no PE 2: the last is PE 1"));
    assert!(misuse(|pe| pe.group(pe.id()).broadcast(0, ())).ends_with("PE 0 is not in the group"));
    assert!(misuse(|pe| _ = pe.chunks(0..9, 0)).ends_with("the size of a chunk is 0"));
}
