//! The turn of ordered updates, and the waits of a doacross.
//!
//! loom cannot see the arrays, so each use of an element is mirrored on a [`Plain`].

use std::panic::resume_unwind;

use cenju::__private::probes::*;
use cenju::__private::{
    DoacrossPlan, DoacrossSite, Int, LoopSite, Methods, Original, Site, Step, Type, Worker, run_on,
};

use crate::regions::panic_of;
use crate::{Plain, model, pes};

/// Each iteration appends its number to the digits of `cell`, and to those of the result, `updates` times.
fn append(
    worker: Worker<'_>,
    (trips, updates): (i64, usize),
    is_in_blocks: bool,
    cell: &Plain,
    fails: i64,
) -> Option<usize> {
    static SITE: LoopSite = LoopSite::new();
    let (known, entry) = (Type::<usize>::UNKNOWN.number(), Type::<usize>::UNKNOWN);
    let update = |value: usize, digit: usize| {
        cell.set(cell.get() * 8 + digit);
        value * 8 + digit
    };
    let digits = |start: Int, end: Int| {
        let checked = (start.0..end.0).inspect(move |&digit| {
            if digit == fails {
                resume_unwind(Box::new(digit as usize))
            }
        });
        checked.flat_map(move |digit| std::iter::repeat_n(digit as usize, updates))
    };
    let (whole, methods) =
        ((Int(1), Int(trips + 1), false), Methods::NONE.log(false, entry, false));
    let mut ordered =
        worker.ordered(&SITE, whole, (methods, is_in_blocks), [known.bits(&0)]).ok()?;
    while let Some(step) = ordered.__cenju_next().ok()? {
        match step {
            Step::Prepare => ordered.__cenju_apply_with(|entries, [value]| {
                // SAFETY: the entries are `usize`s, and are used only here.
                let digits = unsafe { entries.of(entry) }.map(|own| *own.0);
                [known.bits(&digits.fold(known.value(value), update))]
            }),
            Step::Run(start, end) => {
                worker.reach(1, start).ok()?;
                let value =
                    digits(start, end).fold(known.value(ordered.__cenju_values()[0]), update);
                ordered.__cenju_leave([known.bits(&value)]).ok()?;
            }
            Step::Log(start, end) => {
                worker.reach(1, start).ok()?;
                // SAFETY: the log is for `usize`s.
                digits(start, end).for_each(|digit| unsafe {
                    ordered.__cenju_cursor().__cenju_push(entry, digit)
                });
            }
        }
    }
    Some(known.value(ordered.__cenju_values()[0]))
}

#[test]
fn updates_are_applied_in_order() {
    for (count, preemptions, sizes, is_in_blocks, expected) in [
        (2, 2, (4, 1), false, 0o1234),
        (3, 1, (3, 1), false, 0o123),
        (3, 1, (2, 1), true, 0o12),
        // The log fills up in the midst of an iteration.
        (2, 1, (2, 6), false, 0o111111_222222),
    ] {
        model(pes(count), preemptions, move |machine| {
            let cell = Plain::several(1);
            run_on(machine, |worker| {
                assert_eq!(append(worker, sizes, is_in_blocks, &cell[0], 0), Some(expected))
            })
            .unwrap();
            assert_eq!(cell[0].get(), expected);
        });
    }
}

#[test]
fn a_loop_does_not_disturb_the_result_of_the_one_before() {
    model(pes(2), 2, |machine| {
        let cells = Plain::several(3);
        let body = |worker: Worker<'_>| {
            let results = [1, 2, 1]
                .into_iter()
                .zip(&cells)
                .map(|(trips, cell)| append(worker, (trips, 1), false, cell, 0));
            assert_eq!(Vec::from_iter(results), [0o1, 0o12, 0o1].map(Some));
        };
        run_on(machine, body).unwrap();
    });
}

#[test]
fn the_updates_before_a_panic_are_applied() {
    for (fails, expected) in [(1, 0), (3, 0o12), (4, 0o123)] {
        model(pes(2), 1, move |machine| {
            let cells = Plain::several(2);
            assert_eq!(
                panic_of(machine, |worker| _ = append(worker, (4, 1), false, &cells[0], fails)),
                fails as usize
            );
            assert_eq!(cells[0].get(), expected);
            run_on(machine, |worker| {
                assert_eq!(append(worker, (2, 1), false, &cells[1], 0), Some(0o12))
            })
            .unwrap();
        });
    }
}

/// Row `i` becomes 10 more than row `sources[i]`. The chunks begin at 0, 3, 5 and 8.
fn sweep(count: usize, preemptions: usize, sources: &'static [usize]) {
    static SITES: (Site, DoacrossSite) =
        (Site::new("model", "", 0, false, Original::Never, false), DoacrossSite::new());
    model(pes(count), preemptions, move |machine| {
        let (mut rows, mirror) = (Vec::from_iter(0..sources.len()), Plain::several(sources.len()));
        let mut expected = rows.clone();
        sources.iter().enumerate().for_each(|(row, &source)| expected[row] = expected[source] + 10);
        let borrowed = (&&__array::<_, 1, true>(&rows))
            .__cenju_borrower()
            .borrow(&mut rows, 0, "")
            .ok()
            .unwrap();
        let (view, ty) = (borrowed.__cenju_view(), Type::<usize>::UNKNOWN);
        let (plan, whole) = (DoacrossPlan::of(view), (Int(0), Int(sources.len() as i64), false));
        // SAFETY: each iteration writes its own row, and reads another where it is told to.
        let body = |worker: Worker<'_>| unsafe {
            let mut doacross =
                worker.doacross((&SITES.0, &SITES.1), whole, (view, Int(0)), &plan).unwrap();
            while let Some((start, end)) = doacross.__cenju_next().unwrap() {
                for row in start.to(end) {
                    let source = Int(sources[row.0 as usize] as i64);
                    let (found, place) =
                        doacross.__cenju_cursor().__cenju_locate::<false>(view, source, row);
                    if found.pointer(ty, [place]) == view.pointer(ty, [source]) {
                        mirror[source.0 as usize].get();
                    }
                    *view.at_mut(ty, [row]) = found.at(ty, [place]) + 10;
                    mirror[row.0 as usize].set(1);
                }
            }
        };
        run_on(machine, body).unwrap();
        drop(borrowed);
        assert_eq!(rows, expected);
    });
}

#[test]
fn a_read_waits_for_an_earlier_row_and_finds_a_later_one_unchanged() {
    sweep(2, 2, &[3, 4, 1, 0, 2]);
    sweep(2, 1, &[3, 5, 1, 0, 6, 4, 8, 2, 3]);
    sweep(3, 1, &[0, 5, 3, 5, 1, 2]);
}
