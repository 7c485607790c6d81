use std::sync::Arc;

use cenju::{ErrorKind, Pe};

use crate::{Plain, fail, model, pes};

#[test]
fn two_pes_call_each_other() {
    model(pes(2), 2, |machine| {
        let answers = machine.run(|pe| pe.object(pe.id()).call(1 - pe.id(), |owner| *owner));
        assert_eq!(answers.unwrap(), [1, 0]);
    });
}

#[test]
fn a_post_carries_plain_data_there_and_back() {
    model(pes(2), 2, |machine| {
        let cells = Arc::new(Plain::several(1));
        let job = |pe: &Pe| {
            let object = pe.object(cells.clone());
            if pe.id() == 0 {
                cells[0].set(1);
                let pending = object.post(1, |cells| cells[0].set(cells[0].get() + 1));
                while !pending.is_ready() {}
                assert_eq!(cells[0].get(), 2);
                assert_eq!(object.post(1, |_| 3).wait(), 3);
            }
        };
        machine.run(job).unwrap();
    });
}

#[test]
fn a_run_outlasts_a_chain_of_posts() {
    model(pes(2), 2, |machine| {
        let cells = Arc::new(Plain::several(1));
        let job = |pe: &Pe| {
            let handle = pe.object(cells.clone()).handle();
            if pe.id() == 0 {
                handle.post(1, move |_| {
                    _ = handle.post(0, move |_| _ = handle.post(1, |cells| cells[0].set(1)))
                });
            }
        };
        machine.run(job).unwrap();
        assert_eq!(cells[0].get(), 1);
    });
}

#[test]
fn a_handler_fails_while_its_caller_waits() {
    model(pes(2), 2, |machine| {
        let job = |pe: &Pe| {
            let object = pe.object(());
            (pe.id() == 0).then(|| object.call(1, |()| -> u8 { fail() }))
        };
        assert_eq!(machine.run(job).unwrap_err().kind(), ErrorKind::Panic);
    });
}
