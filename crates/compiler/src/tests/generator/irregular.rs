//! Loops with sums, scatters, ragged rows and reads through indices, and near misses of each.

use fastrand::Rng;

/// Each has `n * m` elements. `#` stands for the subscript.
const ARRAYS: [&str; 5] = ["a[#]", "b[#]", "state.c[#]", "state.cells[#].0", "state.cells[#].1"];

/// `@` is an element that the loop changes, `$` a value, and `~` a subscript from data. `c` and `j` are below `n * m`.
const UPDATES: [&str; 17] = [
    "@ += $;",
    "@ += $;",
    "@ -= 0.5 * $; state.top += $;",
    "@ = $;",
    "@ = 0.5 * @ + $;",
    "@ = @.max($);",
    "let v = $; if v < @ { @ = v; state.place = c; }",
    "for z in 0..2 { let v = $ + z as f64; @ += v; state.row[z * (m - 1)] -= v; }",
    "if $ > 0.6 { @ += $; state.count += 1; }",
    "if $ > 0.7 { continue; } @ *= $;",
    "for z in 0..k { @ += $ * z as f64; }",
    "state.top += $;",
    "state.top = 0.5 * state.top - $;",
    "let v = $; if v > state.top { state.top = v; state.place = c; }",
    "state.bins[~ % m] += 1;",
    "state.bins[~ % m] |= c as u32; state.count += ~;",
    "if $ > 0.5 { let v = $; state.log.push(v); }",
];

/// `#` is an array's element with the subscript in the brackets that follow.
const ROWS: [&str; 6] = [
    "for z in state.starts[i]..state.starts[i + 1] { #(z) += $; }",
    "let (low, high) = (state.starts[i], state.starts[i + 1]); for z in (low..high).rev() { #(z) = $ - #(z); }",
    "let low = state.starts[i]; for z in 0..state.starts[i + 1] - low { #(low + z) *= $; }",
    "for x in &mut b[state.starts[i]..state.starts[i + 1]] { *x += 0.5 * i as f64; }",
    "for z in state.starts[i]..state.starts[i + 1] { #(z / 2) += $; }",
    "for z in state.starts[0]..state.starts[i + 1] { #(z) += $; }",
];

pub fn program(random: Rng) -> String {
    let mut writer = Writer { random, target: "" };
    let body: String = (0..writer.random.usize(1..=3)).map(|_| writer.phase()).collect();
    if writer.random.bool() { format!("for t in 0..steps {{ {body} }}") } else { body }
}

struct Writer {
    random: Rng,
    /// The array that the loop at hand changes.
    target: &'static str,
}

impl Writer {
    fn phase(&mut self) -> String {
        self.target = self.pick(&ARRAYS);
        let (own, range) = (
            self.target.replace('#', "c"),
            self.pick(&["0..n * m", "(0..n * m).rev()", "k..n * m"]),
        );
        let body = match self.random.usize(..10) {
            0 | 1 => {
                let row = ["z", "z / 2", "low + z"]
                    .iter()
                    .fold(self.pick(&ROWS).to_owned(), |row, at| {
                        row.replace(&format!("#({at})"), &self.target.replace('#', at))
                    });
                return format!(
                    "for i in 0..n {{ let (c, j) = (i, state.index[i]); {} }}\n",
                    self.fill(&row)
                );
            }
            2 | 3 => {
                let (read, other) = (
                    self.target.replace('#', "~"),
                    self.pick(&["", "state.top = state.top.max(v);"]),
                );
                format!("let v = $ + {read}; {own} = (v - {read}).cos(); {other}")
            }
            4 => {
                return format!(
                    "for c in {range} {{ {own} *= 0.9; }} for c in {range} {{ state.top += {own}; }}\n"
                );
            }
            _ => (0..self.random.usize(1..=2)).map(|_| self.update()).collect(),
        };
        format!("for c in {range} {{ let j = state.index[c]; {} }}\n", self.fill(&body))
    }

    fn update(&mut self) -> String {
        let subscript = self.pick(&["j", "j", "j / 3", "c", "0"]);
        self.pick(&UPDATES).replace('@', &self.target.replace('#', subscript))
    }

    fn fill(&mut self, template: &str) -> String {
        let part = |symbol| match symbol {
            '~' => self.pick(&["j", "(c * c + k) % (n * m)", "j.min(c)"]).to_owned(),
            '$' => {
                // Now and then it reads what the loop changes, and so cannot run ahead.
                let array = self.pick(&ARRAYS);
                let array = if array == self.target && self.random.usize(..4) > 0 {
                    "(# as f64 / 99.0)"
                } else {
                    array
                };
                array.replace('#', self.pick(&["c", "c", "j"]))
                    + self.pick(&[".sin()", ".sin()", ""])
            }
            other => other.to_string(),
        };
        template.chars().map(part).collect()
    }

    fn pick<'a>(&mut self, choices: &[&'a str]) -> &'a str {
        choices[self.random.usize(..choices.len())]
    }
}
