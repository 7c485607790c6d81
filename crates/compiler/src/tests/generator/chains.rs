//! Runs of loops that are each sequential, and that depend on each other now and then.

use fastrand::Rng;

/// Each has `n * m` elements. `#` stands for the subscript.
const ARRAYS: [&str; 5] = ["a[#]", "b[#]", "state.c[#]", "state.cells[#].0", "state.cells[#].1"];
const RANGES: [&str; 4] = ["1..n * m", "(1..n * m).rev()", "1..m", "m + 1..n * m"];

pub fn program(random: Rng) -> String {
    let mut writer = Writer { random, scalars: vec!["state.top".to_owned()] };
    let is_timed = writer.random.bool();
    let mut body: String =
        (0..writer.random.usize(3..=7)).map(|_| writer.statement(is_timed)).collect();
    for scalar in &writer.scalars[1..] {
        if writer.random.bool() {
            body += &format!("state.top += {scalar};");
        }
    }
    if is_timed { format!("for t in 0..steps {{ {body} }}") } else { body }
}

struct Writer {
    random: Rng,
    scalars: Vec<String>,
}

impl Writer {
    fn statement(&mut self, is_timed: bool) -> String {
        let (array, range) = (self.pick(&ARRAYS), self.pick(&RANGES));
        let [own, previous, first] = ["c", "c - 1", "0"].map(|place| array.replace('#', place));
        let (term, fresh) = (self.term(array), format!("s{}", self.scalars.len()));
        let scalar = self.scalars[self.random.usize(..self.scalars.len())].clone();
        match self.random.usize(..16) {
            0..=3 => {
                let start = self.pick(&["0.25", &first, &first, &scalar]).to_owned();
                self.scalars.push(fresh.clone());
                format!(
                    "let mut {fresh}: f64 = {start}; for c in {range} {{ {fresh} = 0.5 * {fresh} + {term}; }}\n"
                )
            }
            4 => format!(
                "for c in {range} {{ {scalar} = 0.5 * {scalar} + {own}; {own} = {scalar}; }}\n"
            ),
            5 => format!("{first} = 0.5 * {scalar};\n"),
            6 => format!("{scalar} += {first};\n"),
            7 => format!("for c in {range} {{ {own} += {scalar}; }}\n"),
            8 if is_timed => format!("if {first} > 0.9 {{ break; }}\n"),
            9 if is_timed => "std::mem::swap(b, &mut state.c);\n".to_owned(),
            10 => {
                format!("for c in {range} {{ if {previous} > 0.9 {{ break; }} {own} = {term}; }}\n")
            }
            11 => format!(
                "{{ let mut kept = [0.5; 2]; for c in {range} {{ kept[c & 1] += {previous}; {own} = kept[0]; }} }}\n"
            ),
            _ => format!("for c in {range} {{ {own} = 0.5 * ({previous} + {term}); }}\n"),
        }
    }

    /// It is mostly from `array`, and so ties the loop to no other.
    fn term(&mut self, array: &str) -> String {
        match self.random.usize(..8) {
            0 => self.scalars[self.random.usize(..self.scalars.len())].clone(),
            1 | 2 => self.pick(&ARRAYS).replace('#', self.pick(&["c", "0", "n * m - c"])),
            _ => array.replace('#', "c"),
        }
    }

    fn pick<'a>(&mut self, choices: &[&'a str]) -> &'a str {
        choices[self.random.usize(..choices.len())]
    }
}
