//! Random nests of the kinds that are restructured: matrix products and solves, sweeps, recurrences.

use fastrand::Rng;

/// Subscripts up to this are in bounds in both dimensions.
const SIDE: &str = "n.min(m)";

pub fn program(random: Rng) -> String {
    let mut writer = Writer { random, counters: Vec::new(), home: "a" };
    writer.home = writer.pick(&["a", "b", "p"]);
    match writer.random.usize(..10) {
        0 | 1 => writer.sweeps(),
        2 => writer.recurrences(),
        _ => writer.nest(),
    }
}

struct Writer {
    random: Rng,
    counters: Vec<&'static str>,
    /// The array that most statements write.
    home: &'static str,
}

impl Writer {
    fn chance(&mut self, percent: u32) -> bool {
        self.random.u32(..100) < percent
    }

    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(..choices.len())].clone()
    }

    fn sometimes(&mut self, percent: u32, write: impl FnOnce(&mut Self) -> String) -> String {
        if self.chance(percent) { write(self) } else { String::new() }
    }

    fn in_loop(&mut self, body: impl FnOnce(&mut Self) -> String) -> String {
        let (name, outer) = (["i", "j", "l", "z"][self.counters.len()], self.counters.clone());
        let mut range = match self.random.usize(..if outer.is_empty() { 1 } else { 9 }) {
            4 | 5 => format!("0..{}", self.pick(&outer)),
            6 => format!("0..={}", self.pick(&outer)),
            7 => format!("{}..{SIDE}", self.pick(&outer)),
            8 => format!("{} + 1..{SIDE}", self.pick(&outer)),
            _ => format!("0..{SIDE}"),
        };
        if self.chance(12) {
            range =
                format!("({range}){}", self.pick(&[".rev()", ".rev()", ".rev()", ".step_by(2)"]));
        }
        self.counters.push(name);
        let body = body(self);
        self.counters.pop();
        format!("for {name} in {range} {{ {body} }}\n")
    }

    fn nest(&mut self) -> String {
        let depth = if self.chance(3) { 4 } else { self.pick(&[2, 3, 3]) };
        self.levels(depth)
    }

    fn levels(&mut self, depth: usize) -> String {
        self.in_loop(|this| match depth - this.counters.len() {
            0 => this.update() + &this.sometimes(20, Self::update),
            1 if this.chance(40) => this.sum(),
            _ => {
                let [before, after] = [(); 2].map(|()| this.sometimes(20, Self::update));
                before
                    + &this.levels(depth)
                    + &this.sometimes(15, |this| this.levels(depth))
                    + &after
            }
        })
    }

    /// A local that passes from one statement to another.
    fn sum(&mut self) -> String {
        let target = self.target();
        let (factor, start) = (self.operand(), self.pick(&["0.5", &target]).to_owned());
        let terms = self.in_loop(|this| match this.random.usize(..5) {
            0 => format!("{} += 0.1 * factor * {};", this.target(), this.operand()),
            1 => format!("sum = 0.5 * sum + {}; {} = 0.5 * sum;", this.operand(), this.target()),
            _ => format!("sum -= 0.1 * {} * {};", this.operand(), this.operand()),
        });
        format!("let factor = {factor}; let mut sum: f64 = {start}; {terms} {target} = 0.5 * sum;")
    }

    fn update(&mut self) -> String {
        let (target, operator) = (self.target(), self.pick(&["+=", "-=", "+=", "="]));
        let update = format!("{target} {operator} 0.1 * {} * {};", self.operand(), self.operand());
        if self.chance(6) { format!("if {} > 0.4 {{ {update} }}", self.operand()) } else { update }
    }

    fn target(&mut self) -> String {
        let array = if self.chance(80) {
            self.home
        } else {
            self.pick(&["state.row", "state.row", "state.c"])
        };
        self.element(array)
    }

    fn operand(&mut self) -> String {
        let array = if self.chance(30) {
            self.home
        } else {
            self.pick(&["q", "q", "state.c", "state.row"])
        };
        self.element(array)
    }

    fn element(&mut self, array: &str) -> String {
        let mut counters = self.counters.clone();
        self.random.shuffle(&mut counters);
        at(array, counters[0], counters.get(1).unwrap_or(&"0"))
    }

    fn sweeps(&mut self) -> String {
        let body = match self.random.usize(..4) {
            0 => self.sweep("a", "a"),
            1 => self.sweep("b", "state.c") + "std::mem::swap(b, &mut state.c);",
            _ => {
                let row = self.pick(&["0", "n - 1"]);
                let edge = format!("for j in 0..m {{ {} = t as f64; }}", at("p", row, "j"));
                self.sometimes(40, |_| edge) + &self.sweep("p", "a") + &self.sweep("a", "p")
            }
        };
        format!(
            "for t in {} {{ {body} }}",
            self.pick(&["0..steps", "0..3 * steps", "(1..steps + 3).rev()"])
        )
    }

    fn sweep(&mut self, target: &str, source: &str) -> String {
        let term = |_| {
            let [row, column] =
                ["i", "j"].map(|name| format!("{name}{}", self.pick(&["", " - 1", " + 1"])));
            at(source, &row, &column)
        };
        let terms = Vec::from_iter((0..3).map(term)).join(" + ");
        let columns = self.pick(&["1..m - 1", "1..m - 1", "(1..m - 1).rev()"]);
        format!(
            "for i in 1..n - 1 {{ for j in {columns} {{ {} = 0.3 * ({terms}); }} }}",
            at(target, "i", "j")
        )
    }

    fn recurrences(&mut self) -> String {
        let distances = [
            ["8", "16"],
            ["9", "11"],
            ["m", "2 * m"],
            ["m", "m - 1"],
            ["1", "2"],
            ["1", "1"],
            ["k", "k"],
        ];
        let [near, far] = self.pick(&distances);
        let (sign, range) = self.pick(&[
            ("-", "16.max(2 * m)..n * m"),
            ("+", "0..(n * m).saturating_sub(16.max(2 * m))"),
        ]);
        let first = format!(
            "a[c] = 0.5 * a[c {sign} ({near})] + 0.4 * a[c {sign} ({far})] + state.c[c].sin().cos();"
        );
        let second = self
            .sometimes(70, |_| format!("b[c] = 0.5 * b[c {sign} ({near})] + a[c].sin().cos();"));
        format!("for c in ({range}){} {{ {first} {second} }}", self.pick(&["", "", ".rev()"]))
    }
}

fn at(array: &str, row: &str, column: &str) -> String {
    match array {
        "state.row" => format!("{array}[{row}]"),
        "p" | "q" => format!("{array}[{row}][{column}]"),
        _ => format!("{array}[({row}) * m + ({column})]"),
    }
}
