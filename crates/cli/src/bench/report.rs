//! What `cenju bench` finds. The names of the fields are those of its JSON, and times are in ns.

use serde::Serialize;

#[derive(Serialize)]
pub struct Report {
    pub version: &'static str,
    pub optimised: bool,
    pub host: Host,
    pub barriers: Vec<Barrier>,
    pub transfers: Vec<Transfer>,
    pub wiring: Vec<Wiring>,
    pub advice: Advice,
}

#[derive(Serialize)]
pub struct Host {
    pub cores: usize,
    pub architecture: &'static str,
    pub system: &'static str,
    pub clock_reading: f64,
}

#[derive(Serialize)]
pub struct Barrier {
    pub pes: usize,
    pub kind: &'static str,
    /// One of many in a row.
    pub episode: Spread,
    /// From the last arrival to the first departure.
    pub first_done: Spread,
    /// From the last arrival to the last departure.
    pub last_done: Spread,
}

#[derive(Serialize)]
pub struct Transfer {
    pub name: &'static str,
    pub description: &'static str,
    pub time: Spread,
}

#[derive(Serialize)]
pub struct Wiring {
    pub pes: usize,
    pub kind: &'static str,
    pub stores: usize,
    pub chain: usize,
    pub busiest: usize,
}

#[derive(Serialize)]
pub struct Advice {
    pub pes: usize,
    pub kind: &'static str,
    pub is_default: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Spread {
    pub median: f64,
    pub lower_quartile: f64,
    pub upper_quartile: f64,
    pub samples: usize,
}

impl Spread {
    /// There must be a sample.
    pub fn of(mut samples: Vec<f64>) -> Self {
        samples.sort_by(f64::total_cmp);
        let quartile =
            |quarters: usize| (samples[samples.len() * quarters / 4] * 1e3).round() / 1e3;
        let [lower_quartile, median, upper_quartile] = [1, 2, 3].map(quartile);
        Self { median, lower_quartile, upper_quartile, samples: samples.len() }
    }
}
