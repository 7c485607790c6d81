//! The first caller's cores are not every caller's.

use super::harness::{Case, PES, case, on_pes, on_thread, own_status, pes_in_use, status_of_pes};

pub const CASES: &[Case] = &[
    case!(a_pinned_first_caller_leaves_no_threads),
    case!(a_pinned_first_caller_does_not_decide_the_count, set_up: |command| {
        command.env_remove("CENJU_PES");
    }),
    case!(a_caller_that_pins_itself_after_counting, set_up: |command| {
        command.env_remove("CENJU_PES");
    }),
    case!(a_pinned_caller_with_a_large_stack),
];

const MASK: &str = "Cpus_allowed_list";

fn pin() {
    assert!(core_affinity::set_for_current(core_affinity::get_core_ids().unwrap()[0]));
}

fn pinned_call(stack_size: usize) -> usize {
    on_thread(stack_size, || {
        pin();
        pes_in_use()
    })
}

fn a_pinned_first_caller_leaves_no_threads() {
    assert_eq!(pinned_call(1 << 20), PES);
    assert_eq!(pes_in_use(), PES);
    assert_eq!(status_of_pes(PES - 1, MASK), vec![own_status(MASK); PES - 1]);
}

fn a_pinned_first_caller_does_not_decide_the_count() {
    assert_eq!(pinned_call(1 << 20), 1);
    pes_in_use();
    let others = std::thread::available_parallelism().unwrap().get() - 1;
    assert_eq!(status_of_pes(others, MASK), vec![own_status(MASK); others]);
}

/// In a child, where the count that the thread remembers is there and the machine is not.
fn a_caller_that_pins_itself_after_counting() {
    pes_in_use();
    super::forks::in_child(|| {
        pin();
        assert_eq!(pes_in_use(), 1);
        status_of_pes(0, MASK);
    });
}

fn a_pinned_caller_with_a_large_stack() {
    let cores = || core_affinity::get_core_ids().unwrap().len() as u64;
    pes_in_use();
    assert_eq!(pinned_call(256 << 20), PES);
    assert_eq!(on_pes(cores), [cores(); PES]);
}
