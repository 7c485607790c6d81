use cenju::{ErrorKind, Machine, Pe};

use crate::{failure, failure_on, machine, next, pattern, pes, previous};

#[test]
fn a_panic_ends_every_kind_of_wait() {
    let waits: [fn(&Pe, usize); 8] = [
        |pe, _| pe.barrier(),
        |pe, culprit| pe.recv(culprit, &mut [0]),
        |pe, _| _ = pe.recv_any(&mut [0]),
        |pe, culprit| pe.send(culprit, &pattern(0, 100_000)),
        |pe, _| pe.send(next(pe), &pattern(0, 100_000)),
        |pe, _| _ = pe.all_to_all(vec![pattern(0, 100_000); pe.count()]),
        |pe, culprit| loop {
            pe.send_async(culprit, &[0_u8; 50_000]);
        },
        |pe, _| loop {
            pe.poll();
        },
    ];
    let machine = machine();
    for (index, wait) in waits.into_iter().enumerate() {
        let culprit = index % pes();
        let error = failure_on(&machine, ErrorKind::Panic, |pe| {
            pe.barrier();
            assert!(pe.id() != culprit, "wait: {index}");
            wait(pe, culprit);
        });
        assert_eq!(error.to_string(), format!("PE {culprit} panicked: wait: {index}"));
        assert_eq!(error.into_panic().unwrap().downcast_ref(), Some(&format!("wait: {index}")));
    }
}

#[test]
fn a_panic_in_a_procedure_names_its_caller() {
    let text = failure(ErrorKind::Panic, |pe| {
        let divide = pe.object(()).register(|(), by: u32| 1_u32.checked_div(by).expect("zero"));
        if pe.id() == 0 {
            divide.post(previous(pe), 0);
        }
    });
    assert_eq!(text, format!("PE {} panicked in an RPC from PE 0: zero", pes() - 1));
}

#[test]
fn a_destructor_that_waits_in_vain_does_not_hide_a_panic() {
    struct Waits<'a>(&'a Pe);

    impl Drop for Waits<'_> {
        fn drop(&mut self) {
            self.0.barrier();
        }
    }

    let text = failure(ErrorKind::Panic, |pe| match pe.id() {
        0 => {
            let _waits = Waits(pe);
            panic!("first");
        }
        1 => pe.recv(0, &mut [0]),
        _ => {}
    });
    assert_eq!(text, "PE 0 panicked: first");
}

#[test]
fn waiting_for_a_pe_that_has_returned() {
    let waits: [fn(&Pe); 5] = [
        |pe| pe.recv(previous(pe), &mut [0]),
        |pe| pe.recv_async(previous(pe)).wait(&mut [0]),
        |pe| _ = pe.recv_any(&mut [0]),
        |pe| pe.send(previous(pe), &pattern(0, 100_000)),
        |pe| if pe.count() > 1 { pe.barrier() } else { pe.recv(0, &mut [0]) },
    ];
    for (wait, is_serving) in waits.into_iter().flat_map(|wait| [(wait, false), (wait, true)]) {
        let text = failure(ErrorKind::Deadlock, |pe| {
            let _object = is_serving.then(|| pe.object(()));
            if pe.id() == 0 {
                wait(pe);
            }
        });
        assert!(text.contains("PE 0 waits for "), "{text}");
        assert_eq!(text.ends_with(" returned"), pes() > 1, "{text}");
    }
}

#[test]
fn messages_that_do_not_fit() {
    let last = pes() - 1;
    for length in [2, 50_000] {
        let mismatch = |receive: &(dyn Fn(&Pe) + Sync)| {
            failure(ErrorKind::Mismatch, |pe| {
                if pe.id() == 0 {
                    pe.send_async(last, &pattern(0, length));
                }
                if pe.id() == last {
                    receive(pe);
                }
            })
        };
        let sent = format!("but PE 0 called `send_async::<u64>` at HERE with length {length}");
        assert_eq!(
            mismatch(&|pe| pe.recv(0, &mut [0_u64])),
            format!(
                "mismatched message: PE {last} called `recv::<u64>` at HERE with length 1, {sent}"
            )
        );
        assert!(mismatch(&|pe| pe.recv(0, &mut vec![0.0_f64; length])).ends_with(&sent));
    }
}

#[test]
fn collectives_that_differ() {
    type Collective = fn(&Pe, usize);
    let cases: [(Collective, &str); 6] = [
        (|pe, odd| if odd == 0 { pe.barrier() } else { _ = pe.all_gather(0) }, "`barrier` at HERE"),
        (|pe, odd| if odd == 0 { pe.broadcast(0, ()) } else { _ = pe.broadcast(0, 0) }, "<i32>"),
        (|pe, odd| pe.broadcast(odd, ()), "with root 1"),
        (|pe, odd| pe.broadcast_slice(0, &mut vec![0; 50_000 + odd]), "with length 50001"),
        (|pe, odd| _ = pe.alloc::<u8>(4 + odd), "with length 5"),
        (
            |pe, odd| match odd {
                0 => _ = pe.all_to_all(vec![pattern(0, 50_000); pe.count()]),
                _ => pe.barrier(),
            },
            "`all_to_all::<u64>`",
        ),
    ];
    for (collective, detail) in cases {
        let job = |pe: &Pe| collective(pe, usize::from(pe.id() == 1));
        if pes() == 1 {
            machine().run(job).unwrap();
            continue;
        }
        let text = failure(ErrorKind::Mismatch, job);
        assert!(text.starts_with("mismatched collectives: ") && text.contains(detail), "{text}");
    }
}

#[test]
fn a_message_that_nobody_receives() {
    for (length, has_ticket) in [(1, false), (50_000, false), (50_000, true)] {
        let text = failure(ErrorKind::Unreceived, |pe| {
            let _ticket = has_ticket.then(|| pe.recv_async::<u64>(0));
            if pe.id() == 0 {
                pe.send_async(previous(pe), &pattern(0, length));
            }
            pe.barrier();
        });
        let (last, sent) = (pes() - 1, "that PE 0 sent with `send_async::<u64>` at HERE");
        assert_eq!(text, format!("PE {last} returned without receiving the message {sent}"));
    }
}

#[test]
fn arguments_that_cannot_work() {
    let misuse = |job: fn(&Pe)| failure(ErrorKind::Misuse, job);
    assert!(misuse(|pe| pe.send(9, &[0])).contains("there is no PE 9"));
    assert!(misuse(|pe| pe.object(()).register(|(), ()| ()).call(9, ())).contains("no PE 9"));
    assert!(misuse(|pe| pe.alloc(2).put(next(pe), 1, &[0, 0])).ends_with("a block of 2"));
    assert!(misuse(|pe| _ = pe.all_to_all::<u8>(Vec::new())).contains("it has 0 parts"));
    assert!(misuse(|pe| pe.object(()).with(|()| pe.barrier())).ends_with("must not block"));
}

#[test]
fn a_callback_cannot_flood_a_queue() {
    let machine = Machine::builder().pes(pes()).buffer_limit(1000).build().unwrap();
    let error = failure_on(&machine, ErrorKind::Limit, |pe| {
        pe.object(()).with(|()| (0..100).for_each(|_| pe.send_async(next(pe), &[0_u8; 50_000])));
    });
    assert!(error.to_string().contains("far past the buffer limit of 1000 bytes"), "{error}");
}
