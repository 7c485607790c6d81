use std::thread::sleep;
use std::time::Duration;

use cenju::{ErrorKind, Pe};

use crate::{failure, next, pattern, pes, previous, run};

/// Long enough for the ranks that wait to start looking for a deadlock.
const NAP: Duration = Duration::from_millis(40);

fn assert_reports(job: fn(&Pe), wait_of: impl Fn(usize) -> String) {
    let lines = (0..pes()).map(|pe| format!("\n  PE {pe} waits {}", wait_of(pe)));
    let expected = format!("deadlock: no PE can go on{}", String::from_iter(lines));
    assert_eq!(failure(ErrorKind::Deadlock, job), expected);
}

#[test]
fn a_cycle_of_waits_is_reported_with_its_lines() {
    let next_of = |pe| (pe + 1) % pes();
    assert_reports(
        |pe| pe.send(next(pe), &pattern(0, 100_000)),
        |pe| format!("for PE {} in `send::<u64>` at HERE", next_of(pe)),
    );
    assert_reports(
        |pe| {
            pe.tagged(1).send_async(previous(pe), &[0]);
            pe.tagged(2).recv(next(pe), &mut [0]);
        },
        |pe| format!("for PE {} in `Tagged::recv::<i32>` at HERE, with tag 2", next_of(pe)),
    );
}

#[test]
fn a_collective_names_the_members_that_have_not_come() {
    if pes() < 3 {
        return;
    }
    let text = failure(ErrorKind::Deadlock, |pe| {
        let group = pe.split(usize::from(pe.id() < 3));
        // A wave that has begun must not hide a later deadlock.
        sleep(NAP * u32::from(pe.id() == 1));
        match pe.id() {
            1 => _ = pe.signal().wait_until(|count| count > 0),
            0 | 2 => {
                pe.signal();
                group.barrier();
            }
            _ => _ = pe.signal(),
        }
    });
    let waits = "deadlock: no PE can go on\n  PE 0 and PE 2 wait for PE 1 in `Group::barrier` at HERE\n  \
        PE 1 waits for any PE in `wait_until` at HERE";
    assert!(text.starts_with(waits) && text.ends_with("returned") == (pes() > 3), "{text}");
}

#[test]
fn a_slow_pe_is_no_deadlock() {
    run(|pe| {
        // At any time one PE sleeps, and each of the others waits or has returned.
        for lap in 0..2 {
            if (lap, pe.id()) != (0, 0) {
                assert_eq!(pe.recv_vec::<usize>(previous(pe)), [previous(pe)]);
            }
            sleep(NAP);
            if (lap, next(pe)) != (1, 0) {
                pe.send_async(next(pe), &[pe.id()]);
            }
        }
    });
}
