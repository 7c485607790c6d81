//! Keeps the medians of one run of all the benchmarks, for the charts.

use std::fs::File;

/// Adds a line for each contender and its nanoseconds to the CSV file that `CENJU_LEDGER` names, if any.
pub fn record<'a>(title: &str, times: impl IntoIterator<Item = (&'a str, f64)>) -> csv::Result<()> {
    let Some(path) = std::env::var_os("CENJU_LEDGER") else { return Ok(()) };
    let mut ledger =
        csv::Writer::from_writer(File::options().create(true).append(true).open(path)?);
    for (contender, time) in times {
        ledger.serialize((env!("CARGO_CRATE_NAME"), title, contender, time))?;
    }
    Ok(ledger.flush()?)
}
