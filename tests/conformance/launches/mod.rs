//! Starts the suite on each transport.

#[cfg(feature = "mpi")]
mod on_ranks;

use std::process::{Command, Output};
use std::sync::{Mutex, PoisonError};

const SUITE: [&str; 2] = ["--skip", "launches::"];

/// The cases that depend on how the number of PEs factorises, or on the depth of a tree.
const SHAPES: [&str; 3] = ["deadlocks::", "grids::", "reductions::"];

#[test]
fn on_many_threads() {
    assert_passed(&launch(alone(&[]), 12, &SHAPES[1..]), 1);
}

#[test]
fn on_threads() {
    for pes in [1, 2, 4] {
        assert_passed(&launch(alone(&[]), pes, &SUITE), 1);
    }
}

#[cfg(feature = "macros")]
#[test]
fn on_a_grid_of_threads() {
    assert_passed(&launch(alone(&[]), 12, &["distributed::"]), 1);
}

#[test]
fn a_bad_transport_is_reported_once_and_ignored() {
    let selections = [Some("machines::"), cfg!(feature = "macros").then_some("distributed::halos")];
    for selection in selections.into_iter().flatten() {
        let output = launch(alone(&[("CENJU_TRANSPORT", "tcp")]), 2, &[selection]);
        assert_passed(&output, 1);
        let report = r#"cenju: ignoring CENJU_TRANSPORT="tcp": expected auto, threads or mpi"#;
        assert_eq!(text(&output).matches(report).count(), 1, "{}", text(&output));
    }
}

#[cfg(all(feature = "macros", not(feature = "mpi")))]
#[test]
fn the_variable_cannot_give_mpi_without_its_feature() {
    for case in ["machines::machines_take_turns", "distributed::halos"] {
        let output = launch(alone(&[("CENJU_TRANSPORT", "mpi")]), 2, &[case]);
        assert!(!output.status.success() && text(&output).contains("the feature `mpi`"), "{case}");
    }
}

/// This program, with no launcher.
fn alone(variables: &[(&str, &str)]) -> Command {
    let mut command = crate::program::this_program();
    command.envs(variables.iter().copied());
    command
}

/// `command` ends in this program, which is to run the tests that `selection` names.
fn launch(mut command: Command, pes: usize, selection: &[&str]) -> Output {
    // Open MPI's launchers race to make and remove one temporary folder.
    static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
    let _turn = ONE_AT_A_TIME.lock().unwrap_or_else(PoisonError::into_inner);
    command.args(selection).args(["--test-threads=1", "--nocapture"]);
    command.env("CENJU_PES", pes.to_string());
    command.envs([("CENJU_GRAIN", "0"), ("CENJU_CACHE", "0"), ("RUST_BACKTRACE", "0")]);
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
