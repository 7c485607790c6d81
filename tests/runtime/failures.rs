use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use cenju::{Error, ErrorKind, Machine, Pe};

use crate::machines;

/// Runs a job that must fail, and checks that the machine works afterwards.
#[track_caller]
pub fn failure<R: Send>(
    machine: &Machine,
    kind: ErrorKind,
    job: impl Fn(&Pe) -> R + Sync,
) -> Error {
    let error = machine.run(job).err().expect("the job should fail");
    assert_eq!(error.kind(), kind, "{error}");
    let afterwards = machine.run(|pe| {
        let (own, posts) = (pe.id(), pe.object(0));
        for to in 0..pe.count() {
            pe.send_async(to, &[own]);
            posts.post(to, |count| *count += 1);
        }
        assert!((0..pe.count()).all(|from| crate::messages::take(pe, from) == from));
        [pe.all_reduce(1, |a, b| a + b), pe.all_reduce(1, |a, b| a + b), posts.with(|count| *count)]
    });
    assert_eq!(afterwards.unwrap(), vec![[machine.pes(); 3]; machine.pes()]);
    error
}

/// The message with each `file:line:column` of these tests replaced by `HERE`.
pub fn text(error: &Error) -> String {
    let place = regex_lite::Regex::new(r"tests.runtime.\w+\.rs:\d+:\d+").unwrap();
    place.replace_all(&error.to_string(), "HERE").into_owned()
}

#[test]
fn a_panic_stops_the_others() {
    for machine in machines() {
        for culprit in [0, machine.pes() - 1] {
            let error = failure(&machine, ErrorKind::Panic, |pe| {
                let group = pe.group(pe.id() % 2);
                for round in 0.. {
                    assert!(pe.id() != culprit || round < 3, "round {round}");
                    group.barrier();
                }
            });
            assert_eq!(error.to_string(), format!("PE {culprit} panicked: round 3"));
        }
    }
}

#[test]
fn the_payload_comes_back_and_results_are_dropped() {
    let token = Arc::new(());
    let error = failure(&Machine::new(4).unwrap(), ErrorKind::Panic, |pe| match pe.id() {
        1 => std::panic::panic_any(17_u8),
        _ => token.clone(),
    });
    assert_eq!(error.into_panic().unwrap().downcast_ref(), Some(&17_u8));
    assert_eq!(Arc::strong_count(&token), 1);
}

#[test]
fn a_pe_returns_before_a_barrier() {
    for machine in machines().filter(|machine| machine.pes() == 5) {
        let error =
            failure(&machine, ErrorKind::Deadlock, |pe| (pe.id() != 3).then(|| pe.barrier()));
        let expected = "deadlock: no PE can go on
  PE 0, PE 1, PE 2 and PE 4 wait for PE 3 in `barrier` at HERE
  PE 3 has returned";
        assert_eq!(text(&error), expected);
        assert!(error.into_panic().is_err());
    }
}

#[test]
fn a_group_barrier_meets_the_machines() {
    let error = failure(&Machine::new(12).unwrap(), ErrorKind::Deadlock, |pe| {
        let group = pe.group(0);
        if pe.id() == 0 { group.barrier() } else { pe.barrier() }
    });
    let expected = "deadlock: no PE can go on
  PE 0 waits for PE 1 to PE 11 in `Group::barrier` at HERE
  PE 1 to PE 11 wait for PE 0 in `barrier` at HERE";
    assert_eq!(text(&error), expected);
}

#[test]
fn nobody_passes_mismatched_collectives() {
    for machine in machines().filter(|machine| machine.pes() > 1) {
        for odd_one in 0..machine.pes() {
            let error = failure(&machine, ErrorKind::Mismatch, |pe| {
                if pe.id() == odd_one {
                    pe.barrier()
                } else {
                    _ = pe.all_reduce(1.0, f64::max)
                }
                std::process::abort();
            });
            let text = text(&error);
            assert!(text.contains(&format!("PE {odd_one} called `barrier` at HERE")), "{text}");
            assert!(text.contains("called `all_reduce::<f64>` at HERE"), "{text}");
        }
    }
}

#[test]
fn mismatched_types() {
    let error = failure(&Machine::new(2).unwrap(), ErrorKind::Mismatch, |pe| match pe.id() {
        0 => _ = pe.all_reduce(1_u64, u64::max),
        _ => _ = pe.all_reduce(1_i64, i64::max),
    });
    let expected = "mismatched collectives: PE 0 called `all_reduce::<u64>` at HERE, but PE 1 called `all_reduce::<i64>` at HERE";
    assert_eq!(text(&error), expected);
}

#[test]
fn a_master_out_of_range() {
    let error =
        failure(&Machine::new(2).unwrap(), ErrorKind::Misuse, |pe| _ = pe.group(pe.id() * 2));
    assert_eq!(text(&error), "PE 1 called `group` at HERE, but there is no PE 2: the last is PE 1");
}

#[test]
fn blocking_inside_a_reduction() {
    let error = failure(&Machine::new(2).unwrap(), ErrorKind::Misuse, |pe| {
        pe.all_reduce((), |(), ()| pe.barrier())
    });
    assert!(
        text(&error).ends_with(
            "`barrier` at HERE, but the combining function of a reduction must not block"
        )
    );
}

#[test]
fn catching_the_unwind_does_not_hide_a_failure() {
    failure(&Machine::new(3).unwrap(), ErrorKind::Panic, |pe| {
        assert_ne!(pe.id(), 1);
        for _ in 0..4 {
            assert!(catch_unwind(AssertUnwindSafe(|| pe.barrier())).is_err());
        }
    });
}

#[test]
fn a_barrier_in_a_destructor_does_not_abort() {
    struct Meets<'a>(&'a Pe);

    impl Drop for Meets<'_> {
        fn drop(&mut self) {
            self.0.barrier();
            self.0.group(0).barrier();
            while !self.0.has_failed() && !self.0.try_recv(0, &mut [0]) {}
        }
    }

    failure(&Machine::new(3).unwrap(), ErrorKind::Panic, job_with_a_guard);
    // The destructor's barrier meets a reduction, but the panic is the cause.
    failure(&Machine::new(2).unwrap(), ErrorKind::Panic, |pe| {
        let _meets = Meets(pe);
        assert_ne!(pe.id(), 1);
        pe.all_reduce(1, i32::max)
    });
    // A later panic is not the cause of an earlier one.
    let error = failure(&Machine::new(2).unwrap(), ErrorKind::Panic, |pe| {
        assert_ne!(pe.id(), 1);
        assert!(catch_unwind(AssertUnwindSafe(|| pe.barrier())).is_err());
        let _meets = Meets(pe);
        panic!("later");
    });
    assert!(error.to_string().starts_with("PE 1 panicked"));

    struct RunsAJob;

    impl Drop for RunsAJob {
        fn drop(&mut self) {
            failure(&Machine::new(2).unwrap(), ErrorKind::Panic, job_with_a_guard);
        }
    }

    fn job_with_a_guard(pe: &Pe) {
        assert_ne!(pe.id(), 1);
        let _meets = Meets(pe);
        pe.barrier();
    }

    let outcome = catch_unwind(|| {
        let _runs = RunsAJob;
        panic!("outside any run");
    });
    assert!(outcome.is_err());
}

#[test]
fn a_run_inside_a_run() {
    let (outer, inner) = (Machine::new(2).unwrap(), Machine::new(3).unwrap());
    let job = |_: &Pe| {
        assert_eq!(inner.run(|pe| pe.all_reduce(1, |a, b| a + b)).unwrap(), [3; 3]);
        assert_eq!(
            inner.run(|_| outer.run(|_| ()).unwrap_err().kind()).unwrap(),
            [ErrorKind::Misuse; 3]
        );
        outer.run(|_| ()).unwrap_err().kind()
    };
    assert_eq!(outer.run(job).unwrap(), [ErrorKind::Misuse; 2]);
}
