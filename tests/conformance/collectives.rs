use crate::{HUGE, LENGTHS, next, pattern, previous, run};

#[test]
fn reductions_fold_in_order_of_pe_number() {
    run(|pe| {
        let (own, names) = (pe.id(), Vec::from_iter((0..pe.count()).map(|pe| format!("{pe},"))));
        let join = |a: String, b: String| a + &b;
        assert_eq!(pe.all_reduce(names[own].clone(), join), names.concat());
        assert_eq!(pe.scan(names[own].clone(), join), names[..=own].concat());
        for root in 0..pe.count() {
            let result = pe.reduce(root, names[own].clone(), join);
            assert_eq!(result, (own == root).then(|| names.concat()));
        }
    });
}

#[test]
fn values_of_any_length_from_every_root() {
    run(|pe| {
        for (index, length) in LENGTHS.into_iter().enumerate() {
            let (own, root) = (pe.id(), index % pe.count());
            let all = Vec::from_iter((0..pe.count()).map(|pe| pattern(pe, length + pe)));
            assert!(pe.all_gather(all[own].clone()) == all);
            assert!(pe.broadcast(root, all[own].clone()) == all[root]);
            assert!(pe.scatter(root, if own == root { &all } else { &[] }) == all[own]);
            assert!(pe.gather(root, all[own].clone()) == (own == root).then_some(all));
        }
    });
}

#[test]
fn broadcast_slice_of_any_length() {
    run(|pe| {
        for (index, length) in LENGTHS.into_iter().chain([HUGE]).enumerate() {
            let (root, mut buffer) = (index % pe.count(), pattern(pe.id(), length));
            pe.broadcast_slice(root, &mut buffer);
            assert!(buffer == pattern(root, length));
        }
    });
}

#[test]
fn all_to_all_leaves_messages_alone() {
    run(|pe| {
        pe.send_async(next(pe), &pattern(99, 40_000));
        for round in 0..LENGTHS.len() {
            let part = |from, to| pattern(10 * from + to, LENGTHS[(round + from + 2 * to) % 6]);
            let parts = pe.all_to_all((0..pe.count()).map(|to| part(pe.id(), to)).collect());
            assert!(parts.into_iter().eq((0..pe.count()).map(|from| part(from, pe.id()))));
        }
        let mut message = vec![0; 40_000];
        pe.recv(previous(pe), &mut message);
        assert!(message == pattern(99, 40_000));
    });
}

#[test]
fn groups_go_at_their_own_pace() {
    let masters: [fn(usize) -> usize; 2] = [|pe| pe % 2, |pe| pe.min(1)];
    run(|pe| {
        let groups = masters.map(|master| (pe.group(master(pe.id())), master));
        for (group, master) in &groups {
            let members = (0..pe.count()).filter(|&other| master(other) == master(pe.id()));
            let members = Vec::from_iter(members);
            assert_eq!(group.members(), members);
            for _ in 0..5 + 10 * master(pe.id()) {
                group.barrier();
                assert_eq!(group.all_gather(pe.id()), members);
            }
            let (last, mut buffer) = (members[members.len() - 1], [pe.id(); 3]);
            group.broadcast_slice(last, &mut buffer);
            assert_eq!(buffer, [last; 3]);
            let parts = group.all_to_all(members.iter().map(|&to| vec![pe.id(), to]).collect());
            assert!(parts.iter().eq(&Vec::from_iter(members.iter().map(|&from| [from, pe.id()]))));
        }
    });
}

#[test]
fn groups_divide_into_groups() {
    run(|pe| {
        let (mut group, mut members) = (pe.split(usize::MAX), Vec::from_iter(0..pe.count()));
        for bit in [1, 2, 4] {
            // A sibling's extra groups must not put this one out of step.
            (0..members[0]).for_each(|_| group.split(0).barrier());
            group = group.split(pe.id() & bit);
            members.retain(|other| other & bit == pe.id() & bit);
            assert_eq!((group.members(), members[group.rank()]), (&*members, pe.id()));
            assert_eq!(group.all_gather(pe.id()), members);
        }
        assert_eq!(pe.split(0).all_reduce_in_tree(1, |a, b| a + b), pe.count());
    });
}

#[test]
fn chunks_cover_a_range_once() {
    run(|pe| {
        for chunks in [pe.chunks(5..200, 7), pe.guided_chunks(5..200, 2)] {
            let mut all = pe.all_gather(Vec::from_iter(chunks.flatten())).concat();
            all.sort_unstable();
            assert_eq!(all, Vec::from_iter(5..200));
        }
    });
}

#[test]
fn chunks_are_dealt_after_the_first_pe_has_returned() {
    run(|pe| {
        let chunks = pe.chunks(0..100, 3);
        if pe.id() == pe.count() - 1 {
            assert!(chunks.flatten().eq(0..100));
        }
    });
}
