//! Under loom a ring has one slot, so two messages reach its overflow list and three reuse the slot.

use cenju::{ErrorKind, Pe};

use crate::{Plain, fail, model, pes};

/// PE 0 writes a cell before each message, and PE 1 reads it afterwards.
fn stream(pe: &Pe, cells: &[Plain]) {
    for (number, cell) in cells.iter().enumerate() {
        if pe.id() == 0 {
            cell.set(number + 1);
            pe.send_async(1, &[number]);
        } else {
            let mut message = [9];
            pe.recv(0, &mut message);
            assert_eq!((message[0], cell.get()), (number, number + 1));
        }
    }
}

#[test]
fn a_ring_and_its_overflow() {
    model(pes(2), 2, |machine| {
        let cells = Plain::several(3);
        machine.run(|pe| stream(pe, &cells)).unwrap();
    });
}

#[test]
fn a_sender_that_waits_for_room() {
    model(pes(2).buffer_limit(1), 2, |machine| {
        let cells = Plain::several(3);
        machine.run(|pe| stream(pe, &cells)).unwrap();
    });
}

#[test]
fn a_message_that_is_passed_over_frees_its_room_later() {
    model(pes(2).buffer_limit(1), 2, |machine| {
        let job = |pe: &Pe| {
            for tag in [1, 2] {
                if pe.id() == 0 {
                    pe.tagged(tag).send_async(1, &[tag]);
                } else {
                    assert_eq!(pe.probe(0).tag, tag);
                    assert_eq!(pe.tagged(tag).recv_vec::<u32>(0), [tag]);
                }
            }
        };
        machine.run(job).unwrap();
    });
}

#[test]
fn a_reduction_advances_in_a_barrier() {
    model(pes(2), 2, |machine| {
        let job = |pe: &Pe| {
            let digits = pe.all_reduce_async(pe.id() + 1, |a, b| 10 * a + b);
            pe.barrier();
            digits.wait()
        };
        assert_eq!(machine.run(job).unwrap(), [12, 12]);
    });
}

#[test]
fn a_blocking_send_follows_the_start_of_its_receive() {
    model(pes(2), 2, |machine| {
        let cells = Plain::several(2);
        let job = |pe: &Pe| {
            for (number, cell) in cells.iter().enumerate() {
                let mut message = [number];
                if pe.id() == 0 {
                    pe.send(1, &message);
                    assert_eq!(cell.get(), 1);
                } else {
                    cell.set(1);
                    assert_eq!((pe.recv_any(&mut message), message), (0, [number]));
                }
            }
        };
        machine.run(job).unwrap();
    });
}

#[test]
fn tickets_release_senders() {
    model(pes(2), 2, |machine| {
        let job = |pe: &Pe| {
            let (ticket, mut message) = (pe.recv_async(1 - pe.id()), [9_usize]);
            pe.send(1 - pe.id(), &[pe.id()]);
            ticket.wait(&mut message);
            message
        };
        assert_eq!(machine.run(job).unwrap(), [[1], [0]]);
    });
}

#[test]
fn put_with_signal() {
    model(pes(2), 2, |machine| {
        let cells = Plain::several(1);
        let job = |pe: &Pe| {
            let (block, signal) = (pe.alloc::<u32>(3), pe.signal());
            if pe.id() == 0 {
                cells[0].set(1);
                return block.put_signal(1, 0, &[1, 2, 3], &signal);
            }
            let mut values = [0; 3];
            signal.wait_until(|count| count == 1);
            block.read(0, &mut values);
            assert_eq!((values, cells[0].get()), ([1, 2, 3], 1));
        };
        machine.run(job).unwrap();
    });
}

#[test]
fn a_failure_during_a_rendezvous() {
    model(pes(3), 1, |machine| {
        let job = |pe: &Pe| match pe.id() {
            0 => pe.send(1, &*Box::new([7_u64; 4])),
            1 => {
                let mut message = [0_u64; 4];
                pe.recv(0, &mut message);
                if message != [7; 4] {
                    std::process::abort();
                }
            }
            _ => fail(),
        };
        assert_eq!(machine.run(job).unwrap_err().kind(), ErrorKind::Panic);
    });
}

#[test]
fn a_message_left_over_is_found_and_discarded() {
    model(pes(2), 2, |machine| {
        let error =
            machine.run(|pe| (pe.id() == 0).then(|| pe.send_async(1, &[9_usize]))).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Unreceived);
        let cells = Plain::several(1);
        machine.run(|pe| stream(pe, &cells)).unwrap();
    });
}
