//! The protocols that only generated code uses.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use cenju::__private::{
    Int, IntegerSums, Shares, Task, Throttle, Type, Work, Worker, report_if_earliest, run_catching,
    run_on,
};
use cenju::{ErrorKind, Machine};

use crate::{Plain, fail, model, pes};

fn rank(worker: Worker<'_>, pes: usize) -> usize {
    worker.block(Int(0), Int(pes as i64)).0.0 as usize
}

/// In each step every PE writes a cell, and then reads its neighbours'.
fn exchange_halos(machine: &Machine, steps: usize) {
    let count = machine.pes();
    let cells = [(); 2].map(|()| Plain::several(count));
    let body = |worker: Worker<'_>| {
        let rank = rank(worker, count);
        for step in 1..=steps {
            cells[step % 2][rank].set(step);
            worker.meet_neighbours(Int(0), Int(count as i64), 1).unwrap();
            for cell in &cells[step % 2][rank.saturating_sub(1)..count.min(rank + 2)] {
                assert_eq!(cell.get(), step);
            }
        }
    };
    run_on(machine, body).unwrap();
}

/// Each stage counts its visits to the columns that it lists, or skips the inner loop.
fn sweep(worker: Worker<'_>, cells: &[Plain], stages: &[Option<(i64, i64)>]) -> Option<()> {
    let mut pipeline = worker
        .pipeline((Int(0), Int(stages.len() as i64), 1), (Int(0), Int(cells.len() as i64), 1));
    while let Some((Int(stage), _)) = pipeline.__cenju_next_stage().ok()? {
        let Some((start, end)) = stages[stage as usize] else { continue };
        pipeline.__cenju_narrow(Int(start), Int(end));
        while let Some((Int(column), _)) = pipeline.__cenju_next_step().ok()? {
            let visits = |column| {
                let earlier = stages[..stage as usize].iter().flatten();
                earlier.filter(|(start, end)| (start..end).contains(&&column)).count()
            };
            let cell = &cells[column as usize];
            assert_eq!(cell.get(), visits(column));
            cell.set(cell.get() + 1);
        }
    }
    Some(())
}

/// Every chunk of each loop must be taken once.
fn take_tickets(machine: &Machine, loops: &[usize]) {
    let cells: Vec<_> = loops.iter().map(|&chunks| Plain::several(chunks)).collect();
    let body = |worker: Worker<'_>| {
        for cells in &cells {
            for (Int(chunk), _) in worker.self_scheduled(Int(0), Int(cells.len() as i64), false) {
                cells[chunk as usize].set(cells[chunk as usize].get() + 1);
            }
        }
    };
    run_on(machine, body).unwrap();
    assert!(cells.iter().flatten().all(|cell| cell.get() == 1));
}

/// Two tasks, and then two that read both. Each PE must pass through all four.
fn butterfly(worker: Worker<'_>, run: impl Fn(usize)) -> Option<()> {
    const TASKS: &[Task; 4] = &[
        Task { strand: 0, inputs: &[] },
        Task { strand: 1, inputs: &[] },
        Task { strand: 2, inputs: &[0, 1] },
        Task { strand: 3, inputs: &[0, 1] },
    ];
    let task_schedule = worker.task_schedule(TASKS, || [Work::serial(1e6); 4]);
    let mut lane = task_schedule.__cenju_runner(worker).ok()?;
    for task in 0..TASKS.len() {
        if lane.__cenju_begin().ok()? {
            worker.reach(task as u32, Int(0)).ok()?;
            run(task);
            lane.__cenju_end();
        }
    }
    lane.finish();
    worker.barrier().ok()
}

fn run_butterflies(machine: &Machine, rounds: usize) {
    let (cells, ranks) = (Plain::several(4), Plain::several(4));
    let body = |worker: Worker<'_>| {
        for round in 1..=rounds {
            let run = |task: usize| {
                assert!(task < 2 || cells[..2].iter().all(|input| input.get() == round));
                cells[task].set(cells[task].get() + 1);
                ranks[task].set(rank(worker, machine.pes()));
            };
            butterfly(worker, run).unwrap();
        }
    };
    run_on(machine, body).unwrap();
    assert!(cells.iter().all(|cell| cell.get() == rounds));
    assert_ne!(ranks[0].get(), ranks[1].get());
}

#[test]
fn tasks_wait_for_their_inputs() {
    model(pes(2), 2, |machine| run_butterflies(machine, 2));
    model(pes(3), 1, |machine| run_butterflies(machine, 1));
}

/// Runs a region that panics with a number, and returns that.
pub fn panic_of(machine: &Machine, body: impl Fn(Worker<'_>) + Sync) -> usize {
    let payload = catch_unwind(AssertUnwindSafe(|| run_catching(machine, body))).unwrap_err();
    *payload.downcast().unwrap()
}

#[test]
fn the_earliest_task_that_panics_is_the_failure() {
    for culprits in [[0, 1], [1, 2], [2, 3], [3, 3]] {
        model(pes(2), 1, move |machine| {
            let run = |task: usize| {
                if culprits.contains(&task) {
                    resume_unwind(Box::new(task));
                }
            };
            let body = |worker: Worker<'_>| assert!(butterfly(worker, run).is_none());
            assert_eq!(panic_of(machine, body), culprits[0]);
        });
    }
}

/// The PEs take the iterations cyclically, and then pass a barrier. Those of `culprits` call the
/// hook and panic.
#[test]
fn earlier_iterations_finish_and_the_caller_reports_the_earliest_panic() {
    for (count, culprits) in [(2, [1, 2]), (2, [2, 3]), (2, [3, 3]), (3, [2, 2])] {
        model(pes(count), 1, move |machine| {
            let (cells, reports) = (Plain::several(4), Plain::several(4));
            let caller = loom::thread::current().id();
            let body = |worker: Worker<'_>| {
                for iteration in (rank(worker, count)..4).step_by(count) {
                    if worker.reach(1, Int(iteration as i64)).is_err() {
                        return;
                    }
                    if culprits.contains(&iteration) {
                        let report = || {
                            assert_eq!(loom::thread::current().id(), caller);
                            reports[iteration].set(reports[iteration].get() + 1);
                        };
                        // SAFETY: all that it captures is `Sync`.
                        unsafe { report_if_earliest(&report, None) };
                        resume_unwind(Box::new(iteration));
                    }
                    cells[iteration].set(1);
                }
                assert!(worker.barrier().is_err());
            };
            assert_eq!(panic_of(machine, body), culprits[0]);
            assert!(cells[..culprits[0]].iter().all(|cell| cell.get() == 1));
            assert!((0..4).all(|own| reports[own].get() == usize::from(own == culprits[0])));
            exchange_halos(machine, 1);
        });
    }
}

#[test]
fn neighbours() {
    model(pes(2), 2, |machine| exchange_halos(machine, 3));
    model(pes(3), 1, |machine| exchange_halos(machine, 2));
}

#[test]
fn a_pipeline_comes_round_to_the_first_pe() {
    model(pes(2), 2, |machine| {
        let cells = Plain::several(2);
        run_on(machine, |worker| sweep(worker, &cells, &[Some((0, 2)); 3]).unwrap()).unwrap();
    });
}

#[test]
fn a_pipeline_orders_stages_across_one_that_skips_columns() {
    for middle in [None, Some((0, 1)), Some((1, 2))] {
        model(pes(3), 1, move |machine| {
            let (cells, stages) = (Plain::several(2), [Some((0, 2)), middle, Some((0, 2))]);
            run_on(machine, |worker| sweep(worker, &cells, &stages).unwrap()).unwrap();
        });
    }
}

#[test]
fn marks_agree_after_a_pipeline() {
    // With one stage, the second PE goes straight to the end.
    for stages in 1..=2 {
        model(pes(2), 2, move |machine| {
            let cells = Plain::several(1);
            let body = |worker: Worker<'_>| {
                sweep(worker, &cells, &vec![Some((0, 1)); stages]).unwrap();
                worker.meet_neighbours(Int(0), Int(2), 1).unwrap();
                assert_eq!(cells[0].get(), stages);
            };
            run_on(machine, body).unwrap();
        });
    }
}

#[test]
fn periods_meet() {
    model(pes(2), 2, |machine| {
        let cells = Plain::several(2);
        // The second PE has no part of the last period, and the first reads what it wrote.
        let body = |worker: Worker<'_>| {
            let mut periods = worker.periods(Int(0), Int(70), Int(64), true);
            while let Some((Int(start), _)) = periods.__cenju_next().unwrap() {
                match start {
                    64 => assert!(cells.iter().all(|cell| cell.get() == 1)),
                    _ => cells[start as usize / 32].set(1),
                }
            }
        };
        run_on(machine, body).unwrap();
    });
}

/// In each sweep the PEs take turns to count its cell up.
fn take_turns(
    worker: Worker<'_>,
    count: usize,
    cells: &[Plain],
    directions: &[bool],
) -> Option<()> {
    let rank = rank(worker, count);
    for (cell, &is_reversed) in cells.iter().zip(directions) {
        let turn = worker.enter_ordered(is_reversed).ok()?;
        assert_eq!(cell.get(), if is_reversed { count - 1 - rank } else { rank });
        cell.set(cell.get() + 1);
        turn.leave();
    }
    Some(())
}

#[test]
fn a_turn_follows_all_earlier_ones() {
    for (count, preemptions, directions) in
        [(2, 2, &[false, false, true][..]), (3, 1, &[false, true]), (3, 1, &[true, true])]
    {
        model(pes(count), preemptions, move |machine| {
            let cells = Plain::several(directions.len());
            run_on(machine, |worker| take_turns(worker, count, &cells, directions).unwrap())
                .unwrap();
        });
    }
}

#[test]
fn a_checked_sum_passes_from_pe_to_pe() {
    for is_reversed in [false, true] {
        model(pes(2), 2, move |machine| {
            let (cells, sums) = (Plain::several(1), IntegerSums { take_turns: true, is_reversed });
            let body = |worker: Worker<'_>| {
                let turn = usize::from(worker.is_first() == is_reversed);
                let known = Type::<usize>::UNKNOWN.primitive("the sum").unwrap();
                let [sum] =
                    sums.begin(worker, [known.bits(&10)]).unwrap().map(|bits| known.value(bits));
                assert_eq!((sum, cells[0].get()), (10 + turn, turn as _));
                cells[0].set(cells[0].get() + 1);
                let [total] = sums.end(worker, [known.bits(&(sum + 1))]).unwrap();
                assert_eq!(known.value(total), 12);
            };
            run_on(machine, body).unwrap();
        });
    }
}

#[test]
fn a_failure_ends_the_wait_for_a_turn() {
    model(pes(2), 2, |machine| {
        let cells = Plain::several(1);
        let body = |worker: Worker<'_>| {
            if worker.is_first() {
                fail();
            }
            assert!(take_turns(worker, 2, &cells, &[false]).is_none());
        };
        assert_eq!(run_on(machine, body).unwrap_err().kind(), ErrorKind::Panic);
        exchange_halos(machine, 1);
    });
}

/// A time loop with a review before each step but the first, at which the team does as `orders` say.
fn throttled_steps(worker: Worker<'_>, cells: &[Plain], orders: &[bool]) -> Option<()> {
    let mut next = orders.iter();
    let judge = worker.is_first().then(|| Box::new(|_, _| (*next.next().unwrap(), 1_u64)) as _);
    let (mut throttle, mut done) = (Throttle::new(worker, 1, judge), 0);
    for step in 0..=orders.len() {
        if throttle.__cenju_is_due() {
            ([], [done]) = throttle.__cenju_review(([], [done])).ok()?;
            if throttle.__cenju_is_over() {
                break;
            }
        }
        if throttle.__cenju_skips() {
            continue;
        }
        let (Int(start), Int(end)) = throttle.__cenju_worker().block(Int(0), Int(2));
        for cell in &cells[start as usize..end as usize] {
            assert_eq!((cell.get(), done), (step, step));
            cell.set(step + 1);
        }
        done += 1;
    }
    throttle.finish(([], [done])).ok()?;
    assert_eq!(cells[rank(worker, 2)].get(), orders.len() + 1);
    Some(())
}

#[test]
fn a_pe_sits_out_steps_and_comes_back() {
    for orders in [&[false, true][..], &[true, false], &[false, false, true]] {
        model(pes(2), 1, move |machine| {
            let cells = Plain::several(2);
            run_on(machine, |worker| throttled_steps(worker, &cells, orders).unwrap()).unwrap();
        });
    }
}

#[test]
fn tickets_across_two_loops() {
    model(pes(2), 3, |machine| take_tickets(machine, &[2, 2]));
    model(pes(3), 1, |machine| take_tickets(machine, &[1, 2]));
}

#[test]
fn a_failure_ends_the_wait_for_a_mark() {
    for culprit in 0..2 {
        for is_pipeline in [false, true] {
            model(pes(2), 2, move |machine| {
                let cells = Plain::several(1);
                let body = |worker: Worker<'_>| {
                    if rank(worker, 2) == culprit {
                        fail();
                    }
                    match is_pipeline {
                        true => assert!(sweep(worker, &cells, &[Some((0, 1)); 3]).is_none()),
                        false => assert!(worker.meet_neighbours(Int(0), Int(2), 1).is_err()),
                    }
                };
                assert_eq!(run_on(machine, body).unwrap_err().kind(), ErrorKind::Panic);
                exchange_halos(machine, 1);
            });
        }
    }
}

#[test]
fn a_failure_leaves_no_tickets_behind() {
    model(pes(2), 1, |machine| {
        let body = |worker: Worker<'_>| {
            if worker.is_first() && worker.self_scheduled(Int(0), Int(2), false).next().is_some() {
                fail();
            }
        };
        assert_eq!(run_on(machine, body).unwrap_err().kind(), ErrorKind::Panic);
        take_tickets(machine, &[2]);
    });
}

#[test]
fn an_absent_neighbour_is_a_deadlock() {
    model(pes(2), 2, |machine| {
        let body = |worker: Worker<'_>| {
            assert!(worker.is_first() || worker.meet_neighbours(Int(0), Int(2), 1).is_err());
        };
        let error = run_on(machine, body).unwrap_err();
        assert!(error.to_string().contains("PE 1 waits for PE 0 in `meet_neighbours`"), "{error}");
    });
}

#[test]
fn each_batch_is_taken_once() {
    for (count, batches) in [(2, 3), (3, 2)] {
        model(pes(count), 2, move |machine| {
            let (shares, cells) = (Shares::new(batches, count), Plain::several(batches));
            let batch = |number: usize| cells[number].set(cells[number].get() + 1);
            run_on(machine, |worker| shares.work(worker, &batch).unwrap()).unwrap();
            assert!(cells.iter().all(|cell| cell.get() == 1));
        });
    }
}

#[test]
fn the_batches_before_a_panic_finish() {
    for culprits in [[1, 2], [2, 3], [3, 3]] {
        model(pes(2), 1, move |machine| {
            let (shares, cells) = (Shares::new(4, 2), Plain::several(4));
            let batch = |number: usize| match culprits.contains(&number) {
                true => resume_unwind(Box::new(number)),
                false => cells[number].set(1),
            };
            assert_eq!(panic_of(machine, |worker| _ = shares.work(worker, &batch)), culprits[0]);
            assert!(cells[..culprits[0]].iter().all(|cell| cell.get() == 1));
        });
    }
}
