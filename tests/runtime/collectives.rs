use std::fmt::Debug;

use cenju::{Machine, Value};

use crate::machines;

#[test]
fn all_reduce_folds_in_order_of_pe_number() {
    let term = |pe: usize, round: usize| 1.0 / (1 + pe + round) as f64;
    for machine in machines() {
        let job = |pe: &cenju::Pe| {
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
fn values_of_growing_length() {
    let job = |pe: &cenju::Pe| {
        for length in 0..30 {
            let all = pe.all_reduce(vec![pe.id(); length], |a, b| [a, b].concat());
            assert_eq!(all, [vec![0; length], vec![1; length], vec![2; length]].concat());
        }
    };
    Machine::new(3).unwrap().run(job).unwrap();
}
