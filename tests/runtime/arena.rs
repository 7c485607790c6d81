use cenju::{ErrorKind, Machine, Pe};

use crate::failures::{failure, text};

#[test]
fn puts_at_every_alignment_leave_their_neighbours_alone() {
    let job = |pe: &Pe| {
        let (block, mut expected) = (pe.alloc::<u8>(43), [0; 43]);
        assert_eq!((block.len(), block.is_empty()), (43, false));
        for (offset, length) in
            (0..=43).flat_map(|offset| (0..=43 - offset).map(move |length| (offset, length)))
        {
            let data = vec![(offset * 5 + length) as u8; length];
            block.put(0, offset, &data);
            expected[offset..][..length].copy_from_slice(&data);
            let mut actual = [0; 43];
            let (head, tail) = actual.split_at_mut(length);
            block.read(0, head);
            block.get(0, length, tail);
            assert_eq!(actual, expected);
        }
    };
    Machine::new(1).unwrap().run(job).unwrap();
}

#[test]
fn pes_can_write_adjacent_bytes_at_once() {
    let job = |pe: &Pe| {
        let block = pe.alloc::<u8>(8);
        for round in 1..=255 {
            (0..200).for_each(|_| block.put_strided(0, pe.id(), 4, &[round; 2], 2, 1));
            pe.barrier();
            let mut bytes = [0; 8];
            block.get(0, 0, &mut bytes);
            assert_eq!(bytes, [round; 8]);
            pe.barrier();
        }
    };
    Machine::new(4).unwrap().run(job).unwrap();
}

#[test]
fn columns() {
    let job = |pe: &Pe| {
        let (matrix, other) = (pe.alloc::<f32>(9), 1 - pe.id());
        matrix.put_strided(other, 1, 3, &[1.0, 0.0, 2.0, 0.0, 3.0], 3, 2);
        pe.barrier();
        let (mut whole, mut own, mut remote) = ([9.0; 9], [9.0; 3], [9.0; 5]);
        matrix.read(0, &mut whole);
        matrix.read_strided(1, 3, &mut own, 3, 1);
        matrix.get_strided(other, 4, 3, &mut remote, 2, 4);
        assert_eq!(whole, [0.0, 1.0, 0.0, 0.0, 2.0, 0.0, 0.0, 3.0, 0.0]);
        assert_eq!((own, remote), ([1.0, 2.0, 3.0], [2.0, 9.0, 9.0, 9.0, 3.0]));
    };
    Machine::new(2).unwrap().run(job).unwrap();
}

#[test]
fn a_get_from_a_pe_that_has_returned() {
    let job = |pe: &Pe| {
        let block = pe.alloc::<u64>(1000);
        block.put(pe.id(), 0, &[pe.id() as u64 + 5; 1000]);
        pe.barrier();
        if pe.id() == 0 {
            std::thread::sleep(std::time::Duration::from_millis(20));
            let mut buffer = [0; 1000];
            block.get(1, 0, &mut buffer);
            assert_eq!(buffer, [6; 1000]);
        }
    };
    Machine::new(2).unwrap().run(job).unwrap();
}

#[test]
fn signals_pass_a_token_round_a_ring() {
    let job = |pe: &Pe| {
        let (token, signal, next) = (pe.alloc::<usize>(1), pe.signal(), (pe.id() + 1) % 3);
        assert_eq!(signal.count(), 0);
        pe.barrier();
        if pe.id() == 2 {
            signal.add(0, 1);
        }
        for lap in 0..500 {
            assert_eq!(signal.wait_until(|count| count > lap as u64), lap as u64 + 1);
            let mut value = [0];
            token.read(0, &mut value);
            assert_eq!(value[0], 3 * lap + pe.id());
            token.put_signal(next, 0, &[value[0] + 1], &signal);
        }
    };
    Machine::new(3).unwrap().run(job).unwrap();
}

#[test]
fn places_out_of_range() {
    let misuse = |job: fn(&Pe)| text(&failure(&Machine::new(1).unwrap(), ErrorKind::Misuse, job));
    assert_eq!(
        misuse(|pe| pe.alloc(4).put(0, 3, &[1, 2])),
        "PE 0 called `put::<i32>` at HERE, but 2 elements from offset 3 do not fit in a block of 4"
    );
    assert!(misuse(|pe| pe.alloc(4).read(usize::MAX, &mut [0])).contains("do not fit"));
    assert!(misuse(|pe| pe.alloc(4).get_strided(0, 0, 4, &mut [0; 2], 2, 1)).contains("4 apart"));
    assert!(misuse(|pe| pe.alloc(4).put(1, 0, &[0])).contains("there is no PE 1"));
    assert!(misuse(|pe| pe.signal().add(1, 1)).contains("there is no PE 1"));
}

#[test]
fn allocations_that_differ_or_are_too_large() {
    let machine = Machine::new(2).unwrap();
    let error = failure(&machine, ErrorKind::Mismatch, |pe| _ = pe.alloc::<f64>(10 + pe.id()));
    let expected = "mismatched collectives: PE 0 called `alloc::<f64>` at HERE with length 10, but PE 1 called `alloc::<f64>` at HERE with length 11";
    assert_eq!(text(&error), expected);
    for length in [usize::try_from(1_u64 << 56).unwrap_or(usize::MAX), usize::MAX] {
        let error = failure(&machine, ErrorKind::Limit, |pe| _ = pe.alloc::<f64>(length));
        assert!(
            text(&error)
                .ends_with(&format!("there is no memory for {length} elements on each of 2 PEs"))
        );
    }
}
