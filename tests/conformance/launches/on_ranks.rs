//! Starts MPI jobs, with Open MPI or with MPICH. `MPIEXEC` names the launcher of the library that
//! the tests were built with, if that is not `mpirun`.

use std::process::{Command, Output};

use super::{SHAPES, SUITE, alone, assert_passed, launch, text};
use crate::ON_RANKS;

/// What Open MPI puts around each of its warnings.
const RULE: &str = "--------------------------------";

#[derive(Clone, Copy)]
enum Network {
    SharedMemory,
    /// The code that a library uses between nodes.
    Remote,
}

fn is_open_mpi() -> bool {
    mpi::environment::library_version().unwrap().contains("Open MPI")
}

/// Each library ignores the other's settings. The time-out only turns a hang into a failure.
fn configure(command: &mut Command, network: Network) {
    let always = "OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_pml=ob1 \
        OMPI_MCA_rmaps_base_oversubscribe=1 OMPI_MCA_hwloc_base_binding_policy=none \
        OMPI_MCA_oob_tcp_if_include=lo OMPI_MCA_odls_base_sigkill_timeout=0 \
        OMPI_MCA_ess_singleton_isolated=1 MPIEXEC_TIMEOUT=180";
    let own = match network {
        // Without single-copy, which containers often forbid, a send also needs its sender to poll.
        Network::SharedMemory => {
            "OMPI_MCA_btl=self,vader OMPI_MCA_btl_vader_single_copy_mechanism=none UCX_TLS=self,posix"
        }
        // Over TCP, whether MPICH 4.0 gets through `MPI_Finalize` depends on timing.
        Network::Remote => {
            "OMPI_MCA_btl=self,tcp OMPI_MCA_btl_tcp_if_include=lo \
            MPIR_CVAR_NOLOCAL=1 UCX_TLS=self,posix"
        }
    };
    let settings = always.split_whitespace().chain(own.split_whitespace());
    command.envs(settings.filter_map(|setting| setting.split_once('=')));
}

/// `options` come before this program.
fn launcher(program: &str, ranks: usize, network: Network, options: &[&str]) -> Command {
    let mut command = Command::new(program);
    configure(&mut command, network);
    command.args(["-n", &ranks.to_string()]).args(options).arg(std::env::current_exe().unwrap());
    command
}

fn mpiexec(ranks: usize, network: Network, options: &[&str]) -> Command {
    launcher(&std::env::var("MPIEXEC").unwrap_or("mpirun".into()), ranks, network, options)
}

fn without_launcher(variables: &[(&str, &str)]) -> Command {
    let mut command = alone(variables);
    configure(&mut command, Network::SharedMemory);
    command
}

fn expecting_ranks(mut command: Command) -> Command {
    command.env(ON_RANKS, "1");
    command
}

fn one_case(command: Command, pes: usize, case: &str) -> Output {
    launch(command, pes, &["--include-ignored", "--exact", case])
}

fn on_two_ranks(case: &str) -> Output {
    one_case(expecting_ranks(mpiexec(2, Network::SharedMemory, &[])), 2, case)
}

/// It checks that the PEs are ranks if those are expected, and otherwise that MPI is not started.
const TRANSPORT: &str = "machines::pes_are_threads_or_processes";

fn suite_passes(network: Network) {
    for ranks in [1, 2, 4] {
        let mut command = expecting_ranks(mpiexec(ranks, network, &[]));
        command.env("CENJU_TRANSPORT", if ranks == 1 { "mpi" } else { "auto" });
        let output = launch(command, ranks, &SUITE);
        assert_passed(&output, ranks);
        assert!(!text(&output).contains(RULE), "{}", text(&output));
    }
}

#[test]
fn through_shared_memory() {
    suite_passes(Network::SharedMemory);
}

#[test]
fn as_between_nodes() {
    suite_passes(Network::Remote);
}

#[test]
fn on_a_number_of_ranks_that_is_no_power_of_two() {
    let command = expecting_ranks(mpiexec(6, Network::SharedMemory, &[]));
    assert_passed(&launch(command, 6, &SHAPES), 6);
}

#[test]
fn a_rank_that_exits_is_missed_at_the_end_of_a_run() {
    let command = expecting_ranks(mpiexec(4, Network::SharedMemory, &[]));
    let output = one_case(command, 4, "exits::a_clean_exit_before_a_run_without_messages");
    assert_eq!(output.status.code(), Some(1), "{}", text(&output));
    assert!(text(&output).contains("cenju: PE 3 exited with status 0"), "{}", text(&output));
}

#[test]
fn one_rank_ends_the_job() {
    let deserted = "cenju: PE 1 exited with status 0, but PE 0 is in";
    let panicked = "cenju: PE 1 exited with status 101";
    for (case, status, message) in [
        ("a_panic_inside_a_run", 101, "PE 1 panicked: out of range"),
        ("a_panic_before_a_run", 101, "no input"),
        ("a_panic_while_the_other_computes", 101, panicked),
        ("a_clean_exit_before_a_run", 1, deserted),
        ("an_exit_inside_a_run", 7, "cenju: PE 1 exited with status 7"),
        ("an_owner_panics_before_a_run", 101, panicked),
        ("an_owner_panics_before_its_first_machine", 101, panicked),
        ("an_owner_panics_while_the_other_computes", 101, panicked),
        ("an_owner_finalises_before_a_run", 1, deserted),
    ] {
        let output = on_two_ranks(&format!("exits::{case}"));
        let text = text(&output);
        assert_eq!(output.status.code(), Some(status), "{case}: {text}");
        assert!(text.contains(message), "{case}: {text}");
    }
}

#[test]
fn a_static_machine_exits_cleanly_with_or_without_a_launcher() {
    let case = "exits::a_machine_is_never_dropped";
    assert_passed(&on_two_ranks(case), 2);
    assert_passed(&one_case(without_launcher(&[]), 1, case), 1);
}

#[test]
fn the_program_may_own_mpi() {
    for case in ["exits::the_program_finalises", "exits::an_owner_catches_its_panic"] {
        assert_passed(&on_two_ranks(case), 2);
    }
}

#[cfg(feature = "macros")]
#[test]
fn the_program_may_use_mpi_beside_distributed_functions() {
    for case in
        ["single", "funneled", "the_program_comes_second", "a_destructor_calls_after_the_end"]
    {
        assert_passed(&on_two_ranks(&format!("hosts::{case}")), 2);
    }
}

#[cfg(feature = "macros")]
#[test]
fn ranks_choose_together_by_the_clock() {
    let command = expecting_ranks(mpiexec(3, Network::SharedMemory, &["env", "-u", "CENJU_GRAIN"]));
    assert_passed(&launch(command, 3, &["--include-ignored", "choices::"]), 3);
}

#[test]
fn one_task_uses_threads() {
    // A script may run any number of programs in its one task.
    let twice = mpiexec(1, Network::SharedMemory, &["sh", "-c", r#""$0" "$@" && "$0" "$@""#]);
    assert_passed(&one_case(twice, 3, TRANSPORT), 2);
    let step = [("SLURM_STEP_NUM_TASKS", "1"), ("PMI_RANK", "0"), ("PMI_SIZE", "1")];
    assert_passed(&one_case(without_launcher(&step), 3, TRANSPORT), 1);
}

#[test]
fn mpi_is_asked_where_the_launcher_tells_no_size() {
    let case = "machines::the_number_of_ranks_fixes_the_number_of_pes";
    assert_passed(&one_case(without_launcher(&[("PALS_RANKID", "0")]), 3, case), 1);
    let hidden = ["env", "-u", "OMPI_COMM_WORLD_SIZE", "-u", "MPI_LOCALNRANKS"];
    let port: &[&str] = if is_open_mpi() { &[] } else { &["-pmi-port"] };
    let command = mpiexec(2, Network::SharedMemory, &[port, &hidden].concat());
    assert_passed(&one_case(expecting_ranks(command), 2, case), 2);
}

#[test]
fn the_variable_overrides_the_launcher() {
    let command = expecting_ranks(without_launcher(&[("CENJU_TRANSPORT", "mpi")]));
    assert_passed(&one_case(command, 1, TRANSPORT), 1);
    let farm = cfg!(feature = "macros").then_some("farms::independent_tasks_use_threads");
    for case in [Some(TRANSPORT), farm].into_iter().flatten() {
        let mut command = mpiexec(2, Network::SharedMemory, &[]);
        command.env("CENJU_TRANSPORT", "threads");
        assert_passed(&one_case(command, 3, case), 2);
    }
}

fn assert_is_refused(command: impl Fn() -> Command, witness: &str) {
    for case in [Some(TRANSPORT), cfg!(feature = "macros").then_some("distributed::halos")] {
        let Some(case) = case else { continue };
        let output = one_case(command(), 2, case);
        let text = text(&output);
        let cause = "shows that the launcher started 2 tasks, but MPI_COMM_WORLD has 1";
        assert!(!output.status.success() && text.contains(&format!("{witness} {cause}")), "{text}");
    }
}

#[test]
fn a_step_without_a_plugin_is_refused() {
    let step = || without_launcher(&[("SLURM_STEP_NUM_TASKS", "2")]);
    assert_is_refused(step, "SLURM_STEP_NUM_TASKS");
}

#[test]
#[ignore = "it needs the other MPI's launcher, in OTHER_MPIEXEC"]
fn the_launcher_of_another_mpi_is_refused() {
    let other = std::env::var("OTHER_MPIEXEC").unwrap();
    let witness = if is_open_mpi() { "PMI_SIZE" } else { "OMPI_COMM_WORLD_SIZE" };
    assert_is_refused(|| launcher(&other, 2, Network::SharedMemory, &[]), witness);
}
