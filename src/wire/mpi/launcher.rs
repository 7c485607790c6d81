//! Tells from the environment whether the process is a rank of an MPI job.

use std::env;

use crate::sync::Lazy;

/// Set by Open MPI, by PMIx, by PMI (MPICH's Hydra, Intel MPI, `srun --mpi=pmi2`), and by Cray's PALS.
const RANK_VARIABLES: [&str; 4] = ["OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK", "PALS_RANKID"];

pub(crate) fn is_launched() -> bool {
    static IS_LAUNCHED: Lazy<bool> = Lazy::new(|| {
        // Slurm starts batch scripts and shells too, as steps of one task.
        let tasks = env::var("SLURM_STEP_NUM_TASKS").ok().and_then(|tasks| tasks.parse().ok());
        RANK_VARIABLES.iter().any(|name| env::var_os(name).is_some()) || tasks > Some(1_usize)
    });
    *IS_LAUNCHED
}
