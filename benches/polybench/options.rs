//! The command line.

use std::fmt::{self, Display, Formatter};

use anyhow::{Result, bail};
use clap::{Parser, ValueEnum, value_parser};

use crate::catalogue::{KERNELS, Kernel};

/// Times PolyBench with and without #[cenju::parallel], and against OpenMP and Polly, or rayon.
///
/// CENJU_PES sets the number of threads for all of them.
#[derive(Parser)]
#[command(bin_name = "cargo bench --bench polybench --")]
pub struct Options {
    /// Run only the kernels whose names contain one of these
    words: Vec<String>,
    /// The sizes to run
    #[arg(long, value_delimiter = ',', ignore_case = true, default_value = "medium,large")]
    sizes: Vec<Size>,
    /// Leave out the peers, so that no C compiler is needed
    #[arg(long)]
    pub no_peers: bool,
    /// Run only the ten kernels that have rayon versions, against those. Build it with `-Ctarget-cpu=native`
    #[arg(long, conflicts_with = "no_peers")]
    pub rayon: bool,
    /// Samples of each contender [default: 15, or fewer for a slow kernel]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..))]
    pub rounds: Option<u32>,

    /// Cargo passes this.
    #[arg(long = "bench", hide = true)]
    _bench: bool,
}

impl Options {
    pub fn kernels(&self) -> Result<Vec<&'static Kernel>> {
        let is_chosen = |kernel: &&Kernel| {
            self.words.is_empty() || self.words.iter().any(|word| kernel.name.contains(word))
        };
        let chosen: Vec<_> = KERNELS.iter().filter(is_chosen).collect();
        if chosen.is_empty() {
            let names: Vec<_> = KERNELS.iter().map(|kernel| kernel.name).collect();
            bail!("no kernel matches {:?}; the kernels are {}", self.words, names.join(", "));
        }
        Ok(chosen)
    }

    /// Smallest first, and each once.
    pub fn sizes(&self) -> Vec<Size> {
        Size::value_variants().iter().copied().filter(|size| self.sizes.contains(size)).collect()
    }
}

/// In the order of `Kernel::sizes`.
#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub enum Size {
    Mini,
    Medium,
    Large,
}

impl Display for Size {
    fn fmt(&self, formatter: &mut Formatter<'_>) -> fmt::Result {
        formatter.pad(&format!("{self:?}").to_uppercase())
    }
}
