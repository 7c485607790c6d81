//! Runs each case in a process of its own, and lets it look inside a region's PEs.

use std::process::{Command, Output};
use std::time::Duration;

use super::program::{is_emulated, this_program};

/// The PEs of each region, unless a case says otherwise.
pub const PES: usize = 3;

const CHOSEN: &str = "CENJU_TEST_CASE";
/// After so many seconds a process is taken to hang.
pub const DEADLINE: u32 = 120;

pub struct Case {
    pub name: &'static str,
    pub body: fn(),
    /// Changes how the process is started.
    pub set_up: fn(&mut Command),
    pub check: fn(&Output),
    /// Why qemu-user cannot run it.
    pub unless_emulated: Option<&'static str>,
}

macro_rules! case {
    ($body:ident $(, $field:ident: $value:expr)*) => {{
        let usual = super::harness::Case::new(stringify!($body), $body);
        super::harness::Case { $($field: $value,)* ..usual }
    }};
}
pub(super) use case;

impl Case {
    pub const fn new(name: &'static str, body: fn()) -> Self {
        Self { name, body, set_up: |_| (), check: succeeds, unless_emulated: None }
    }
}

pub fn succeeds(output: &Output) {
    assert!(output.status.success(), "{}\n{}", output.status, stderr(output));
}

pub fn stderr(output: &Output) -> String {
    String::from_utf8_lossy(&output.stderr).into_owned()
}

pub fn default_settings(command: &mut Command) {
    command.env_remove("CENJU_PES").env_remove("CENJU_GRAIN");
}

pub fn run(groups: &[&[Case]]) {
    let mut cases = groups.iter().copied().flatten();
    if let Ok(name) = std::env::var(CHOSEN) {
        // SAFETY: it has no precondition.
        unsafe { libc::alarm(DEADLINE) };
        return (cases.find(|case| case.name == name).unwrap().body)();
    }
    let (flags, filters): (Vec<_>, Vec<_>) =
        std::env::args().skip(1).partition(|argument| argument.starts_with('-'));
    if flags.iter().any(|flag| flag == "--ignored") {
        return;
    }
    if flags.iter().any(|flag| flag == "--list") {
        return cases.for_each(|case| println!("{}: test", case.name));
    }
    let is_wanted = |name: &str| filters.is_empty() || filters.iter().any(|own| name.contains(own));
    let mut have_passed = true;
    for case in cases.filter(|case| is_wanted(case.name)) {
        if let Some(reason) = case.unless_emulated.filter(|_| is_emulated()) {
            println!("test {} ... ignored, {reason}", case.name);
            continue;
        }
        let mut command = this_program();
        command.env(CHOSEN, case.name).env("CENJU_PES", PES.to_string()).env("CENJU_GRAIN", "0");
        super::stacks::start_with_limit(&mut command, 8 << 20);
        (case.set_up)(&mut command);
        let output = command.output().unwrap();
        let has_passed = std::panic::catch_unwind(|| (case.check)(&output)).is_ok();
        println!("test {} ... {}", case.name, if has_passed { "ok" } else { "FAILED" });
        have_passed &= has_passed;
    }
    assert!(have_passed);
}

/// What `probe` gives on each thread that a region uses, the caller's first.
pub fn on_pes(probe: fn() -> u64) -> Vec<u64> {
    /// The rows of a lone loop of calls would go to whichever PE asked first.
    #[cenju::parallel(require, pure(ask, thread_id))]
    fn survey(threads: &mut [i32], answers: &mut [u64], probe: Probe) {
        for i in 0..answers.len() {
            answers[i] = ask(probe);
        }
        for i in 0..answers.len() {
            threads[i] = thread_id();
        }
    }

    #[derive(Clone, Copy)]
    struct Probe(fn() -> u64);

    fn ask(Probe(probe): Probe) -> u64 {
        probe()
    }

    let (mut threads, mut answers) = ([0; 48], [0; 48]);
    survey(&mut threads, &mut answers, Probe(probe));
    let mut answers = Vec::from_iter(threads.into_iter().zip(answers));
    answers.sort_by_key(|&(thread, _)| (thread != thread_id(), thread));
    answers.dedup_by_key(|&mut (thread, _)| thread);
    answers.into_iter().map(|(_, answer)| answer).collect()
}

pub fn pes_in_use() -> usize {
    on_pes(|| 0).len()
}

pub fn thread_id() -> i32 {
    // SAFETY: it has no precondition.
    unsafe { libc::gettid() }
}

/// Waits until the process has `count` threads of PEs, and returns a field of each one's status.
pub fn status_of_pes(count: usize, field: &str) -> Vec<String> {
    // A thread that has been told to end takes a moment to do so.
    for _ in 0..1000 {
        let tasks = std::fs::read_dir("/proc/self/task").unwrap();
        let fields: Vec<_> = tasks
            .filter_map(|task| std::fs::read_to_string(task.ok()?.path().join("status")).ok())
            .filter(|status| field_of(status, "Name").starts_with("PE "))
            .map(|status| field_of(&status, field))
            .collect();
        if fields.len() == count {
            return fields;
        }
        std::thread::sleep(Duration::from_millis(10));
    }
    panic!("the PEs never came to have {count} threads");
}

pub fn own_status(field: &str) -> String {
    field_of(&std::fs::read_to_string("/proc/thread-self/status").unwrap(), field)
}

fn field_of(status: &str, name: &str) -> String {
    let value = status.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(':'));
    value.unwrap_or_default().trim().to_owned()
}

pub fn on_thread<R: Send>(stack_size: usize, body: impl FnOnce() -> R + Send) -> R {
    let builder = std::thread::Builder::new().stack_size(stack_size);
    std::thread::scope(|scope| builder.spawn_scoped(scope, body).unwrap().join().unwrap())
}

/// A schedule's two tasks, on two PEs. It returns what `probe` gives in each.
pub fn in_schedule(machine: &cenju::Machine, probe: fn() -> u64) -> [u64; 2] {
    let mut graph = cenju::Graph::new();
    (0..2).for_each(|_| _ = graph.add(900.0, []));
    let schedule = cenju::Scheduler::new().pes(2).schedule(&graph, machine).unwrap();
    let mut values = [0; 2];
    schedule.repeat(machine, 1, &mut values, |_, _, value, _| *value = probe()).unwrap();
    values
}
