use cenju::{ErrorKind, Machine, Pe};

use crate::{LENGTHS, failure, next, pattern, pes, previous, run};

fn bracket(a: String, b: String) -> String {
    format!("({a} {b})")
}

/// What the manual promises: the first members pair off, and then a power of two do.
fn in_tree<T>(mut level: Vec<T>, join: impl Fn(T, T) -> T) -> T {
    while level.len() > 1 {
        let pairs = level.len() - level.len().next_power_of_two() / 2;
        let mut rest = level.into_iter();
        level = (0..pairs).map(|_| join(rest.next().unwrap(), rest.next().unwrap())).collect();
        level.extend(rest);
    }
    level.remove(0)
}

fn tree_of(members: impl IntoIterator<Item = usize>) -> String {
    in_tree(members.into_iter().map(|pe| pe.to_string()).collect(), bracket)
}

#[test]
fn groups_of_every_size_join_in_a_fixed_tree() {
    run(|pe| {
        let own = || pe.id().to_string();
        assert_eq!(pe.all_reduce_in_tree(own(), bracket), tree_of(0..pe.count()));
        for size in 1..pe.count() {
            let group = pe.split(usize::from(pe.id() < size));
            let tree = tree_of(group.members().iter().copied());
            assert_eq!(group.all_reduce_in_tree(own(), bracket), tree);
            assert_eq!(group.all_reduce_async(own(), bracket).wait(), tree);
        }
    });
}

#[test]
fn slices_of_any_length_join_in_the_same_tree() {
    let join = |a: u64, b: u64| a.wrapping_mul(31).rotate_left(7) ^ b;
    run(|pe| {
        for length in LENGTHS {
            let mut values = pattern(pe.id(), length);
            pe.all_reduce_slice(&mut values, join);
            let all = (0..pe.count()).map(|pe| pattern(pe, length)).collect();
            assert!(
                values == in_tree(all, |a, b| a.iter().zip(b).map(|(&a, b)| join(a, b)).collect())
            );
        }
    });
}

#[test]
fn reductions_overlap_and_end_in_any_order() {
    run(|pe| {
        let (everyone, total) = (pe.split(0), |scale| (0..pe.count()).sum::<usize>() * scale);
        let start = |scale: usize| match scale % 2 {
            0 => pe.all_reduce_async(scale * pe.id(), |a, b| a + b),
            _ => everyone.all_reduce_async(scale * pe.id(), |a, b| a + b),
        };
        let mut pending = [1, 2, 3, 4].map(|scale| (scale, start(scale)));
        assert_eq!(pe.all_reduce_in_tree(5 * pe.id(), |a, b| a + b), total(5));
        pending.rotate_left(pe.id() % 4);
        while !pending[0].1.is_ready() {}
        pending.into_iter().for_each(|(scale, sum)| assert_eq!(sum.wait(), total(scale)));
    });
}

#[test]
fn a_reduction_advances_in_other_waits_and_after_the_job() {
    let waits: [fn(&Pe); 2] = [|pe| pe.barrier(), |_| ()];
    for wait in waits {
        run(|pe| {
            let count = pe.all_reduce_async(1, |a, b| a + b);
            if pe.id() == pe.count() - 1 {
                assert_eq!(count.wait(), pe.count());
            }
            wait(pe);
        });
    }
}

#[test]
fn a_full_queue_holds_up_no_reduction() {
    let machine = Machine::builder().pes(pes()).buffer_limit(1).build().unwrap();
    let outcome = machine.run(|pe| {
        pe.send_async(next(pe), &[pe.id()]);
        assert_eq!(pe.all_reduce_in_tree(1, |a, b| a + b), pe.count());
        assert_eq!(pe.recv_vec::<usize>(previous(pe)), [previous(pe)]);
    });
    outcome.unwrap();
}

#[test]
fn reductions_that_fail() {
    if pes() == 1 {
        return;
    }
    let lengths = |pe: &Pe| pe.all_reduce_slice(&mut vec![0; 1 + pe.id().min(1)], |a, _| a);
    assert!(failure(ErrorKind::Mismatch, lengths).contains("with length 2"));
    let kinds = |pe: &Pe| match pe.id() {
        0 => pe.all_reduce_slice(&mut [0_u32], |a, _| a),
        _ => _ = pe.all_reduce_in_tree(0_u32, |a, _| a),
    };
    assert!(failure(ErrorKind::Mismatch, kinds).contains("`all_reduce_slice::<u32>` at HERE"));
    let panics = |pe: &Pe| _ = pe.all_reduce_async(0, |_, _| panic!("no sum"));
    assert!(failure(ErrorKind::Panic, panics).ends_with("panicked: no sum"));
    let alone = |pe: &Pe| _ = (pe.id() == 0).then(|| pe.all_reduce_async(0, |a, _| a));
    assert!(failure(ErrorKind::Deadlock, alone).contains("in `all_reduce_async::<i32>` at HERE"));
}
