//! Compares the bytes that the PEs have counted with what `explain` predicts.

use std::collections::BTreeMap;
use std::process::Command;

use anyhow::{Context, Result, anyhow, ensure};

use crate::{PES, SIDE};

/// `child` runs `compute_rhs` under `strategy`.
pub fn compare(strategy: &str, mut child: Command) -> Result<()> {
    let output = child.env("CENJU_TRACE", "2").output()?;
    let mut counted = [0; 3];
    for line in String::from_utf8(output.stderr)?.lines() {
        let Some((_, sent)) = line.split_once(" sent ") else { continue };
        let numbers = Vec::from_iter(sent.split(' ').filter_map(|word| word.parse::<u64>().ok()));
        counted = [counted[0] + numbers[0], counted[1] + numbers[1], counted[2] + numbers[3]];
    }
    let predicted = predict(strategy)?;
    println!("  {strategy:<16}counted {counted:?}, predicted {predicted:?}");
    ensure!(counted == predicted, "the counts differ from the prediction");
    Ok(())
}

fn predict(strategy: &str) -> Result<[u64; 3]> {
    let source = std::fs::read_to_string(format!("{}/{strategy}.rs", env!("OUT_DIR")))?;
    let functions = cenju_compiler::explain(
        syn::parse_file(&source)?,
        cenju_compiler::Host::default(),
        cenju_compiler::Detail::Plans,
    )?;
    let region = functions.first().and_then(|own| own.regions.first()).context("no region")?;
    let sizes = [("n", SIDE), ("PEs", PES), ("PE_rows", PES), ("PE_columns", 1)];
    let mut sizes = BTreeMap::from(sizes.map(|(name, size)| (name.to_owned(), size as f64)));
    let mut bytes = [0; 3];
    for transfer in &region.transfers {
        let elements = fasteval::ez_eval(&transfer.elements, &mut sizes)
            .map_err(|error| anyhow!("{error}"))?;
        let part = ["scatter", "", "gather"].iter().position(|&kind| kind == transfer.kind);
        bytes[part.unwrap_or(1)] += elements.round() as u64 * size_of::<f64>() as u64;
    }
    Ok(bytes)
}
