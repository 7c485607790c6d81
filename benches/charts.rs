//! Draws the charts of docs/performance.md from the ledger that `CENJU_LEDGER` names.

use std::collections::HashMap;
use std::path::Path;

use anyhow::{Context, Result};
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

/// There is no background, so every colour must show on white and on black.
const INK: RGBColor = RGBColor(122, 128, 136);
const COLOURS: [RGBColor; 2] = [RGBColor(56, 139, 230), RGBColor(222, 120, 20)];

struct Contest {
    bench: String,
    title: String,
    times: HashMap<String, f64>,
}

/// A label, and a ratio for each series that has one.
type Row = (String, [Option<f64>; 2]);

impl Contest {
    /// The fastest of some peers' times, over cenju's.
    fn over(&self, peers: &[&str]) -> Option<f64> {
        let fastest =
            peers.iter().filter_map(|&name| self.times.get(name).copied()).reduce(f64::min)?;
        Some(fastest / self.times.get("cenju")?)
    }

    /// One row for each of those peers that it has.
    fn rows(&self, peers: &[&str]) -> Vec<Row> {
        let row =
            |peer| Some((format!("{}: {peer}", self.title), [Some(self.over(&[peer])?), None]));
        peers.iter().copied().filter_map(row).collect()
    }
}

fn main() -> Result<()> {
    let contests = read(
        std::env::var_os("CENJU_LEDGER").context("`benches/run` sets CENJU_LEDGER")?.as_ref(),
    )?;
    let of = |benches: &'static [&str]| {
        contests.iter().filter(move |own| benches.contains(&&*own.bench))
    };

    let programs = of(&["programs", "updates"]).filter(|own| !own.title.contains(','));
    let programs = programs
        .map(|own| (own.title.replace('_', " "), [own.over(&["rayon"]), own.over(&["plain"])]));
    draw(
        "programs",
        ["over rayon", "over plain Rust"],
        programs.filter(|row| row.1[0].is_some()).collect(),
    )?;

    let kernels =
        of(&["peers"]).flat_map(|own| own.rows(&["OpenBLAS", "peak", "numba", "Devito", "plain"]));
    draw("kernels", ["", ""], kernels.collect())?;

    let at = |title: String| {
        of(&["polybench"]).find(|own| own.title == title)?.over(&["OpenMP", "Polly"])
    };
    let names = of(&["polybench"])
        .filter(|own| own.times.contains_key("Polly"))
        .filter_map(|own| own.title.strip_suffix(" at MEDIUM"));
    let polybench = names.map(|name| {
        (name.to_owned(), ["MEDIUM", "LARGE"].map(|size| at(format!("{name} at {size}"))))
    });
    draw("polybench", ["MEDIUM", "LARGE"], polybench.collect())?;

    let peers = [
        "bare flags",
        "hurdles",
        "rayon::broadcast",
        "crossbeam-channel, unbounded",
        "memcpy",
        "cenju, one PE",
    ];
    draw(
        "primitives",
        ["", ""],
        of(&["sync", "transfers", "schedules"]).flat_map(|own| own.rows(&peers)).collect(),
    )
}

fn read(path: &Path) -> Result<Vec<Contest>> {
    let mut contests = Vec::<Contest>::new();
    for record in csv::ReaderBuilder::new().has_headers(false).from_path(path)?.deserialize() {
        let (bench, title, contender, time): (String, String, String, f64) = record?;
        match contests.last_mut().filter(|last| last.title == title) {
            Some(last) => _ = last.times.insert(contender, time),
            None => contests.push(Contest { bench, title, times: [(contender, time)].into() }),
        }
    }
    Ok(contests)
}

/// Bars from a ratio of 1, on a logarithmic axis.
fn draw(name: &str, legend: [&str; 2], rows: Vec<Row>) -> Result<()> {
    let doublings = || rows.iter().flat_map(|row| row.1).flatten().map(f64::log2);
    let (lowest, highest) =
        (doublings().fold(-1.0, f64::min).floor(), doublings().fold(1.0, f64::max).ceil());
    let (path, height) =
        (format!("{}/../docs/{name}.svg", env!("CARGO_MANIFEST_DIR")), rows.len() as f64);
    let page = SVGBackend::new(&path, (880, 90 + 22 * rows.len() as u32)).into_drawing_area();
    let text = ("sans-serif", 16).into_font().color(&INK);
    let mut chart = ChartBuilder::on(&page)
        .caption("The peer's time over cenju's", text.clone())
        .margin(16)
        .x_label_area_size(24)
        .y_label_area_size(360)
        .build_cartesian_2d(lowest..highest, height..0.0)?;

    for doubling in lowest as i32..=highest as i32 {
        let (x, opacity) = (f64::from(doubling), if doubling == 0 { 1.0 } else { 0.25 });
        chart.draw_series([PathElement::new([(x, 0.0), (x, height)], INK.mix(opacity))])?;
        let (middle, bottom) = chart.backend_coord(&(x, height));
        page.draw_text(
            &format!("{}×", x.exp2()),
            &text.pos(Pos::new(HPos::Center, VPos::Top)),
            (middle, bottom + 6),
        )?;
    }
    let middles = || rows.iter().zip((0..).map(|place| f64::from(place) + 0.5));
    for ((label, _), middle) in middles() {
        let (left, level) = chart.backend_coord(&(lowest, middle));
        page.draw_text(label, &text.pos(Pos::new(HPos::Right, VPos::Center)), (left - 8, level))?;
    }
    let is_single = legend[1].is_empty();
    for (series, [top, bottom]) in
        [[-0.4, if is_single { 0.4 } else { 0.0 }], [0.0, 0.4]].into_iter().enumerate()
    {
        let style = COLOURS[series].filled();
        let bar = |((_, ratios), middle): (&Row, f64)| {
            Some(Rectangle::new(
                [(0.0, middle + top), (ratios[series]?.log2(), middle + bottom)],
                style,
            ))
        };
        let swatch = move |(x, y)| Rectangle::new([(x + 10, y - 6), (x + 22, y + 6)], style);
        chart.draw_series(middles().filter_map(bar))?.label(legend[series]).legend(swatch);
    }
    if !is_single {
        chart
            .configure_series_labels()
            .position(SeriesLabelPosition::LowerRight)
            .label_font(text)
            .draw()?;
    }
    Ok(page.present()?)
}
