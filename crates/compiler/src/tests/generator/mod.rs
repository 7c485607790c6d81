//! Random loop programs. They always compile, and at most sizes they stay in bounds.

mod chains;
mod cube;
mod dense;
mod irregular;
pub mod panics;
mod vectors;

use std::ops::Range;

use fastrand::Rng;

/// `a`, `b`, `state.c` and `state.cells` have `n * m` elements, and `state.row` has `m`. `p` and
/// `q` have `n` rows of `m`. `state.u`, `state.v` and `state.w` have `n` planes of `m` rows of `n`.
/// `state.index` has `n * m` subscripts of `a`, `state.starts` cuts `a` into `n` rows, and `state.bins` has `m` integers.
pub const PARAMETERS: &str = "steps: usize, n: usize, m: usize, k: usize, \
    a: &mut [f64], b: &mut Vec<f64>, state: &mut State, p: &mut [Vec<f64>], q: &mut [Vec<f64>]";

/// `steps`, `n`, `m` and `k`.
pub const SIZES: [[usize; 4]; 6] =
    [[2, 7, 7, 1], [3, 6, 9, 2], [2, 10, 11, 3], [1, 3, 3, 0], [2, 1, 2, 1], [2, 0, 0, 2]];

/// `usual`, unless `CENJU_TEST_SEED` sets another first seed, or `CENJU_TEST_PROGRAMS` another count.
pub fn seeds(usual: Range<u64>) -> Range<u64> {
    let setting =
        |name, usual: u64| std::env::var(name).map_or(usual, |value| value.parse().unwrap());
    let first = setting("CENJU_TEST_SEED", usual.start);
    first..first + setting("CENJU_TEST_PROGRAMS", usual.end - usual.start)
}

/// Those of the attribute under which a program is lowered to messages.
pub fn distributed(seed: u64) -> String {
    let strategy = ["paper", "program_order"].get((seed % 7) as usize).unwrap_or(&"default");
    format!("distributed, strategy = {strategy:?}")
}

/// The body of a function with those parameters: a run of loops.
pub fn program(seed: u64) -> String {
    let mut random = Rng::with_seed(!seed);
    if random.usize(..4) == 0 { panics::insert(&loops(seed), &mut random) } else { loops(seed) }
}

fn loops(seed: u64) -> String {
    if seed % 5 == 3 {
        return dense::program(Rng::with_seed(seed));
    }
    if seed % 10 == 6 {
        return cube::program(Rng::with_seed(seed));
    }
    if seed % 10 == 4 {
        return irregular::program(Rng::with_seed(seed));
    }
    if seed % 10 == 1 {
        return vectors::program(Rng::with_seed(seed));
    }
    if seed % 10 == 9 {
        return chains::program(Rng::with_seed(seed));
    }
    let mut writer = Writer {
        random: Rng::with_seed(seed),
        counters: Vec::new(),
        is_timed: false,
        borrowed: None,
    };
    writer.is_timed = writer.chance(70);
    let phases: String = (0..writer.random.usize(1..=4)).map(|_| writer.phase()).collect();
    let time = match writer.random.usize(..10) {
        _ if !writer.is_timed => phases,
        0 => format!("for t in (0..steps).rev() {{ {phases} }}"),
        1 => format!("let mut t = 0; while t < steps {{ {phases} t += 1; }}"),
        2 => format!(
            "let mut t = 0; while state.top < 1.5 {{ {phases} t += 1; if t >= steps {{ break; }} }}"
        ),
        _ => format!("for t in 0..steps {{ {phases} }}"),
    };
    if time.contains("at(") {
        format!("let at = |i: usize, j: usize| i * m + j; {time}")
    } else {
        time
    }
}

struct Writer {
    random: Rng,
    counters: Vec<Counter>,
    is_timed: bool,
    /// An array that is borrowed, and the element to use instead, with `#` for a column.
    borrowed: Option<(&'static str, &'static str)>,
}

#[derive(Clone, Copy)]
struct Counter {
    name: &'static str,
    /// `n` if it counts rows, `m` if columns, and `n * m` if elements.
    extent: &'static str,
    /// How far it stays from each end.
    margins: [usize; 2],
}

impl Writer {
    fn chance(&mut self, percent: u32) -> bool {
        self.random.u32(..100) < percent
    }

    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(..choices.len())].clone()
    }

    fn phase(&mut self) -> String {
        const ROWS: (&str, &str) = ("i", "n");
        const COLUMNS: (&str, &str) = ("j", "m");
        let loops: &[_] = match self.random.usize(..22) {
            0 if self.is_timed => return self.assignment(),
            1 if self.is_timed => {
                return format!("if t % 2 == {} {{ {} }}", self.random.usize(..2), self.phase());
            }
            2 if self.is_timed => {
                return format!(
                    "{{ let scale = {}; {} }}",
                    self.element(),
                    self.phase().replacen("0.5", "scale", 1)
                );
            }
            3 => &[ROWS],
            4 => &[COLUMNS],
            5 => &[("c", "n * m")],
            6 | 7 => &[COLUMNS, ROWS],
            8 => &[("l", "n"), ROWS, COLUMNS],
            9 => return format!("{} std::mem::swap(b, &mut state.c);", self.phase()),
            10 if self.is_timed => {
                return format!("if {} > 0.9 {{ {} }}", self.element(), self.phase());
            }
            11 | 12 => return self.through_references(),
            13 => return self.with_scratch(),
            14 => return self.with_induction(),
            _ => &[ROWS, COLUMNS],
        };
        self.nest(loops)
    }

    /// Runs `write` inside a loop that the caller spells.
    fn inside<T>(
        &mut self,
        name: &'static str,
        extent: &'static str,
        write: impl FnOnce(&mut Self) -> T,
    ) -> T {
        self.counters.push(Counter { name, extent, margins: [0, 0] });
        let written = write(self);
        self.counters.pop();
        written
    }

    fn through_references(&mut self) -> String {
        let (header, borrowed) = self.pick(&[
            ("for (c, x) in a.iter_mut().enumerate() {", ("a", "*x")),
            ("for (x, c) in b.iter_mut().zip(0..n * m).skip(k) {", ("b", "*x")),
            ("for (i, row) in a.chunks_mut(m).enumerate() {", ("a", "row[#]")),
            ("for (i, row) in p.iter_mut().enumerate().rev() {", ("p", "row[#]")),
            ("for i in 0..n { let row = &mut q[i];", ("q", "row[#]")),
            ("for i in 0..n { let row = &mut b[i * m..(i + 1) * m];", ("b", "row[#]")),
        ]);
        self.borrowed = Some(borrowed);
        let body = match borrowed.1 {
            "*x" => self.inside("c", "n * m", |this| this.nest(&[])),
            _ => self.inside("i", "n", |this| this.nest(&[("j", "m")])),
        };
        self.borrowed = None;
        format!("{header} {body} }}\n")
    }

    fn with_scratch(&mut self) -> String {
        let fill = self.pick(&[
            "for j in 0..m { state.row[j] = #; }",
            "for j in (0..m).rev() { state.row[m - 1 - j] = #; }",
            "state.row[0] = 0.5; for j in 1..m { state.row[j] = state.row[j - 1] + #; }",
            "for j in 1..m { state.row[j] = state.row[j - 1] + #; }",
            "for j in 0..m.min(i) { state.row[j] = #; }",
            "for j in 0..m { if j != k { state.row[j] = #; } }",
            "if k > 1 { for j in 0..m { state.row[j] = #; } } else { for j in 0..m { state.row[j] = 0.5; } }",
            "if steps > k { for j in 0..m { state.row[j] = #; } }",
            "for j in 0..m { state.row[(j * j + k) % m] = #; }",
            "for j in 0..m { if # > 0.6 { state.row[(j + k) % m] = 0.5; } else { state.row[(j + k) % m] = #; } }",
            "for j in 0..m { if # > 0.6 { state.row[j] = 0.5; } }",
            "for j in 0..m / 2 { state.row[2 * j] = #; state.row[2 * j + 1] = 0.5; }",
            "for j in 0..m { state.row[(j + i) % m] = #; if j == k { break; } }",
        ]);
        let (term, target, column) = self.inside("i", "n", |this| {
            this.inside("j", "m", |this| (this.element(), this.element(), this.coordinate("m")))
        });
        format!(
            "for i in 0..n {{ {} for j in 0..m {{ {target} += state.row[{column}]; }} }}\n",
            fill.replace('#', &term)
        )
    }

    fn with_induction(&mut self) -> String {
        let (target, step) = (
            self.pick(&["a[next] =", "b[next] +=", "state.top ="]),
            self.pick(&["", "", "if j != k"]),
        );
        let term = self.inside("i", "n", |this| this.inside("j", "m", Self::element));
        let body = match self.chance(30) {
            true => format!("{step} {{ state.log.push({term}); }}"),
            false => format!("{target} {term}; {step} {{ next += 1; }}"),
        };
        format!(
            "{{ let mut next = 0_usize; for i in 0..n {{ for j in 0..m {{ {body} }} }} state.count += next; }}\n"
        )
    }

    fn scalar_update(&mut self) -> String {
        let (element, counter) = (self.element(), self.pick(&self.counters.clone()).name);
        match self.random.usize(..7) {
            0 => format!("state.top = state.top.max({element});"),
            1 => format!(
                "if {element} {} state.top {{ state.place = {counter}; state.top = {element}; }}",
                self.pick(&[">", ">=", "<"])
            ),
            2 => format!("if {element} > 0.6 {{ state.count += 1; }}"),
            3 => format!("if {element} > 0.6 {{ state.place = {counter}; }}"),
            4 => format!("state.top = {element}; {} += state.top;", self.element()),
            5 => format!("state.count ^= {counter};"),
            _ => format!("state.top += {element};"),
        }
    }

    fn nest(&mut self, loops: &[(&'static str, &'static str)]) -> String {
        let Some((&(name, extent), inner)) = loops.split_first() else {
            return (0..self.pick(&[1, 1, 1, 2])).map(|_| self.statement()).collect();
        };
        let margins = [(); 2].map(|()| self.pick(&[0, 1, 1, 2]));
        let range = self.range(extent, margins);
        self.counters.push(Counter { name, extent, margins });
        let before =
            if !inner.is_empty() && self.chance(12) { self.assignment() } else { String::new() };
        let body = self.nest(inner);
        self.counters.pop();
        format!("for {name} in {range} {{ {before} {body} }}\n")
    }

    fn range(&mut self, extent: &str, [low, high]: [usize; 2]) -> String {
        let outer =
            self.counters.last().filter(|outer| outer.extent == extent).map(|outer| outer.name);

        let range = match (self.random.usize(..16), outer) {
            (0..=7, Some(outer)) => format!("{outer} + {}..{extent} - {high}", low.max(1)),
            (8..=11, Some(outer)) => format!("{low}..{outer}"),
            (0, _) => format!("{low}..={extent} - {}", high + 1),
            (1, _) => format!("{low}..({extent}).saturating_sub({high})"),
            (2, _) => format!("{low}..{extent} / 2"),
            (3, _) => format!("k.max({low})..{extent} - {high}"),
            _ => format!("{low}..{extent} - {high}"),
        };
        let adaptors = [
            ".rev()",
            ".rev()",
            ".step_by(2)",
            ".step_by(k)",
            ".rev().step_by(2)",
            ".step_by(3).rev()",
        ];
        let choice = self.random.usize(..30);
        if let (Some(Counter { name: row, .. }), 6..=8) = (self.counters.last(), choice) {
            let (colour, step) = [("k", 2), ("1", 2), ("0", 3)][choice - 6];
            return format!(
                "({low} + ({row} + {colour}) % {step}..{extent} - {high}).step_by({step})"
            );
        }
        match adaptors.get(choice) {
            // An inclusive range with a step cannot always be reversed.
            Some(adaptor) if !range.contains('=') => format!("({range}){adaptor}"),
            _ => range,
        }
    }

    fn statement(&mut self) -> String {
        match self.random.usize(..24) {
            0 => format!("if {} {{ {} }}", self.condition(), self.assignment()),
            1 => format!(
                "if {} {{ {} }} else {{ {} }}",
                self.condition(),
                self.assignment(),
                self.assignment()
            ),
            2 => format!("if {} {{ continue; }} {}", self.condition(), self.assignment()),
            3 => {
                let (term, target) = (self.element(), self.element());
                format!(
                    "let mut sum = 0.0; for z in 0..k {{ sum += {term} * z as f64; }} {target} = sum;"
                )
            }
            4 => {
                // The condition alone keeps this subscript in bounds.
                let index = self.random.usize(..self.counters.len());
                let counter @ Counter { name, extent, margins } = self.counters[index];
                self.counters[index].margins = margins.map(|margin| margin + 1);
                let assignment = self.assignment();
                self.counters[index] = counter;
                format!(
                    "if {name} > {} && !({name} + {} >= {extent}) {{ {assignment} }}",
                    margins[0],
                    margins[1] + 1
                )
            }
            5..=7 => self.scalar_update(),
            8 if self.chance(40) => {
                format!("if {} {{ break; }} {}", self.condition(), self.assignment())
            }
            9 => format!(
                "match {} % 3 {{ 0 => {{ {} }} 1 => continue, _ => {{}} }}",
                self.pick(&self.counters.clone()).name,
                self.assignment()
            ),
            10 => format!("{} += state.top;", self.element()),
            11 => {
                format!("let holds = {}; if !holds {{ {} }}", self.condition(), self.assignment())
            }
            12 => {
                let (counter, guard) = (self.pick(&self.counters.clone()).name, self.condition());
                let [first, second, third] = [(); 3].map(|()| self.assignment());
                format!(
                    "match {counter} {{ 1 => {{ {first} }} _ if {guard} => {{ {second} }} _ => {{ {third} }} }}"
                )
            }
            _ => self.assignment(),
        }
    }

    fn condition(&mut self) -> String {
        let [left, right] = [(); 2].map(|()| self.pick(&self.counters.clone()).name);
        let comparison = self.pick(&["<", "<=", "==", "!=", ">", ">="]);
        match self.random.usize(..6) {
            0 => format!("{} > 0.6", self.element()),
            1 => format!("({left} + {right}) % 2 == 0"),
            2 => format!("{} {} {}", self.condition(), self.pick(&["&&", "||"]), self.condition()),
            3 if self.chance(25) => format!("k {comparison} steps"),
            3 if self.chance(25) => format!("2 * {left} {comparison} m"),
            3 => format!("{left} {comparison} {right} + 1"),
            _ => format!("{left} {comparison} {}", self.pick(&["k", "2", "m / 2"])),
        }
    }

    fn assignment(&mut self) -> String {
        let (target, operator) = (self.element(), self.pick(&["=", "=", "+=", "-="]));
        let terms: Vec<_> = (0..self.random.usize(1..=3)).map(|_| self.element()).collect();
        format!("{target} {operator} 0.5 * ({});", terms.join(" + "))
    }

    fn element(&mut self) -> String {
        let array = self.pick(&["a", "a", "b", "b", "state.c", "state.cells", "p", "p", "q"]);
        let field = if array == "state.cells" { self.pick(&[".0", ".1"]) } else { "" };
        let is_flat = self.counters.iter().any(|counter| counter.extent == "n * m");
        match (self.borrowed, array) {
            (Some((borrowed, element)), _) if borrowed == array => {
                return element.replace('#', &self.coordinate("m"));
            }
            (_, "p" | "q") if is_flat => return self.element(),
            _ if is_flat => return format!("{array}[{}]{field}", self.coordinate("n * m")),
            _ => {}
        }
        let (row, column) = (self.coordinate("n"), self.coordinate("m"));
        match self.random.usize(..40) {
            _ if matches!(array, "p" | "q") => format!("{array}[{row}][{column}]"),
            0 => format!("{array}[({column}) * n + ({row})]{field}"),
            1 => format!("{array}[({row}) + ({column})]{field}"),
            2..=4 => format!("{array}[at({row}, {column})]{field}"),
            _ => format!("{array}[({row}) * m + ({column})]{field}"),
        }
    }

    fn coordinate(&mut self, extent: &str) -> String {
        let counters: Vec<_> =
            self.counters.iter().copied().filter(|counter| counter.extent == extent).collect();
        if counters.is_empty() || self.chance(4) {
            let time = if self.is_timed { "t" } else { "1" };
            return self
                .pick(&["0", "k", time, &format!("{extent} - 1"), &format!("{extent} / 2")])
                .to_owned();
        }
        let Counter { name, margins, .. } = self.pick(&counters);
        // Now and then it goes one too far.
        let excess = usize::from(self.chance(1));
        match self.random.usize(..24) {
            0..=3 => format!("{name} - {}", self.random.usize(..=margins[0]) + excess),
            4..=7 => format!("{name} + {}", self.random.usize(..=margins[1]) + excess),
            8 => format!("{extent} - 1 - {name}"),
            9 if self.chance(40) => format!("({name} + 1) % ({extent})"),
            10 if margins == [0, 0] => format!("({name} + {extent} - 1) % ({extent})"),
            11 if margins == [0, 0] => format!("({name} + 1).min({extent} - 1)"),
            _ => name.to_owned(),
        }
    }
}
