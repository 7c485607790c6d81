//! Draws each PE's work and waiting against time.

use std::collections::BTreeMap;

use cenju::__private::{Activity, Profile};
use plotters::prelude::*;

/// For the functions that have taken longest. The rest share the last.
const COLOURS: [RGBColor; 5] = [
    RGBColor(0, 114, 178),
    RGBColor(0, 158, 115),
    RGBColor(86, 180, 233),
    RGBColor(204, 121, 167),
    RGBColor(60, 60, 120),
];
const WAITING: RGBColor = RGBColor(230, 159, 0);
const ALONE: RGBColor = RGBColor(190, 190, 190);
/// The part of its row that a busy PE fills.
const FULL: f64 = 0.86;

/// One colour of the chart. For each PE it has the share of each interval.
struct Layer {
    name: String,
    colour: RGBColor,
    shares: Vec<Vec<f64>>,
}

pub fn of(profile: &Profile, program: &str) -> anyhow::Result<String> {
    let pes = profile.timeline.iter().map(|own| own.pe + 1).max().unwrap_or(1);
    let (intervals, width) = (profile.timeline.first())
        .map_or((1, profile.total), |own| (own.spent.len().max(1), own.interval));
    let time = |interval: usize| interval as f64 * width.max(1) as f64 / 1e6;

    let (mut svg, row) = (String::new(), (640 / pes).clamp(14, 80));
    let page = SVGBackend::with_string(&mut svg, (1100, 130 + (row * pes).max(160) as u32))
        .into_drawing_area();
    page.fill(&WHITE)?;
    let (plot, legend) = page.split_horizontally(880);
    let mut chart = ChartBuilder::on(&plot)
        .caption(format!("What each thread of {program} was doing"), ("sans-serif", 22))
        .margin(16)
        .x_label_area_size(48)
        .y_label_area_size(64)
        .build_cartesian_2d(0.0..time(intervals), pes as f64 - 0.5..-0.5)?;
    let is_row = |place: &f64| (place - place.round()).abs() < 1e-6;
    (chart
        .configure_mesh()
        .disable_mesh()
        .x_desc("ms since the first function with the attribute began"))
    .x_label_formatter(&|time| ((time * 1e6).round() / 1e6).to_string())
    .y_labels(pes.min(32) + 1)
    .y_label_formatter(&|place| {
        if is_row(place) { format!("PE {:.0}", place.abs()) } else { String::new() }
    })
    .label_style(("sans-serif", 15))
    .draw()?;

    let mut floors = vec![vec![0.0; intervals]; pes];
    for (place, Layer { name, colour, shares }) in
        layers(&profile.timeline, pes, intervals).into_iter().enumerate()
    {
        for (pe, (floor, shares)) in floors.iter_mut().zip(shares).enumerate() {
            let steps = |heights: &[f64]| {
                let step = |(at, height): (usize, &f64)| {
                    [at, at + 1].map(|at| (time(at), pe as f64 + FULL * (0.5 - height)))
                };
                Vec::from_iter(heights.iter().enumerate().flat_map(step))
            };
            let mut outline = steps(floor);
            floor.iter_mut().zip(&shares).for_each(|(height, share)| *height += share);
            outline.extend(steps(floor).into_iter().rev());
            chart.draw_series(
                shares.iter().any(|&own| own > 0.0).then(|| Polygon::new(outline, colour)),
            )?;
        }
        let top = 56 + 24 * place as i32;
        legend.draw(&Rectangle::new([(0, top), (14, top + 14)], colour.filled()))?;
        legend.draw(&Text::new(name, (22, top), ("sans-serif", 15)))?;
    }
    page.present()?;
    drop((chart, legend));
    drop((plot, page));
    Ok(svg)
}

/// From the bottom up: work, waiting, and the first PE's time outside the shared regions.
fn layers(timeline: &[Activity], pes: usize, intervals: usize) -> Vec<Layer> {
    let sum = |is_part: &dyn Fn(Option<&str>) -> bool| {
        let mut shares = vec![vec![0.0; intervals]; pes];
        for own in timeline.iter().filter(|own| is_part(own.function.as_deref())) {
            let each = shares[own.pe].iter_mut().zip(&own.spent);
            each.for_each(|(share, &spent)| *share += spent as f64 / own.interval.max(1) as f64);
        }
        shares
    };
    let mut totals = BTreeMap::<&str, u64>::new();
    for (name, own) in timeline.iter().filter_map(|own| Some((own.function.as_deref()?, own))) {
        *totals.entry(name).or_default() += own.spent.iter().sum::<u64>();
    }
    let mut names = Vec::from_iter(totals.keys().copied());
    names.sort_by_key(|name| std::cmp::Reverse(totals[name]));
    let (chief, rest) =
        names.split_at(if names.len() > COLOURS.len() { COLOURS.len() - 1 } else { names.len() });
    let groups = chief.chunks(1).chain((!rest.is_empty()).then_some(rest));

    let (inside, waiting) = (sum(&|name| name.is_some()), sum(&|name| name.is_none()));
    let each = |share: &dyn Fn(usize, usize) -> f64| {
        Vec::from_iter((0..pes).map(|pe| Vec::from_iter((0..intervals).map(|at| share(pe, at)))))
    };
    let mut layers = Vec::new();
    for (group, colour) in groups.zip(COLOURS) {
        let own = sum(&|name| name.is_some_and(|name| group.contains(&name)));
        // The waits are not kept by function, so each has its share of them.
        let working = |pe: usize, at: usize| (1.0 - waiting[pe][at] / inside[pe][at]).max(0.0);
        let name = if let [only] = group { only } else { "other functions" }.to_owned();
        layers.push(Layer { name, colour, shares: each(&|pe, at| own[pe][at] * working(pe, at)) });
    }
    let alone = each(&|pe, at| if pe == 0 { (1.0 - inside[0][at]).max(0.0) } else { 0.0 });
    layers.push(Layer { name: "waiting".to_owned(), colour: WAITING, shares: waiting });
    layers.push(Layer { name: "on one thread".to_owned(), colour: ALONE, shares: alone });
    layers
}
