//! Draws each kernel's speed-up over plain Rust.

use std::path::Path;

use anyhow::Result;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use crate::catalogue::KERNELS;
use crate::options::Size;
use crate::row::Row;

/// There is no background, so every colour must show on white and on black.
const INK: RGBColor = RGBColor(122, 128, 136);
const SERIES: [(Size, RGBColor); 2] =
    [(Size::Medium, RGBColor(56, 139, 230)), (Size::Large, RGBColor(222, 120, 20))];
/// A kernel has one unit of the horizontal axis, and its bars meet in the middle.
const BAR_WIDTH: f64 = 0.38;

/// Writes nothing if neither MEDIUM nor LARGE was measured.
pub fn draw(rows: &[Row], path: &Path) -> Result<()> {
    let is_drawn = |row: &&Row| SERIES.iter().any(|&(size, _)| size == row.size);
    let rows: Vec<_> = rows.iter().filter(is_drawn).collect();
    if rows.is_empty() {
        return Ok(());
    }
    let names = KERNELS.iter().map(|kernel| kernel.name);
    let names: Vec<_> = names.filter(|&name| rows.iter().any(|row| row.kernel == name)).collect();
    let doublings = || rows.iter().map(|row| row.speed_up().log2());
    let lowest = doublings().fold(-1.0, f64::min).floor();
    let highest = doublings().fold(1.0, f64::max).ceil();

    if let Some(folder) = path.parent() {
        std::fs::create_dir_all(folder)?;
    }
    let page = SVGBackend::new(path, (900, 420)).into_drawing_area();
    let text = ("sans-serif", 16).into_font().color(&INK);
    let width = names.len() as f64;
    let mut chart = ChartBuilder::on(&page)
        .caption(
            "PolyBench: speed-up of #[cenju::parallel] over plain Rust",
            ("sans-serif", 20).into_font().color(&INK),
        )
        .margin(10)
        .x_label_area_size(95)
        .y_label_area_size(50)
        .build_cartesian_2d(0.0..width, lowest..highest)?;

    for doubling in lowest as i32..=highest as i32 {
        let (y, opacity) = (f64::from(doubling), if doubling == 0 { 1.0 } else { 0.25 });
        chart.draw_series([PathElement::new([(0.0, y), (width, y)], INK.mix(opacity))])?;
        let (left, level) = chart.backend_coord(&(0.0, y));
        let style = text.pos(Pos::new(HPos::Right, VPos::Center));
        page.draw_text(&format!("{}×", y.exp2()), &style, (left - 6, level))?;
    }
    let middles = || names.iter().zip((0..).map(|place| f64::from(place) + 0.5));
    for (name, middle) in middles() {
        let (x, bottom) = chart.backend_coord(&(middle, lowest));
        let style =
            text.transform(FontTransform::Rotate270).pos(Pos::new(HPos::Right, VPos::Center));
        page.draw_text(name, &style, (x, bottom + 6))?;
    }
    for ((size, colour), reach) in SERIES.into_iter().zip([-BAR_WIDTH, BAR_WIDTH]) {
        let bar = |(&name, middle): (&&str, f64)| {
            let row = rows.iter().find(|row| row.kernel == name && row.size == size)?;
            let corners = [(middle, 0.0), (middle + reach, row.speed_up().log2())];
            Some(Rectangle::new(corners, colour.filled()))
        };
        let bars: Vec<_> = middles().filter_map(bar).collect();
        if !bars.is_empty() {
            let swatch =
                move |(x, y)| Rectangle::new([(x + 10, y - 6), (x + 22, y + 6)], colour.filled());
            chart.draw_series(bars)?.label(size.to_string()).legend(swatch);
        }
    }
    chart
        .configure_series_labels()
        .position(SeriesLabelPosition::UpperRight)
        .label_font(text)
        .draw()?;
    page.present()?;
    eprintln!("wrote {}", path.display());
    Ok(())
}
