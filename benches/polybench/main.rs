//! PolyBench with and without `#[cenju::parallel]`, and against OpenMP, Polly and rayon.

mod arguments;
mod catalogue;

mod inputs;
#[path = "../common/ledger.rs"]
mod ledger;
mod measure;
mod options;
mod parallel;
mod peers;
mod plain;
mod row;
mod table;

use anyhow::{Context, Result};
use clap::Parser;
use indicatif::{ProgressBar, ProgressStyle};

use catalogue::Kernel;
use measure::{Contender, measure};
use options::{Options, Size};
use peers::Peers;
use row::Row;

fn main() -> Result<()> {
    if cfg!(debug_assertions) {
        eprintln!("polybench: skipped in a debug build; run `cargo bench --bench polybench`");
        return Ok(());
    }
    let options = Options::parse();

    let (mut kernels, sizes) = (options.kernels()?, options.sizes());
    // SAFETY: No other thread has been started.
    let peers = (!options.no_peers).then(|| unsafe { Peers::build(options.rayon) }).transpose()?;
    let peer_names = peers.as_ref().map_or(&[][..], Peers::names);
    kernels.retain(|kernel| peers.as_ref().is_none_or(|peers| peers.have(kernel)));
    start_global_machine();

    let style = ProgressStyle::with_template("{bar:30} {pos}/{len} {elapsed} {msg}")?;
    let progress = ProgressBar::new((kernels.len() * sizes.len()) as u64).with_style(style);
    let mut rows = Vec::new();
    table::print_header(peer_names);
    for &size in &sizes {
        for kernel in &kernels {
            let title = format!("{} at {size}", kernel.name);
            progress.set_message(title.clone());
            let row = contest(kernel, size, peers.as_ref(), options.rounds).context(title)?;
            progress.suspend(|| table::print_row(&row, peer_names));
            progress.inc(1);
            rows.push(row);
        }
    }
    progress.finish_and_clear();
    table::print_summary(&rows, peer_names);
    Ok(())
}

/// The machine is made once for a process, so its memory is no kernel's.
fn start_global_machine() {
    let n = 1000;
    parallel::jacobi_2d(4, n, &mut inputs::noise(n * n), &mut inputs::noise(n * n));
}

fn contest(kernel: &Kernel, size: Size, peers: Option<&Peers>, rounds: Option<u32>) -> Result<Row> {
    let mut contenders =
        vec![Contender::new("plain", kernel.plain), Contender::new("cenju", kernel.cenju)];
    if let Some(peers) = peers {
        contenders.extend(peers.contenders(kernel)?);
    }
    let arguments = (kernel.arguments)(kernel.sizes[size as usize]);
    let results = measure(&contenders, arguments, rounds)?;
    let times = contenders
        .iter()
        .zip(&results)
        .map(|(own, result)| (own.name, result.time.as_secs_f64() * 1e9));
    ledger::record(&format!("{} at {size}", kernel.name), times)?;
    let [plain, cenju, peers @ ..] = &results[..] else { unreachable!("both always contend") };
    Ok(Row {
        kernel: kernel.name,
        size,
        plain: plain.time,
        cenju: cenju.time,
        peers: peers.iter().map(|peer| peer.time).collect(),
        extra_memory: cenju.extra_memory,
    })
}
