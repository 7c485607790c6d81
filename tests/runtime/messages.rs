use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use cenju::{ErrorKind, Machine, Pe};

use crate::failures::{failure, text};

fn pair() -> Machine {
    Machine::new(2).unwrap()
}

pub fn take(pe: &Pe, from: usize) -> usize {
    let mut value = [0];
    pe.recv(from, &mut value);
    value[0]
}

#[test]
fn a_ring_of_any_size() {
    for pes in [1, 2, 5] {
        let received = Machine::new(pes).unwrap().run(|pe| {
            pe.send_async((pe.id() + 1) % pes, &[pe.id()]);
            pe.barrier();
            take(pe, (pe.id() + pes - 1) % pes)
        });
        assert_eq!(received.unwrap(), Vec::from_iter((0..pes).map(|pe| (pe + pes - 1) % pes)));
    }
}

#[test]
fn order_is_kept_across_kinds_sizes_and_bursts() {
    let message = |number: usize| vec![number as u16; number * 7 % 40];
    let job = |pe: &Pe| {
        for number in 0..20_000 {
            match pe.id() {
                0 if number % 500 == 499 => pe.send(1, &message(number)),
                0 => pe.send_async(1, &message(number)),
                _ => {
                    let mut buffer = vec![0; message(number).len()];
                    pe.recv(0, &mut buffer);
                    assert_eq!(buffer, message(number));
                }
            }
        }
    };
    pair().run(job).unwrap();
}

#[test]
fn send_waits_for_the_receiver() {
    let stage = AtomicUsize::new(0);
    let job = |pe: &Pe| {
        if pe.id() == 0 {
            pe.send(1, &[7_usize]);
            assert_eq!(stage.load(SeqCst), 1);
        } else {
            std::thread::sleep(Duration::from_millis(20));
            stage.store(1, SeqCst);
            assert_eq!(take(pe, 0), 7);
        }
    };
    pair().run(job).unwrap();
}

#[test]
fn every_strided_form() {
    fn check<T: cenju::Pod + Default + PartialEq + std::fmt::Debug>(element: fn(u8) -> T) {
        let job = |pe: &Pe| {
            for (form, count) in (0..8).flat_map(|form| [0, 1, 2, 30].map(|count| (form, count))) {
                let data: Vec<_> = (1..=88).map(element).collect();
                let mut buffer = vec![T::default(); 59];
                match (pe.id(), form % 2, form / 2) {
                    (0, 0, _) => pe.send_strided(1, &data, count, 3),
                    (0, ..) => pe.send_async_strided(1, &data, count, 3),
                    (.., 0) => pe.recv_strided(0, &mut buffer, count, 2),
                    (.., 1) => assert_eq!(pe.recv_any_strided(&mut buffer, count, 2), 0),
                    (.., 2) => pe.recv_async(0).wait_strided(&mut buffer, count, 2),
                    _ => while !pe.try_recv_strided(0, &mut buffer, count, 2) {},
                }
                let is_filled =
                    |index: usize| pe.id() == 1 && index.is_multiple_of(2) && index / 2 < count;
                let expected =
                    |index| if is_filled(index) { data[index / 2 * 3] } else { T::default() };
                assert_eq!(buffer, Vec::from_iter((0..59).map(expected)));
            }
        };
        pair().run(job).unwrap();
    }
    check(|x| x);
    check(f32::from);
    check(f64::from);
    check(|x| [x, 0, x]);
    check(|_| ());
}

#[test]
fn tickets_take_messages_in_order_of_issue() {
    let job = |pe: &Pe| {
        if pe.id() == 0 {
            pe.barrier();
            return (1..=4_usize).for_each(|number| pe.send(1, &[number]));
        }
        let (first, second) = (pe.recv_async(0), pe.recv_async(0));
        assert!(!first.is_ready() && !pe.try_recv(0, &mut [0_usize]));
        pe.barrier();
        assert_eq!(take(pe, 0), 3);
        assert!(first.is_ready());
        let mut buffers = [[0_usize]; 3];
        second.wait(&mut buffers[1]);
        pe.recv_any(&mut buffers[2]);
        first.wait(&mut buffers[0]);
        assert_eq!(buffers, [[1], [2], [4]]);
        // A ticket whose message never comes is no error, and claims nothing in the next run.
        drop(pe.recv_async::<usize>(0));
    };
    let machine = pair();
    (0..3).for_each(|_| _ = machine.run(job).unwrap());
}

#[test]
fn recv_any_starves_nobody() {
    let sources = Machine::new(4).unwrap().run(|pe| {
        (0..10).filter(|_| pe.id() > 0).for_each(|_| pe.send_async(0, &[pe.id()]));
        pe.barrier();
        let receive = |_| {
            let mut sender = [0];
            assert_eq!(pe.recv_any(&mut sender), sender[0]);
            sender[0]
        };
        Vec::from_iter((0..30).filter(|_| pe.id() == 0).map(receive))
    });
    assert!(sources.unwrap()[0].chunks(3).all(|three| three.iter().product::<usize>() == 6));
}

#[test]
fn one_message_may_exceed_the_limit() {
    let job = |pe: &Pe| {
        pe.send_async(1 - pe.id(), &vec![pe.id() as u8; 1 << 20]);
        pe.barrier();
        let mut buffer = vec![9_u8; 1 << 20];
        pe.recv(1 - pe.id(), &mut buffer);
        assert!(buffer.iter().all(|&byte| usize::from(byte) == 1 - pe.id()));
    };
    for limit in [0, 1000] {
        Machine::builder().pes(2).buffer_limit(limit).build().unwrap().run(job).unwrap();
    }
}

#[test]
fn a_million_sends_wait_for_a_busy_receiver() {
    let sent = AtomicUsize::new(0);
    let job = |pe: &Pe| {
        if pe.id() == 1 {
            std::thread::sleep(Duration::from_millis(50));
        }
        for number in 0..1_000_000 {
            if pe.id() == 0 {
                pe.send_async(1, &[number]);
                sent.store(number, SeqCst);
            } else {
                assert!(sent.load(SeqCst) <= number + 1024 * crate::BACKLOG_SCALE);
                assert_eq!(take(pe, 0), number);
            }
        }
    };
    Machine::builder().pes(2).buffer_limit(64 << 10).build().unwrap().run(job).unwrap();
}

#[test]
fn two_pes_flood_each_other() {
    let machine = Machine::builder().pes(2).buffer_limit(4096).build().unwrap();
    let error = failure(&machine, ErrorKind::Deadlock, |pe| {
        loop {
            pe.send_async(1 - pe.id(), &[0.0; 10]);
        }
    });
    let expected = "deadlock: no PE can go on
  PE 0 waits for PE 1 in `send_async::<f64>` at HERE, having reached the buffer limit of 4096 bytes
  PE 1 waits for PE 0 in `send_async::<f64>` at HERE, having reached the buffer limit of 4096 bytes";
    assert_eq!(text(&error), expected);
}

#[test]
fn a_cycle_of_waits() {
    let error = failure(&Machine::new(5).unwrap(), ErrorKind::Deadlock, |pe| {
        let signal = pe.signal();
        match pe.id() {
            0 => pe.send(1, &[0_u8]),
            1 => pe.recv(2, &mut [0_u8]),
            2 => pe.recv_async(0).wait(&mut [0_u8]),
            3 => _ = pe.recv_any(&mut [0_u8]),
            _ => _ = signal.wait_until(|count| count > 0),
        }
    });
    let expected = "deadlock: no PE can go on
  PE 0 waits for PE 1 in `send::<u8>` at HERE
  PE 1 waits for PE 2 in `recv::<u8>` at HERE
  PE 2 waits for PE 0 in `Ticket::wait::<u8>` at HERE
  PE 3 waits for any PE in `recv_any::<u8>` at HERE
  PE 4 waits for any PE in `wait_until` at HERE";
    assert_eq!(text(&error), expected);
}

#[test]
fn a_wrong_length_or_type() {
    let mismatch = |receive: fn(&Pe)| {
        let job = |pe: &Pe| if pe.id() == 0 { pe.send(1, &[1.0, 2.0]) } else { receive(pe) };
        text(&failure(&pair(), ErrorKind::Mismatch, job))
    };
    let sender = "but PE 0 called `send::<f64>` at HERE with length 2";
    assert_eq!(
        mismatch(|pe| pe.recv(0, &mut [0.0; 3])),
        format!("mismatched message: PE 1 called `recv::<f64>` at HERE with length 3, {sender}")
    );
    assert!(mismatch(|pe| pe.recv(0, &mut [0_u64; 2])).contains("`recv::<u64>`"));
    assert!(mismatch(|pe| pe.recv_async(0).wait(&mut [0.0])).ends_with(sender));
}

#[test]
fn arguments_out_of_range() {
    let misuse = |job: fn(&Pe)| text(&failure(&Machine::new(1).unwrap(), ErrorKind::Misuse, job));
    let no_such_pe: [fn(&Pe); 5] = [
        |pe| pe.send(1, &[0]),
        |pe| pe.send_async(1, &[0]),
        |pe| pe.recv(1, &mut [0]),
        |pe| _ = pe.try_recv(1, &mut [0]),
        |pe| _ = pe.recv_async::<u8>(1),
    ];
    assert!(
        no_such_pe
            .map(misuse)
            .iter()
            .all(|text| text.ends_with("there is no PE 1: the last is PE 0"))
    );
    assert_eq!(
        misuse(|pe| pe.send_async_strided(0, &[0; 6], 3, 3)),
        "PE 0 called `send_async_strided::<i32>` at HERE, but 3 elements, 3 apart, from offset 0 do not fit in a buffer of 6"
    );
    assert!(misuse(|pe| pe.recv_strided(0, &mut [0; 6], 3, usize::MAX)).contains("do not fit"));
    assert!(misuse(|pe| pe.send_strided(0, &[0; 6], 3, 0)).ends_with("the stride is 0"));
}

#[test]
fn a_message_that_nobody_received() {
    for takes_a_ticket in [false, true] {
        let error = failure(&Machine::new(3).unwrap(), ErrorKind::Unreceived, |pe| {
            let _ticket = takes_a_ticket.then(|| pe.recv_async::<u8>(2));
            if pe.id() == 2 {
                pe.send_async(1, &[0_u8]);
            }
            pe.barrier();
        });
        let expected = "PE 1 returned without receiving the message that PE 2 sent with `send_async::<u8>` at HERE";
        assert_eq!(text(&error), expected);
    }
}

#[test]
fn a_panic_ends_every_kind_of_wait() {
    let machine = Machine::builder().pes(8).buffer_limit(100).build().unwrap();
    let error = failure(&machine, ErrorKind::Panic, |pe| {
        let object = pe.object(());
        match pe.id() {
            0 => pe.barrier(),
            1 => pe.recv(7, &mut [0]),
            2 => pe.send(7, &[0]),
            3 => loop {
                pe.send_async(7, &[0]);
            },
            4 => object.call(7, |()| ()),
            5 => object.post(7, |()| ()).wait(),
            6 => while !pe.try_recv(7, &mut [0]) {},
            _ => {
                std::thread::sleep(Duration::from_millis(30));
                panic!("on purpose");
            }
        }
    });
    assert_eq!(error.to_string(), "PE 7 panicked: on purpose");
}

/// The buffer is large enough to be unmapped when it is freed, so a late read would crash.
#[test]
fn a_third_pe_panics_during_a_large_send() {
    let machine = Machine::new(3).unwrap();
    for delay in 0..12 {
        failure(&machine, ErrorKind::Panic, |pe| {
            let mut buffer = vec![0_u8; 40 << 20];
            pe.barrier();
            match pe.id() {
                0 => pe.send(1, &buffer),
                1 => pe.recv(0, &mut buffer),
                _ => {
                    std::thread::sleep(Duration::from_micros(delay * 400));
                    std::panic::resume_unwind(Box::new(()));
                }
            }
        });
    }
}
