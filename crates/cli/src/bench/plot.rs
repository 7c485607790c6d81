//! Plots each barrier's time against the number of PEs.

use plotters::prelude::*;

use super::report::{Barrier, Report};
use crate::render::counted;

const COLOURS: [RGBColor; 5] = [
    RGBColor(0, 114, 178),
    RGBColor(230, 159, 0),
    RGBColor(0, 158, 115),
    RGBColor(110, 110, 110),
    RGBColor(204, 80, 140),
];

pub fn of(report: &Report) -> anyhow::Result<String> {
    let mut svg = String::new();
    draw(report, &SVGBackend::with_string(&mut svg, (800, 500)).into_drawing_area())?;
    Ok(svg)
}

fn draw(
    report: &Report,
    page: &DrawingArea<SVGBackend, plotters::coord::Shift>,
) -> anyhow::Result<()> {
    let (rows, cores) = (&report.barriers, report.host.cores);
    let sizes: Vec<_> =
        rows.chunk_by(|a, b| a.pes == b.pes).map(|rows| rows[0].pes as f64).collect();
    let (left, right) = (sizes[0] / 1.2, sizes[sizes.len() - 1] * 1.2);
    let least = rows.iter().map(|row| row.episode.lower_quartile).fold(f64::INFINITY, f64::min);
    let greatest = rows.iter().map(|row| row.episode.upper_quartile).fold(1.0, f64::max);
    let bottom = 10_f64.powf(least.max(1.0).log10().floor());
    let top = 10_f64.powf(greatest.log10().floor() + 1.0);

    page.fill(&WHITE)?;
    let title = format!("One barrier on {}: median and quartiles", counted(cores, "core"));
    let mut chart = ChartBuilder::on(page)
        .caption(title, ("sans-serif", 22))
        .margin(16)
        .x_label_area_size(48)
        .y_label_area_size(84)
        .build_cartesian_2d(
            LogCoord::from((left..right).log_scale()).with_key_points(sizes),
            (bottom..top).log_scale(),
        )?;
    let whole = |number: &f64| format!("{number:.0}");
    (chart.configure_mesh().x_desc("PEs (shaded: more than cores)").y_desc("ns"))
        .x_label_formatter(&whole)
        .y_label_formatter(&whole)
        .max_light_lines(0)
        .label_style(("sans-serif", 16))
        .draw()?;
    let crowded = [(left.max(cores as f64 * 1.2), bottom), (right, top)];
    chart.draw_series([Rectangle::new(crowded, BLACK.mix(0.05).filled())])?;

    let kinds = rows.iter().take_while(|row| row.pes == rows[0].pes).map(|row| row.kind);
    for (index, (kind, colour)) in kinds.zip(COLOURS).enumerate() {
        // Side by side, so that equal times do not hide each other.
        let x = |row: &Barrier| row.pes as f64 * (right / left).powf(0.008 * (index as f64 - 2.0));
        let (own, stroke) = (|| rows.iter().filter(|row| row.kind == kind), colour.stroke_width(2));
        chart
            .draw_series(LineSeries::new(own().map(|row| (x(row), row.episode.median)), stroke))?
            .label(kind)
            .legend(move |(x, y)| PathElement::new([(x, y), (x + 20, y)], stroke));
        chart.draw_series(own().map(|row @ Barrier { episode, .. }| {
            let (low, high) = (episode.lower_quartile, episode.upper_quartile);
            ErrorBar::new_vertical(x(row), low, episode.median, high, colour.filled(), 8)
        }))?;
    }
    (chart.configure_series_labels().position(SeriesLabelPosition::LowerRight))
        .label_font(("sans-serif", 16))
        .background_style(WHITE)
        .draw()?;
    Ok(page.present()?)
}
