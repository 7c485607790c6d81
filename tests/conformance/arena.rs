use crate::{HUGE, LENGTHS, next, pattern, previous, run};

#[test]
fn puts_are_visible_to_all_after_a_barrier() {
    run(|pe| {
        let row = pe.alloc::<usize>(pe.count());
        for round in 1..20 {
            (0..pe.count()).for_each(|to| row.put(to, pe.id(), &[round]));
            pe.barrier();
            for from in 0..pe.count() {
                let mut seen = vec![0; pe.count()];
                row.get(from, 0, &mut seen);
                assert_eq!(seen, vec![round; pe.count()]);
            }
            pe.barrier();
        }
    });
}

#[test]
fn puts_are_visible_after_a_signal_or_a_message() {
    run(|pe| {
        let arrivals = pe.signal();
        for (index, length) in LENGTHS.into_iter().enumerate() {
            let (block, mut seen) = (pe.alloc::<u64>(2 * length), vec![0; length]);
            block.put_signal(next(pe), 0, &pattern(1, length), &arrivals);
            arrivals.wait_until(|count| count > index as u64);
            block.read(0, &mut seen);
            assert!(seen == pattern(1, length));

            block.put(next(pe), length, &pattern(2, length));
            pe.send_async(next(pe), &[0_u8]);
            pe.recv(previous(pe), &mut [0_u8]);
            block.read(length, &mut seen);
            assert!(seen == pattern(2, length));
        }
    });
}

#[test]
fn a_huge_put_comes_back() {
    run(|pe| {
        let block = pe.alloc::<u64>(HUGE);
        if pe.id() == 0 {
            let mut seen = vec![0; HUGE];
            block.put(next(pe), 0, &pattern(3, HUGE));
            block.get(next(pe), 0, &mut seen);
            assert!(seen == pattern(3, HUGE));
        }
    });
}

#[test]
fn strided_transfers_of_narrow_elements() {
    run(|pe| {
        let (block, mut seen) = (pe.alloc::<[u8; 3]>(9), [[9; 3]; 9]);
        block.put_strided(next(pe), 1, 3, &[1, 2, 3, 4, 5].map(|x| [x; 3]), 3, 2);
        block.get(next(pe), 0, &mut seen);
        assert_eq!(seen, [0, 1, 0, 0, 3, 0, 0, 5, 0].map(|x| [x; 3]));
        block.get_strided(next(pe), 4, 3, &mut seen, 2, 8);
        assert_eq!(seen, [3, 1, 0, 0, 3, 0, 0, 5, 5].map(|x| [x; 3]));
    });
}

#[test]
fn a_block_outlives_its_owners_handle() {
    run(|pe| {
        let kept = Some(pe.alloc::<u32>(1)).filter(|_| pe.id() == 0);
        let _later = pe.alloc::<u32>(1);
        if let Some(block) = kept {
            let mut seen = [0];
            block.put(next(pe), 0, &[8]);
            block.get(next(pe), 0, &mut seen);
            assert_eq!(seen, [8]);
        }
    });
}

#[test]
fn additions_to_a_pe_that_has_returned_are_harmless() {
    let machine = cenju::Machine::builder().pes(crate::pes()).buffer_limit(0).build().unwrap();
    let job = |pe: &cenju::Pe| {
        let signal = pe.signal();
        (0..100 * pe.id()).for_each(|_| signal.add(0, 1));
    };
    machine.run(job).unwrap();
    machine.run(|pe| assert_eq!(pe.signal().count(), 0)).unwrap();
}
