//! Starts the suite on each transport.

use std::process::{Command, Output};
use std::sync::{Mutex, PoisonError};

const SUITE: [&str; 2] = ["--skip", "launches::"];

#[test]
fn on_threads() {
    for pes in [1, 2, 4] {
        let command = Command::new(std::env::current_exe().unwrap());
        assert_passed(&launch(command, pes, &SUITE), 1);
    }
}

#[cfg(feature = "macros")]
#[test]
fn on_a_grid_of_threads() {
    let command = Command::new(std::env::current_exe().unwrap());
    assert_passed(&launch(command, 12, &["distributed::"]), 1);
}

/// `command` ends in this program, which is to run the tests that `selection` names.
fn launch(mut command: Command, pes: usize, selection: &[&str]) -> Output {
    // Open MPI's launchers race to make and remove one temporary folder.
    static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
    let _turn = ONE_AT_A_TIME.lock().unwrap_or_else(PoisonError::into_inner);
    command.args(selection).args(["--test-threads=1", "--nocapture"]);
    command.env("CENJU_PES", pes.to_string()).envs([("CENJU_GRAIN", "0"), ("RUST_BACKTRACE", "0")]);
    command.output().unwrap_or_else(|cause| panic!("cannot start {command:?}: {cause}"))
}

fn text(output: &Output) -> String {
    String::from_utf8_lossy(&[&output.stdout[..], &output.stderr].concat()).into_owned()
}

#[track_caller]
fn assert_passed(output: &Output, processes: usize) {
    let text = text(output);
    assert!(output.status.success(), "{}\n{text}", output.status);
    assert_eq!(text.matches("; 0 failed;").count(), processes, "{text}");
    assert!(!text.contains("running 0 tests"), "{text}");
}

#[cfg(feature = "mpi")]
mod on_ranks {
    use super::*;

    /// Without single-copy, which containers often forbid, a send also needs its sender to poll.
    const SHARED_MEMORY: &str = "--mca btl self,vader --mca btl_vader_single_copy_mechanism none";
    const TCP: &str = "--mca btl self,tcp --mca btl_tcp_if_include lo";
    /// The time-out only turns a hang into a failure.
    const ALWAYS: &str = "--allow-run-as-root --oversubscribe --bind-to none --timeout 180 \
        --mca pml ob1 --mca oob_tcp_if_include lo --mca odls_base_sigkill_timeout 0";
    /// What Open MPI puts around each of its warnings.
    const RULE: &str = "--------------------------------";

    fn mpirun(ranks: usize, network: &str, selection: &[&str]) -> Output {
        let mut command = Command::new("mpirun");
        command.args(ALWAYS.split_whitespace()).args(network.split_whitespace());
        command.args(["-n", &ranks.to_string()]).arg(std::env::current_exe().unwrap());
        command.env(crate::ON_RANKS, "1");
        launch(command, ranks, selection)
    }

    fn suite_passes(network: &str) {
        for ranks in [1, 2, 4] {
            let output = mpirun(ranks, network, &SUITE);
            assert_passed(&output, ranks);
            assert!(!text(&output).contains(RULE), "{}", text(&output));
        }
    }

    #[test]
    fn through_shared_memory() {
        suite_passes(SHARED_MEMORY);
    }

    #[test]
    fn through_tcp() {
        suite_passes(TCP);
    }

    #[test]
    fn one_rank_ends_the_job() {
        for (case, status, message) in [
            ("a_panic_inside_a_run", 101, "PE 1 panicked: out of range"),
            ("a_panic_before_a_run", 101, "no input"),
            ("a_panic_while_the_other_computes", 101, "cenju: PE 1 exited with status 101"),
            ("a_clean_exit_before_a_run", 1, "cenju: PE 1 exited with status 0, but PE 0 is in"),
            ("an_exit_inside_a_run", 7, "cenju: PE 1 exited with status 7"),
        ] {
            let case = format!("exits::{case}");
            let output = mpirun(2, SHARED_MEMORY, &["--ignored", "--exact", &case]);
            let text = text(&output);
            assert_eq!(output.status.code(), Some(status), "{case}: {text}");
            assert!(text.contains(message), "{case}: {text}");
        }
    }

    #[test]
    fn a_static_machine_exits_cleanly_with_or_without_a_launcher() {
        let case = ["--ignored", "--exact", "exits::a_machine_is_never_dropped"];
        assert_passed(&mpirun(2, SHARED_MEMORY, &case), 2);
        let mut alone = Command::new(std::env::current_exe().unwrap());
        alone.env("OMPI_MCA_ess_singleton_isolated", "1").env("OMPI_MCA_btl", "self");
        assert_passed(&launch(alone, 1, &case), 1);
    }

    #[test]
    fn the_program_may_own_mpi() {
        let case = ["--ignored", "--exact", "exits::the_program_finalises"];
        assert_passed(&mpirun(2, SHARED_MEMORY, &case), 2);
    }
}
