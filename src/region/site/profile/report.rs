//! A finished profile, as a table and as a file. `docs/command.md` has the file's format.

use std::fmt::{self, Write};
use std::time::Duration;

use crate::timeline::Activity;

/// The numbers of cores for which a speed-up is forecast.
const FORECASTS: [usize; 2] = [16, 64];

/// Where the time of one process went. Times are in nanoseconds.
#[derive(Debug, Default, PartialEq)]
pub struct Profile {
    pub total: u64,
    /// The time in loops that are divided, or would be with more PEs.
    pub divided: u64,
    /// The time that one PE would take for those.
    pub divided_alone: u64,
    /// The longest first.
    pub regions: Vec<ProfiledRegion>,
    pub timeline: Vec<Activity>,
}

/// All the calls of one region.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ProfiledRegion {
    pub function: String,
    /// As `file!` gives it.
    pub file: String,
    pub line: u32,
    pub calls: u64,
    pub time: u64,
    pub most_pes: usize,
    /// The share of the PEs' time in which they waited.
    pub waiting: f64,
    /// How often a loop was inspected, and for how long.
    pub inspections: (u64, u64),
    /// How often the original code ran, for each reason.
    pub original: Vec<(u64, String)>,
}

impl Profile {
    /// The first line of a saved profile, without the version.
    pub const MARK: &str = "cenju-profile";
    pub const VERSION: u32 = 1;

    /// The text of its file.
    pub fn saved(&self) -> String {
        let mut text = String::new();
        let mut record = |fields: &[&dyn fmt::Display]| {
            for field in fields {
                _ = write!(text, "{}\t", field.to_string().replace(['\t', '\r', '\n'], " "));
            }
            text.pop();
            text.push('\n');
        };
        record(&[&Self::MARK, &Self::VERSION]);
        record(&[&"process", &self.total, &self.divided, &self.divided_alone]);
        for region in &self.regions {
            let ProfiledRegion { function, file, line, calls, time, most_pes, waiting, .. } =
                region;
            let (inspections, inspecting) = &region.inspections;
            record(&[
                &"region",
                function,
                file,
                line,
                calls,
                time,
                most_pes,
                waiting,
                inspections,
                inspecting,
            ]);
            for (count, reason) in &region.original {
                record(&[&"original", count, reason]);
            }
        }
        for Activity { pe, function, interval, spent } in &self.timeline {
            let function = function.as_deref().unwrap_or_default();
            let mut fields: Vec<&dyn fmt::Display> = vec![&"activity", pe, &function, interval];
            spent.iter().for_each(|time| fields.push(time));
            record(&fields);
        }
        record(&[&"end"]);
        text
    }
}

impl fmt::Display for Profile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = |region: &ProfiledRegion| format!("{}:{}", region.function, region.line);
        let widths = self.regions.iter().map(|region| name(region).chars().count());
        let width = widths.fold("  inspection".len(), usize::max);
        writeln!(
            f,
            "{:width$} {:>10} {:>10} {:>4} {:>8}  original code",
            "region", "calls", "time", "PEs", "waiting"
        )?;
        for region in &self.regions {
            let ProfiledRegion { calls, most_pes, original, .. } = region;
            let (name, time, waiting) =
                (name(region), duration(region.time), 100.0 * region.waiting);
            write!(f, "{name:width$} {calls:>10} {time:>10} {most_pes:>4} {waiting:>7.1}%  ")?;
            for (place, (count, reason)) in original.iter().enumerate() {
                write!(f, "{}{count}: {reason}", if place > 0 { "; " } else { "" })?;
            }
            writeln!(f, "{}", if original.is_empty() { "never" } else { "" })?;
            if let (count @ 1.., time) = region.inspections {
                writeln!(f, "{:width$} {count:>10} {:>10}", "  inspection", duration(time))?;
            }
        }

        let outside = self.total.saturating_sub(self.divided);
        let time_on =
            |cores: usize| (outside as f64 + self.divided_alone as f64 / cores as f64).max(1.0);
        writeln!(
            f,
            "outside divided loops: {} of {}, or {:.1}% of the time on one PE",
            duration(outside),
            duration(self.total),
            100.0 * outside as f64 / time_on(1)
        )?;
        let [few, many] =
            FORECASTS.map(|cores| format!("{:.1}x on {cores} cores", time_on(1) / time_on(cores)));
        writeln!(f, "speed-up that this allows: {few}, {many}")
    }
}

fn duration(nanoseconds: u64) -> String {
    format!("{:.2?}", Duration::from_nanos(nanoseconds))
}
