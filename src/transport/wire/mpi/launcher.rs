//! What the launcher's environment variables say about the job that this process is a task of.

use std::fmt;

use crate::sync::Lazy;

/// `None` if no launcher started the process.
pub(super) static JOB: Lazy<Option<Job>> = Lazy::new(Job::from_environment);

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Job {
    /// The variable that shows the size.
    source: &'static str,
    size: Size,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Size {
    Exactly(usize),
    /// Some launchers tell the size to the MPI library alone.
    AtLeast(usize),
}

impl Job {
    pub(super) fn from_environment() -> Option<Self> {
        Self::described_by(|name| std::env::var(name).ok())
    }

    /// Slurm comes last. An `mpiexec` inside an allocation starts its daemons as a step, with one
    /// task for each node, and the ranks inherit that step's variables.
    fn described_by(variable: impl Fn(&str) -> Option<String>) -> Option<Self> {
        let number = |name: &str| variable(name)?.trim().parse::<usize>().ok();
        let exactly = |source| Some(Self { source, size: Size::Exactly(number(source)?) });
        let at_least = |rank, local_size: Option<&'static str>| {
            let by_rank = (number(rank)?.saturating_add(1), rank);
            let by_node = local_size.and_then(|name| Some((number(name)?, name)));
            let (least, source) = by_node.filter(|own| own.0 > by_rank.0).unwrap_or(by_rank);
            Some(Self { source, size: Size::AtLeast(least) })
        };
        let has_port = variable("PMI_PORT").is_some();
        let is_srun = variable("PMIX_NAMESPACE").is_some_and(|own| own.starts_with("slurm.pmix."));

        // Open MPI.
        exactly("OMPI_COMM_WORLD_SIZE")
            // MVAPICH's `mpirun_rsh`.
            .or(exactly("MPIRUN_NPROCS").filter(|_| has_port))
            // Hydra with `-pmi-port`.
            .or(at_least("PMI_ID", Some("MPI_LOCALNRANKS")).filter(|_| has_port))
            // Hydra, which is also Intel MPI's launcher; `srun` with `pmi2` or `cray_shasta`.
            .or(exactly("PMI_SIZE"))
            // Cray's PALS.
            .or(at_least("PALS_RANKID", Some("PALS_LOCAL_SIZE")))
            // Any other server of PMI or PMIx.
            .or(at_least("PMI_RANK", None))
            .or(at_least("PMIX_RANK", None).filter(|_| !is_srun))
            // `srun` with `pmix` or `none`. Cray's MPI, for one, needs no plugin.
            .or(exactly("SLURM_STEP_NUM_TASKS"))
    }

    /// `None` if only MPI can tell.
    pub(super) fn has_several_tasks(self) -> Option<bool> {
        match self.size {
            Size::Exactly(tasks) => Some(tasks > 1),
            Size::AtLeast(tasks) => (tasks > 1).then_some(true),
        }
    }

    /// An MPI library that does not speak the launcher's protocol makes each task a world of one.
    pub(super) fn check_world(self, ranks: usize) -> Result<(), String> {
        let fits = match self.size {
            Size::Exactly(tasks) => ranks == tasks,
            Size::AtLeast(tasks) => ranks >= tasks,
        };
        if fits {
            return Ok(());
        }
        let Self { source, size } = self;
        Err(format!(
            "{source} shows that the launcher started {size} tasks, but MPI_COMM_WORLD has {ranks}, \
             so the launcher and the MPI library do not match. Use the `mpiexec` of the MPI that the \
             program was built with, or `srun` with `--mpi=pmix` or `--mpi=pmi2`. If the tasks are \
             independent, set CENJU_TRANSPORT=threads"
        ))
    }
}

impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Exactly(tasks) => write!(f, "{tasks}"),
            Self::AtLeast(tasks) => write!(f, "at least {tasks}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Size::{AtLeast, Exactly};
    use super::*;

    fn job(environment: &str) -> Option<Job> {
        Job::described_by(|name| {
            let mut pairs = environment.split(' ').filter_map(|pair| pair.split_once('='));
            pairs.find(|pair| pair.0 == name).map(|pair| pair.1.to_owned())
        })
    }

    #[test]
    fn each_launcher_is_known() {
        for (environment, size) in [
            ("OMPI_COMM_WORLD_SIZE=4 PMIX_RANK=0", Exactly(4)),
            ("PMI_RANK=0 PMI_SIZE=4 MPI_LOCALNRANKS=2", Exactly(4)),
            ("PMI_PORT=node:1 PMI_ID=0 MPI_LOCALNRANKS=2", AtLeast(2)),
            ("PMI_PORT=node:1 PMI_ID=5 MPI_LOCALNRANKS=2", AtLeast(6)),
            ("PMI_PORT=node:1 PMI_ID=0 MPIRUN_NPROCS=4", Exactly(4)),
            ("PALS_RANKID=0 PALS_LOCAL_SIZE=3 PMIX_RANK=0", AtLeast(3)),
            ("PMIX_RANK=0", AtLeast(1)),
            ("PMI_RANK=2", AtLeast(3)),
            ("SLURM_STEP_NUM_TASKS=4", Exactly(4)),
            ("SLURM_STEP_NUM_TASKS=1 PMI_RANK=0 PMI_SIZE=1", Exactly(1)),
            ("SLURM_STEP_NUM_TASKS=1 PMIX_RANK=0 PMIX_NAMESPACE=slurm.pmix.7.0", Exactly(1)),
        ] {
            assert_eq!(job(environment).map(|job| job.size), Some(size), "{environment}");
        }
    }

    #[test]
    fn a_launcher_inside_a_step_counts_for_more_than_the_step() {
        for (environment, size) in [
            ("SLURM_STEP_NUM_TASKS=1 PMI_SIZE=1 OMPI_COMM_WORLD_SIZE=8", Exactly(8)),
            ("SLURM_STEP_NUM_TASKS=2 PMI_SIZE=8", Exactly(8)),
            ("SLURM_STEP_NUM_TASKS=2 PMI_SIZE=1", Exactly(1)),
            ("SLURM_STEP_NUM_TASKS=2 PMI_SIZE=2 PMI_PORT=node:1 PMI_ID=7", AtLeast(8)),
            ("SLURM_STEP_NUM_TASKS=2 PMIX_RANK=7 PMIX_NAMESPACE=prterun-node-9@1", AtLeast(8)),
        ] {
            assert_eq!(job(environment).map(|job| job.size), Some(size), "{environment}");
        }
    }

    #[test]
    fn a_batch_script_is_no_job() {
        assert_eq!(job("SLURM_JOB_ID=7 SLURM_NTASKS=8 SLURM_PROCID=0"), None);
    }

    #[test]
    fn a_world_must_have_the_launchers_size() {
        let fitting =
            |environment| [1, 3, 4].map(|n| job(environment).unwrap().check_world(n).is_ok());
        assert_eq!(fitting("PMI_SIZE=3"), [false, true, false]);
        assert_eq!(fitting("PMIX_RANK=2"), [false, true, true]);
    }
}
