use cenju::{Machine, Pe};

use crate::{HUGE, LENGTHS, next, pattern, pes, previous, run};

fn take(pe: &Pe, from: usize, length: usize) -> Vec<u64> {
    let mut buffer = vec![0; length];
    pe.recv(from, &mut buffer);
    buffer
}

#[test]
fn messages_of_any_length_keep_their_order() {
    run(|pe| {
        let lengths = || [HUGE].into_iter().chain(LENGTHS).chain(LENGTHS).enumerate();
        lengths().for_each(|(index, length)| pe.send_async(next(pe), &pattern(index, length)));
        for (index, length) in lengths() {
            assert!(take(pe, previous(pe), length) == pattern(index, length));
        }
    });
}

#[test]
fn blocking_sends_pass_along_a_line() {
    run(|pe| {
        for length in LENGTHS {
            let data =
                if pe.id() == 0 { pattern(7, length) } else { take(pe, pe.id() - 1, length) };
            assert!(data == pattern(7, length));
            if next(pe) > 0 {
                pe.send(next(pe), &data);
            }
        }
    });
}

#[test]
fn a_buffer_is_free_once_send_async_returns() {
    run(|pe| {
        for round in 0..10 {
            let mut data = pattern(round, 100_000);
            assert!(pe.id() == 0 || take(pe, previous(pe), data.len()) == data);
            pe.send_async(next(pe), &data);
            data.fill(0);
            assert!(pe.id() > 0 || take(pe, previous(pe), data.len()) == pattern(round, 100_000));
        }
    });
}

#[test]
fn send_returns_only_when_the_receiver_has_the_data() {
    run(|pe| {
        let returns = pe.signal();
        if pe.id() == 0 && pe.count() > 1 {
            pe.send(1, &[5_u64]);
            returns.add(1, 1);
        } else if pe.id() == 1 {
            assert!((0..200).all(|_| returns.count() == 0));
            assert_eq!(take(pe, 0, 1), [5]);
            returns.wait_until(|count| count == 1);
        }
    });
}

#[test]
fn tickets_release_blocking_senders_and_are_redeemed_in_any_order() {
    run(|pe| {
        for length in LENGTHS {
            let tickets = [(); 3].map(|()| pe.recv_async(previous(pe)));
            pe.send_async(next(pe), &pattern(0, length));
            pe.send(next(pe), &pattern(1, length));
            pe.send_async(next(pe), &pattern(2, length));
            pe.send_async(next(pe), &pattern(3, length));
            assert!(take(pe, previous(pe), length) == pattern(3, length));
            for (index, ticket) in tickets.into_iter().enumerate().rev() {
                let mut buffer = vec![0_u64; length];
                assert!(ticket.is_ready());
                ticket.wait(&mut buffer);
                assert!(buffer == pattern(index, length));
            }
        }
    });
}

#[test]
fn strides_may_differ() {
    run(|pe| {
        for count in [1, 5, 5000] {
            let (data, mut buffer) = (pattern(previous(pe), 3 * count), vec![0; 2 * count]);
            let ticket = pe.recv_async(previous(pe));
            pe.send_strided(next(pe), &pattern(pe.id(), 3 * count), count, 3);
            pe.send_async_strided(next(pe), &pattern(pe.id(), 3 * count)[1..], count, 3);
            ticket.wait_strided(&mut buffer, count, 2);
            pe.recv_strided(previous(pe), &mut buffer[1..], count, 2);
            assert!(buffer.chunks(2).eq(data.chunks(3).map(|triple| &triple[..2])));
        }
    });
}

#[test]
fn a_message_has_arrived_after_a_barrier() {
    run(|pe| {
        for distance in (0..pe.count()).cycle().take(40) {
            let (from, mut buffer) = ((pe.id() + pe.count() - distance) % pe.count(), [0]);
            assert!(!pe.try_recv(from, &mut buffer));
            pe.barrier();
            pe.send_async((pe.id() + distance) % pe.count(), &[pe.id()]);
            pe.barrier();
            assert!(pe.try_recv(from, &mut buffer));
            assert_eq!(buffer, [from]);
            pe.barrier();
        }
    });
}

#[test]
fn recv_any_starves_nobody() {
    run(|pe| {
        (0..20).for_each(|index| pe.send_async(0, &[pe.id(), index]));
        pe.barrier();
        for index in (0..20).filter(|_| pe.id() == 0) {
            let mut senders = Vec::from_iter((0..pe.count()).map(|_| {
                let mut message = [0_usize; 2];
                let from = pe.recv_any(&mut message);
                assert_eq!(message, [from, index]);
                from
            }));
            senders.sort_unstable();
            assert!(senders.into_iter().eq(0..pe.count()));
        }
    });
}

#[test]
fn a_sender_stays_within_the_buffer_limit() {
    const LENGTH: usize = 1024;
    const AHEAD: u64 = 4;
    let limit = AHEAD as usize * LENGTH * 8;
    let job = |pe: &Pe| {
        let sent = pe.signal();
        for index in (0..100).filter(|_| pe.count() > 1) {
            if pe.id() == 0 {
                pe.send_async(1, &pattern(index, LENGTH));
                sent.add(1, 1);
            } else if pe.id() == 1 {
                let most = (index as u64 + AHEAD).min(100);
                assert_eq!(sent.wait_until(|count| count >= most), most);
                assert!(take(pe, 0, LENGTH) == pattern(index, LENGTH));
            }
        }
    };
    Machine::builder().pes(pes()).buffer_limit(limit).build().unwrap().run(job).unwrap();
}
