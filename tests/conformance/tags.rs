use cenju::{ErrorKind, Machine};

use crate::{LENGTHS, failure, failure_on, next, pattern, pes, previous, run};

#[test]
fn a_receive_passes_over_other_tags() {
    run(|pe| {
        for length in LENGTHS {
            let tags = [0, 7, u32::MAX];
            let data = |tag: u32, round| pattern(tag as usize % 10 + 10 * round, length + round);
            for (round, tag) in (0..2).flat_map(|round| tags.map(|tag| (round, tag))) {
                pe.tagged(tag).send_async(next(pe), &data(tag, round));
            }
            for (round, tag) in tags.into_iter().rev().flat_map(|tag| [(0, tag), (1, tag)]) {
                assert!(pe.tagged(tag).recv_vec::<u64>(previous(pe)) == data(tag, round));
            }
        }
    });
}

#[test]
fn a_ticket_reserves_only_its_own_tag() {
    run(|pe| {
        for length in LENGTHS {
            let (to, from, mut buffer) = (next(pe), previous(pe), vec![0; length]);
            let first = pe.tagged(1).recv_async(from);
            pe.tagged(2).send_async(to, &pattern(2, length));
            pe.tagged(1).send(to, &pattern(1, length));
            pe.send_async(to, &pattern(0, length));
            pe.recv(from, &mut buffer);
            assert!(buffer == pattern(0, length));
            // This ticket's message has been passed over already.
            for (tag, ticket) in [(2, pe.tagged(2).recv_async(from)), (1, first)] {
                assert!(ticket.is_ready());
                ticket.wait(&mut buffer);
                assert!(buffer == pattern(tag, length));
            }
        }
    });
}

#[test]
fn a_probe_finds_the_oldest_message_and_leaves_it() {
    run(|pe| {
        let sum = pe.all_reduce_async(1, |a, b| a + b);
        let sent = [(9, 2), (3, 5000), (0, 0), (9, 1)];
        sent.iter().for_each(|&(tag, len)| pe.tagged(tag).send_async(next(pe), &pattern(1, len)));
        pe.barrier();
        assert!(!pe.tagged(4).try_recv(previous(pe), &mut [0]));
        for (tag, len) in sent {
            let envelope = pe.probe(previous(pe));
            assert_eq!((envelope.from, envelope.tag, envelope.len), (previous(pe), tag, len));
            assert_eq!(pe.probe_any(), envelope);
            assert!(pe.tagged(tag).recv_any_vec() == (previous(pe), pattern(1, len)));
        }
        assert_eq!(sum.wait(), pe.count());
    });
}

#[test]
fn a_probed_send_is_still_waiting() {
    run(|pe| match pe.id() {
        0 if pe.count() > 1 => {
            pe.tagged(3).send(1, &pattern(3, 40_000));
            pe.send_async(1, &[0_u8]);
        }
        1 => {
            assert_eq!(pe.probe(0).len, 40_000);
            assert!((0..200).all(|_| !pe.try_recv(0, &mut [0_u8])));
            assert!(pe.tagged(3).recv_vec::<u64>(0) == pattern(3, 40_000));
            pe.recv(0, &mut [0_u8]);
        }
        _ => {}
    });
}

#[test]
fn send_recv_goes_round_a_ring_beyond_the_buffer_limit() {
    let machine = Machine::builder().pes(pes()).buffer_limit(1).build().unwrap();
    let outcome = machine.run(|pe| {
        for (length, distance) in LENGTHS.into_iter().flat_map(|n| [(n, 0), (n, 1), (n, 1)]) {
            let to = (pe.id() + distance) % pe.count();
            let (from, mut buffer) =
                ((pe.id() + pe.count() - distance) % pe.count(), vec![0; length]);
            pe.send_recv(to, &pattern(pe.id(), length), from, &mut buffer);
            assert!(buffer == pattern(from, length));
        }
    });
    outcome.unwrap();
}

#[test]
fn messages_that_are_passed_over_count_against_the_buffer_limit() {
    let machine = Machine::builder().pes(pes()).buffer_limit(1000).build().unwrap();
    let error = failure_on(&machine, ErrorKind::Deadlock, |pe| {
        if pe.id() == 0 {
            (0..100).for_each(|_| pe.send_async(next(pe), &[0_u8; 100]));
        }
        pe.tagged(1).recv(0, &mut [0_u8]);
    });
    assert!(error.to_string().contains("the buffer limit of 1000 bytes"), "{error}");
}

#[test]
fn a_message_that_is_passed_over_must_still_be_received() {
    let text = failure(ErrorKind::Unreceived, |pe| {
        if pe.id() == 0 {
            pe.tagged(1).send_async(previous(pe), &pattern(0, 40_000));
        }
        pe.send_recv(previous(pe), &[0], next(pe), &mut [0]);
    });
    assert!(text.ends_with("PE 0 sent with `Tagged::send_async::<u64>` at HERE"), "{text}");
}

#[test]
fn a_message_of_unknown_length_has_a_type() {
    let text = failure(ErrorKind::Mismatch, |pe| {
        pe.send_async(next(pe), &[1.0_f32]);
        pe.recv_vec::<u64>(previous(pe));
    });
    assert!(text.contains("`recv_vec::<u64>`") && text.contains("`send_async::<f32>`"), "{text}");
}
