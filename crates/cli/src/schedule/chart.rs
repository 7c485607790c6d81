//! A Gantt chart of the two extreme runs, on one scale.

use std::collections::HashMap;

use svg::node::element::{Group, Line, Rectangle, Text, Title};
use svg::{Document, Node};

use super::report::{Extremes, Kind, Operation, Schedule, Slot};
use super::times::Class;
use crate::render::counted;

/// Viewers labour over more.
pub const MOST_OPERATIONS: usize = 10_000;

// In pixels.
const MARGIN: f64 = 20.0;
const LEFT: f64 = 76.0;
const ROW: f64 = 36.0;
const BAR: f64 = 26.0;
const CHARACTER: f64 = 6.7;
const LEAST_WIDTH: f64 = 960.0;
const GREATEST_WIDTH: f64 = 16_000.0;
const AVERAGE_SLOT: f64 = 36.0;

const INK: &str = "#1f2933";
const FAINT: &str = "#616e7c";
const GRID: &str = "#e4e7eb";
const TRANSFER: &str = "#d3d9df";
const BARRIER: &str = "#c81e1e";
const WAIT: &str = "#fdf0f0";

pub fn of(schedule: &Schedule) -> Document {
    let slots = schedule.timelines.iter().map(Vec::len).max().unwrap_or(0);
    let width = (slots as f64 * AVERAGE_SLOT).clamp(LEAST_WIDTH, GREATEST_WIDTH);
    let scale = width / schedule.length.greatest.max(1) as f64;
    let mut chart = Chart { schedule, scale, top: 0.0, drawing: Group::new() };
    let title = format!("{} {}", schedule.function, schedule.summary());
    chart.heading(&title);
    chart.panel("greatest", |time| time.greatest, schedule.speed_up.greatest);
    chart.panel("least", |time| time.least, schedule.speed_up.least);
    let (width, height) = (LEFT + width + 2.0 * MARGIN, chart.top + MARGIN);
    Document::new()
        .set("width", width)
        .set("height", height)
        .set("viewBox", (0, 0, width, height))
        .set("font-family", "DejaVu Sans Mono, Menlo, Consolas, monospace")
        .set("font-size", 11)
        .add(Title::new(printable(&title)))
        .add(rectangle(0.0, 0.0, width, height, "white"))
        .add(chart.drawing)
}

struct Chart<'a> {
    schedule: &'a Schedule,
    /// Pixels for each cycle.
    scale: f64,
    /// Where the next part goes.
    top: f64,
    drawing: Group,
}

/// Picks one of the two runs.
type Run = fn(Extremes<u64>) -> u64;

impl Chart<'_> {
    fn heading(&mut self, title: &str) {
        let Self { schedule, drawing, .. } = self;
        drawing
            .append(text(MARGIN, 32.0, title, INK).set("font-size", 16).set("font-weight", "bold"));
        let edges = schedule.edges.by_rule().map(|(rule, edges)| format!("{edges} by {rule}"));
        drawing.append(text(MARGIN, 54.0, &format!("Edges settled: {}", edges.join(", ")), FAINT));
        let is_used = |class: &&Class| schedule.operations.iter().any(|it| it.class == **class);
        let classes = <Class as clap::ValueEnum>::value_variants().iter().filter(is_used);
        let others = [("send (s), receive (r)", TRANSFER), ("at a barrier", WAIT)];
        let keys = classes.map(|&class| (class.name(), colour(class)));
        let mut x = MARGIN;
        for (name, colour) in keys.chain(others.map(|(name, colour)| (name.to_owned(), colour))) {
            drawing.append(rectangle(x, 68.0, 12.0, 12.0, colour));
            if colour == WAIT {
                drawing.append(rectangle(x + 9.0, 68.0, 3.0, 12.0, BARRIER));
            }
            drawing.append(text(x + 17.0, 78.0, &name, INK));
            x += 32.0 + CHARACTER * name.len() as f64;
        }
        self.top = 84.0;
    }

    fn panel(&mut self, extreme: &str, run: Run, speed_up: f64) {
        let schedule = self.schedule;
        let length = counted(run(schedule.length) as usize, "cycle");
        let caption =
            format!("Every operation at its {extreme} time: {length}, speed-up {speed_up:.2}");
        self.drawing
            .append(text(MARGIN, self.top + 30.0, &caption, INK).set("font-weight", "bold"));
        self.top += 40.0;
        let busy = || schedule.timelines.iter().enumerate().filter(|(_, slots)| !slots.is_empty());
        let bottom = self.top + ROW * busy().count() as f64;
        self.axis(bottom);
        // The middle of the row of each slot.
        let mut placed = Vec::new();
        for (row, (pe, slots)) in busy().enumerate() {
            let y = self.top + ROW * (row as f64 + 0.5);
            self.drawing.append(text(MARGIN, y + 4.0, &format!("PE {pe}"), INK));
            placed.extend(slots.iter().map(|slot| (slot, y)));
        }
        // The lines go under the bars of the PEs that they pass, and the marks over their own.
        let barriers = || placed.iter().filter(|(slot, _)| slot.kind == Kind::Barrier);
        let mut first_sides = HashMap::new();
        for &(slot, y) in barriers() {
            if let Some(other) = first_sides.insert(slot.number, y) {
                let x = self.x(run(slot.end));
                self.drawing.append(line((x, other), (x, y), BARRIER));
            }
        }
        placed.iter().for_each(|&(slot, y)| self.bar(slot, y, run));
        for &(slot, y) in barriers() {
            let x = self.x(run(slot.end));
            self.drawing.append(rectangle(x - 3.0, y - BAR / 2.0, 3.5, BAR, BARRIER));
        }
        self.top = bottom + 20.0;
    }

    fn axis(&mut self, bottom: f64) {
        let mut round_steps =
            (0..18).flat_map(|power| [1, 2, 5].map(|digit| digit * 10u64.pow(power)));
        let last = self.schedule.length.greatest;
        let room = 30.0 + CHARACTER * last.to_string().len() as f64;
        let step = round_steps.find(|&step| step as f64 * self.scale >= room);
        for cycle in (0..=last).step_by(step.map_or(usize::MAX, |step| step as usize)) {
            let x = self.x(cycle);
            self.drawing.append(line((x, self.top), (x, bottom + 3.0), GRID));
            let label = text(x, bottom + 15.0, &cycle.to_string(), FAINT);
            self.drawing.append(label.set("text-anchor", "middle"));
        }
        self.drawing.append(text(MARGIN, bottom + 15.0, "cycle", FAINT));
    }

    fn bar(&mut self, slot: &Slot, y: f64, run: Run) {
        let (start, end) = (run(slot.start), run(slot.end));
        let (x, width) = (self.x(start), self.x(end) - self.x(start));
        let operation = || &self.schedule.operations[slot.number];
        let describe = |verb: &str| {
            let Operation { text, span, .. } = operation();
            format!("{verb} `{text}` (line {})", span.line)
        };
        let (fill, what, labels) = match slot.kind {
            Kind::Barrier => (WAIT, format!("barrier {}", slot.number), Vec::new()),
            Kind::Send => (TRANSFER, describe("send"), vec!["send".to_owned(), "s".to_owned()]),
            Kind::Receive => {
                (TRANSFER, describe("receive"), vec!["receive".to_owned(), "r".to_owned()])
            }
            Kind::Run => {
                let Operation { class, name, text, .. } = operation();
                (colour(*class), describe(&class.name()), vec![text.clone(), name.clone()])
            }
        };
        let bar = rectangle(x, y - BAR / 2.0, width, BAR, fill).set("stroke", "white");
        let mut group = Group::new()
            .add(Title::new(printable(&format!("{what}: cycles {start} to {end}"))))
            .add(bar.set("stroke-width", if width > 4.0 { 1 } else { 0 }));
        let fits = |label: &&String| CHARACTER * label.chars().count() as f64 + 2.0 <= width;
        if let Some(label) = labels.iter().find(fits) {
            group.append(text(x + width / 2.0, y + 4.0, label, INK).set("text-anchor", "middle"));
        }
        self.drawing.append(group);
    }

    fn x(&self, cycle: u64) -> f64 {
        LEFT + cycle as f64 * self.scale
    }
}

fn colour(class: Class) -> &'static str {
    match class {
        Class::Logic => "#d9e68c",
        Class::Add => "#9fd8a8",
        Class::Convert => "#a5e3dd",
        Class::Multiply => "#9cc7f2",
        Class::Divide => "#c5b3ef",
        Class::Root => "#e6b3e6",
        Class::Maths => "#f5a9b8",
        Class::Load => "#fbe08a",
        Class::Store => "#f9bd7d",
        Class::Call => "#d6c3ac",
    }
}

fn rectangle(x: f64, y: f64, width: f64, height: f64, fill: &str) -> Rectangle {
    let corner = Rectangle::new().set("x", rounded(x)).set("y", y);
    corner.set("width", rounded(width)).set("height", height).set("fill", fill)
}

fn line((x1, y1): (f64, f64), (x2, y2): (f64, f64), stroke: &str) -> Line {
    let start = Line::new().set("x1", rounded(x1)).set("y1", y1);
    start.set("x2", rounded(x2)).set("y2", y2).set("stroke", stroke)
}

fn text(x: f64, y: f64, content: &str, fill: &str) -> Text {
    Text::new(printable(content)).set("x", rounded(x)).set("y", y).set("fill", fill)
}

fn rounded(pixels: f64) -> f64 {
    (pixels * 100.0).round() / 100.0
}

/// XML has no way to hold some characters, even escaped.
fn printable(text: &str) -> String {
    text.replace(|c: char| c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}'), "\u{fffd}")
}
