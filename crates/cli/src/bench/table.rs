//! The report as text.

use std::fmt::{self, Display, Formatter};

use super::report::{Advice, Barrier, Host, Report, Spread, Transfer, Wiring};
use crate::render::counted;

impl Display for Report {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Host { cores, architecture, system, .. } = self.host;
        writeln!(
            f,
            "cenju {} on {}, {architecture} {system}",
            self.version,
            counted(cores, "core")
        )?;
        if !self.optimised {
            writeln!(f, "This build is not optimised, so its times mislead. Use `--release`.")?;
        }
        writeln!(f, "Times are in ns: the median, and the quartiles in brackets.")?;
        self.barriers(f)?;
        self.transfers(f)?;
        self.wiring(f)?;
        let Advice { pes, kind, is_default } = self.advice;
        write!(f, "\nAt {pes} PEs, the {kind} barrier suits this host. ")?;
        if is_default {
            writeln!(f, "It is the default, so CENJU_BARRIER need not be set.")
        } else {
            writeln!(f, "Select it with CENJU_BARRIER={kind}")
        }
    }
}

impl Report {
    fn barriers(&self, f: &mut Formatter<'_>) -> fmt::Result {
        for rows in self.barriers.chunk_by(|a, b| a.pes == b.pes) {
            let sharing = if rows[0].pes > self.host.cores { ", shared cores" } else { "" };
            let title = format!("{} PEs{sharing}", rows[0].pes);
            writeln!(f, "\n{title:22}{:>8}{:>26}{:>26}", "barrier", "first done", "last done")?;
            for Barrier { kind, episode, first_done, last_done, .. } in rows {
                let line = format!("  {kind:20}{episode}{first_done}{last_done}");
                writeln!(f, "{}", line.trim_end())?;
            }
        }
        let clock = self.host.clock_reading;
        writeln!(
            f,
            "\n\"Done\" counts from the last arrival, and includes {clock} ns to read the clock."
        )
    }

    fn transfers(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "\nBetween 2 PEs, with words of 8 bytes")?;
        self.transfers.iter().try_for_each(|Transfer { name, description, time }| {
            writeln!(f, "  {name:20}{time}{description}")
        })
    }

    fn wiring(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(
            f,
            "\nCounted, not timed: stores / longest chain of line transfers / flags of the busiest PE"
        )?;
        let sizes = || self.wiring.chunk_by(|a, b| a.pes == b.pes);
        write!(f, "{:>7}", "PEs")?;
        sizes().take(1).flatten().try_for_each(|row| write!(f, "{:>22}", row.kind))?;
        for rows in sizes() {
            write!(f, "\n{:>7}", rows[0].pes)?;
            for Wiring { stores, chain, busiest, .. } in rows {
                write!(f, "{:>22}", format!("{stores} / {chain} / {busiest}"))?;
            }
        }
        writeln!(f)
    }
}

/// Fills a column.
impl Display for Spread {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Self { median, lower_quartile, upper_quartile, .. } = *self;
        let digits = if median < 10.0 { 2 } else { 0 };
        let quartiles = format!("({lower_quartile:.digits$}-{upper_quartile:.digits$})");
        write!(f, "{median:>8.digits$} {quartiles:16} ")
    }
}
