use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use cenju::{ErrorKind, Handle, Machine, Pe};

use crate::failures::{failure, text};
use crate::messages::take;

#[test]
fn everyone_calls_everyone_at_once() {
    for pes in [1, 2, 5] {
        let job = |pe: &Pe| {
            let calls = pe.object((pe.id(), vec![0; pes]));
            for (round, to) in (1..=200).flat_map(|round| (0..pes).map(move |to| (round, to))) {
                let (from, large) = (pe.id(), [round; 20]);
                let answer = calls.call(to, move |(owner, counts)| {
                    counts[from] += 1;
                    (*owner, counts[from], large)
                });
                assert_eq!(answer, (to, round, large));
            }
        };
        Machine::new(pes).unwrap().run(job).unwrap();
    }
}

#[test]
fn a_target_in_a_barrier_or_past_its_job() {
    let answers = Machine::new(3).unwrap().run(|pe| {
        let name = pe.object(format!("PE {}", pe.id()));
        let ask = |to| {
            std::thread::sleep(Duration::from_millis(10));
            name.call(to, |name| name.clone())
        };
        let in_barrier = (pe.id() == 1).then(|| ask(2));
        pe.barrier();
        in_barrier.map(|first| [first, ask(0)])
    });
    assert_eq!(answers.unwrap()[1], Some(["PE 2".to_owned(), "PE 0".to_owned()]));
}

#[test]
fn posts_keep_their_order_with_messages_and_barriers() {
    let job = |pe: &Pe| {
        let (log, other) = (pe.object(Vec::new()), 1 - pe.id());
        for round in 0..200 {
            let end = 100 * (round + 1);
            (end - 100..end).for_each(|number| _ = log.post(other, move |log| log.push(number)));
            if round % 2 == 0 {
                pe.send_async(other, &[round]);
                assert_eq!(take(pe, other), round);
            } else {
                pe.barrier();
            }
            assert!(log.with(|log| log.len()) >= end);
        }
        assert!(log.with(|log| log.iter().copied().eq(0..20_000)));
    };
    Machine::new(2).unwrap().run(job).unwrap();
}

#[test]
fn a_call_after_a_barrier_never_overtakes_a_post_before_it() {
    let job = |pe: &Pe| {
        let total = pe.object(0);
        for round in 1..=300 {
            total.post(0, |total| *total += 1);
            match round % 3 {
                0 => pe.barrier(),
                1 => assert_eq!(pe.all_gather([round; 20]), vec![[round; 20]; pe.count()]),
                _ => pe.broadcast_slice(0, &mut [0]),
            }
            assert_eq!(total.call(0, |total| *total), round * pe.count());
            pe.barrier();
        }
    };
    crate::machines()
        .filter(|machine| machine.pes() < 10)
        .for_each(|machine| _ = machine.run(job).unwrap());
}

#[test]
fn a_polled_signal_follows_the_posts_before_it() {
    let job = |pe: &Pe| {
        let (latest, signal) = (pe.object(0), pe.signal());
        for round in 1..=20_000 {
            latest.post(1 - pe.id(), move |latest| *latest = round);
            signal.add(1 - pe.id(), 1);
            while signal.count() < round {}
            assert!(latest.with(|latest| *latest) >= round);
        }
    };
    Machine::new(2).unwrap().run(job).unwrap();
}

#[test]
fn handlers_can_answer_while_their_job_waits_for_room() {
    let counts = Machine::builder().pes(2).buffer_limit(4096).build().unwrap().run(|pe| {
        let (count, own) = (pe.object(0), pe.id());
        let handle = count.handle();
        (0..2000).for_each(|_| {
            _ = count.post(1 - own, move |_| _ = handle.post(own, |count| *count += 1))
        });
        pe.settle();
        count.with(|count| *count)
    });
    assert_eq!(counts.unwrap(), [2000; 2]);
}

#[test]
fn an_objects_destructor_runs_to_its_end_after_a_failure() {
    struct Farewell(Handle<()>, Arc<AtomicUsize>);

    impl Drop for Farewell {
        fn drop(&mut self) {
            self.0.post(0, |()| ());
            self.1.fetch_add(1, SeqCst);
        }
    }

    let farewells = Arc::new(AtomicUsize::new(0));
    failure(&Machine::new(1).unwrap(), ErrorKind::Panic, |pe| {
        pe.object(Farewell(pe.object(()).handle(), farewells.clone()));
        panic!("on purpose");
    });
    assert_eq!(farewells.load(SeqCst), 1);
}

/// Each post makes two more, on the next PEs.
fn spread(leaves: Handle<Arc<AtomicUsize>>, to: usize, depth: usize) {
    leaves.post(to % 3, move |count| match depth {
        0 => _ = count.fetch_add(1, SeqCst),
        _ => (1..=2).for_each(|step| spread(leaves, to + step, depth - 1)),
    });
}

#[test]
fn settle_and_the_end_of_a_run_wait_for_every_post() {
    let (machine, leaves) = (Machine::new(3).unwrap(), Arc::new(AtomicUsize::new(0)));
    for _ in 0..20 {
        let job = |pe: &Pe| {
            let object = pe.object(leaves.clone());
            let handle = object.handle();
            spread(handle, pe.id(), 8);
            pe.settle();
            assert_eq!(leaves.load(SeqCst), 3 << 8);
            pe.barrier();
            if pe.id() == 0 {
                object.call(1, move |_| spread(handle, 2, 8));
            }
        };
        machine.run(job).unwrap();
        assert_eq!((leaves.swap(0, SeqCst), Arc::strong_count(&leaves)), (4 << 8, 1));
    }
}

#[test]
fn a_handler_that_always_posts_again_does_not_starve_its_pe() {
    fn again(is_done: Handle<bool>) {
        is_done.post(0, move |&mut done| _ = (!done).then(|| again(is_done)));
    }
    let job = |pe: &Pe| {
        let is_done = pe.object(false);
        again(is_done.handle());
        pe.barrier();
        is_done.with(|done| *done = true);
    };
    Machine::new(2).unwrap().run(job).unwrap();
}

#[test]
fn waiting_for_an_object_to_change() {
    let job = |wanted: usize| {
        move |pe: &Pe| {
            let count = pe.object(0);
            count.post(0, |count| *count += 1);
            (pe.id() == 0).then(|| count.wait_until(|&count| count == wanted))
        }
    };
    let machine = Machine::new(3).unwrap();
    machine.run(job(3)).unwrap();
    let error = failure(&machine, ErrorKind::Deadlock, job(4));
    assert!(text(&error).contains("PE 0 waits for any PE in `Object::wait_until` at HERE"));
}

#[test]
fn pending_results() {
    let pendings = Machine::new(2).unwrap().run(|pe| {
        let number = pe.object(pe.id());
        let (first, second) = (number.post(0, |n| *n + 10), number.post(1, |n| *n + 20));
        while !second.is_ready() {}
        assert_eq!((number.with(|_| second.wait()), first.wait()), (21, 10));
        number.post(1 - pe.id(), |n| *n)
    });
    assert_eq!(Vec::from_iter(pendings.unwrap().into_iter().map(cenju::Pending::wait)), [1, 0]);
}

#[test]
fn registered_procedures() {
    let visits = Machine::new(3).unwrap().run(|pe| {
        let (visits, own) = (pe.object(0_u32), pe.id());
        let greet = visits.register(move |_, name: String| format!("{name}, this is PE {own}"));
        let walk = visits.register_cyclic(|walk| {
            move |visits, hops: u32| {
                *visits += 1;
                if hops > 0 {
                    walk.post((own + 1) % 3, hops - 1);
                }
            }
        });
        assert_eq!(greet.call(2, "Hello".to_owned()), "Hello, this is PE 2");
        walk.post(0, 10).wait();
        pe.settle();
        visits.with(|visits| *visits)
    });
    assert_eq!(visits.unwrap(), [12, 12, 9]);
}

#[test]
fn a_million_posts_to_a_busy_pe_and_floods_both_ways() {
    let machine = Machine::builder().pes(2).buffer_limit(128 << 10).build().unwrap();
    let token = Arc::new(());
    let counts = machine.run(|pe| {
        let count = pe.object(0);
        if pe.id() == 1 {
            std::thread::sleep(Duration::from_millis(50));
        }
        for _ in 0..[1_000_000, 100_000][pe.id()] {
            let held = token.clone();
            count.post(1 - pe.id(), move |count| {
                *count += usize::from(Arc::strong_count(&held) < 2100 * crate::BACKLOG_SCALE)
            });
        }
        pe.barrier();
        count.with(|count| *count)
    });
    assert_eq!(counts.unwrap(), [100_000, 1_000_000]);
}

#[test]
fn a_handler_cannot_wait_for_room() {
    let machine = Machine::builder().pes(1).buffer_limit(1000).build().unwrap();
    let error = failure(&machine, ErrorKind::Limit, |pe| {
        let handle = pe.object(()).handle();
        handle.post(0, move |()| (0..100_000).for_each(|_| _ = handle.post(0, |()| ())));
    });
    let cause = "its queue to PE 0 is far past the buffer limit of 1000 bytes, and an RPC handler must not block";
    assert_eq!(text(&error), format!("PE 0 called `post` at HERE, but {cause}"));
}

#[test]
fn blocking_or_borrowing_inside_a_callback() {
    let misuse = |job: fn(&Pe)| text(&failure(&Machine::new(1).unwrap(), ErrorKind::Misuse, job));
    let in_handler = misuse(|pe| {
        let object = pe.object(());
        let handle = object.handle();
        object.call(0, move |()| handle.post(0, |()| ()).wait());
    });
    assert_eq!(
        in_handler,
        "PE 0 called `Pending::wait` at HERE, but an RPC handler must not block"
    );
    let by_procedure = misuse(|pe| {
        let procedure = pe.object(()).register(|(), ()| ());
        pe.object(()).post(0, move |()| procedure.call(0, ()));
    });
    assert!(by_procedure.ends_with("`call` at HERE, but an RPC handler must not block"));
    assert!(
        misuse(|pe| pe.object(()).with(|()| pe.barrier()))
            .ends_with("the closure of `with` must not block")
    );
    let twice = misuse(|pe| {
        let (object, other) = (pe.object(()), pe.object(()));
        object.with(|()| other.with(|()| object.with(|()| ())));
    });
    assert_eq!(twice, "PE 0 called `with` at HERE, but the object is already borrowed");
}

#[test]
fn a_panic_in_a_handler_is_its_pes_and_leaves_nothing_behind() {
    let token = Arc::new(());
    let error = failure(&Machine::new(2).unwrap(), ErrorKind::Panic, |pe| {
        let object = pe.object(token.clone());
        if pe.id() == 0 {
            object.post(1, |_| panic!("on purpose"));
        }
        for held in std::iter::repeat_n(token.clone(), 100) {
            object.post(1, move |_| drop(held));
        }
    });
    assert_eq!(
        (error.to_string().as_str(), Arc::strong_count(&token)),
        ("PE 1 panicked in an RPC from PE 0: on purpose", 1)
    );
}

#[test]
fn a_pe_that_serves_after_returning_is_reported_as_returned() {
    let error = failure(&Machine::new(2).unwrap(), ErrorKind::Deadlock, |pe| {
        pe.object(());
        (pe.id() == 0).then(|| pe.barrier())
    });
    assert_eq!(
        text(&error),
        "deadlock: no PE can go on\n  PE 0 waits for PE 1 in `barrier` at HERE\n  PE 1 has returned"
    );
}

#[test]
fn objects_and_procedures_that_differ() {
    let machine = Machine::new(2).unwrap();
    failure(&machine, ErrorKind::Mismatch, |pe| {
        if pe.id() == 0 { _ = pe.object(0_u8) } else { _ = pe.object(0_i8) }
    });
    let error = failure(&machine, ErrorKind::Mismatch, |pe| {
        [pe.object(0), pe.object(0)][pe.id()].register(|_, ()| ());
    });
    assert!(text(&error).ends_with("at HERE with object 2"));
}

#[test]
fn handles_out_of_their_place() {
    let machine = Machine::new(2).unwrap();
    let stale = machine.run(|pe| pe.object(0_u8).handle()).unwrap()[0];
    for machine in [&machine, &Machine::new(2).unwrap()] {
        let error = failure(machine, ErrorKind::Misuse, |pe| {
            pe.object("another type");
            stale.post(0, |_| ());
        });
        assert!(text(&error).ends_with("the handle is of another run, or this one has ended"));
    }
    let panic = std::panic::catch_unwind(|| _ = stale.post(0, |_| ())).unwrap_err();
    assert!(panic.downcast_ref::<String>().unwrap().ends_with("not a PE of a running job"));

    let passed = Mutex::new(None);
    let error = failure(&machine, ErrorKind::Misuse, |pe| {
        let (object, signal) = (pe.object(()), pe.signal());
        if pe.id() == 0 {
            // PE 0 does not wait again, so the post cannot run until PE 1 has tried it.
            *passed.lock().unwrap() = Some(object.post(0, |()| ()));
            signal.add(1, 1);
            loop {
                object.with(|()| std::thread::yield_now());
            }
        }
        signal.wait_until(|count| count == 1);
        let pending = passed.lock().unwrap().take().unwrap();
        pending.wait();
    });
    assert!(text(&error).ends_with("only PE 0, which made the post, can wait for it"));
}
