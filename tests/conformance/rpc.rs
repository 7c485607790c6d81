use cenju::{ErrorKind, Machine, Pe};

use crate::{failure, is_on_ranks, machine, next, pattern, pes, previous, run};

#[test]
fn procedures_take_and_give_values() {
    run(|pe| {
        let echo = pe.object(pe.id()).register(|&mut id, (name, data): (String, Vec<u64>)| {
            (format!("{name} at {id}"), data)
        });
        for to in 0..pe.count() {
            let data = pattern(to, 3000 * to);
            let pending = echo.post(to, ("post".to_owned(), data.clone()));
            let called = echo.call(to, ("call".to_owned(), data.clone()));
            assert!(called == (format!("call at {to}"), data.clone()));
            assert!(pending.wait() == (format!("post at {to}"), data));
        }
    });
}

#[test]
fn posts_have_run_when_anyone_leaves_a_barrier() {
    run(|pe| {
        let add = pe.object(0).register(|total, amount: usize| {
            *total += amount;
            *total
        });
        for round in 1..20 {
            (0..pe.count()).for_each(|to| _ = add.post(to, 1));
            pe.barrier();
            assert_eq!(add.call((pe.id() + round) % pe.count(), 0), round * pe.count());
            pe.barrier();
        }
    });
}

#[test]
fn posts_have_run_when_a_later_message_or_signal_is_received() {
    run(|pe| {
        let (log, signal) = (pe.object(Vec::new()), pe.signal());
        let append = log.register(|log, entry: u8| log.push(entry));
        append.post(next(pe), 1);
        pe.send_async(next(pe), &[0]);
        pe.recv(previous(pe), &mut [0]);
        assert!(log.with(|log| log.starts_with(&[1])));
        append.post(next(pe), 2);
        signal.add(next(pe), 1);
        signal.wait_until(|count| count == 1);
        assert!(log.with(|log| log.starts_with(&[1, 2])));
        append.post(next(pe), 3);
        log.wait_until(|log| *log == [1, 2, 3]);
    });
}

#[test]
fn settle_waits_for_chains_of_posts() {
    run(|pe| {
        let (visits, to) = (pe.object(0), next(pe));
        let hop = visits.register_cyclic(|hop| {
            move |visits: &mut u32, left: u32| {
                *visits += 1;
                if left > 1 {
                    hop.post(to, left - 1);
                }
            }
        });
        hop.post(to, 25);
        pe.settle();
        assert_eq!(visits.with(|visits| *visits), 25);
    });
}

#[test]
fn a_post_has_its_result_when_the_run_ends() {
    let job = |pe: &Pe| (next(pe), pe.object(pe.id()).register(|id, ()| *id).post(next(pe), ()));
    for (target, pending) in machine().run(job).unwrap() {
        assert_eq!(pending.wait(), target);
    }
}

#[test]
fn floods_of_posts_and_puts_get_through_a_small_buffer() {
    const FLOOD: usize = 1000;
    for limit in [0, 50_000] {
        let job = |pe: &Pe| {
            let (count, block, mut last) = (pe.object(0), pe.alloc(1), [0]);
            let step = count.register(|count, index: usize| {
                assert_eq!(*count, index);
                *count += 1;
            });
            for index in 0..FLOOD {
                step.post(next(pe), index);
                block.put(previous(pe), 0, &[index]);
            }
            pe.barrier();
            block.read(0, &mut last);
            assert_eq!((count.with(|count| *count), last), (FLOOD, [FLOOD - 1]));
        };
        Machine::builder().pes(pes()).buffer_limit(limit).build().unwrap().run(job).unwrap();
    }
}

#[test]
fn closures_stay_in_their_process() {
    run(|pe| assert_eq!(pe.object(pe.id()).call(pe.id(), |id| *id), pe.id()));
    let jobs: [fn(&Pe); 2] = [
        |pe| assert_eq!(pe.object(pe.id()).call(next(pe), |id| *id), next(pe)),
        |pe| assert_eq!(pe.object(pe.id()).post(next(pe), |id| *id).wait(), next(pe)),
    ];
    for job in jobs {
        if is_on_ranks() && pes() > 1 {
            let text = failure(ErrorKind::Misuse, job);
            assert!(text.contains("closures cannot cross processes: `register`"), "{text}");
        } else {
            run(job);
        }
    }
}
