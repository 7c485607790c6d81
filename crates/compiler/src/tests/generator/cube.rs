//! Random programs on three-dimensional arrays, which have a choice of directions to be divided in.

use fastrand::Rng;

/// Each has `n` planes of `m` rows of `n`.
const ARRAYS: [&str; 3] = ["state.u", "state.v", "state.w"];
const COUNTERS: [&str; 3] = ["z", "y", "x"];
const EXTENTS: [&str; 3] = ["n", "m", "n"];

pub fn program(mut random: Rng) -> String {
    let mut writer = Writer { is_short: random.usize(..6) == 0, random };
    let nests: String = (0..writer.random.usize(1..=3)).map(|_| writer.nest()).collect();
    match writer.random.usize(..4) {
        0 => nests,
        1 => format!("for t in 0..steps {{ {nests} std::mem::swap(&mut state.u, &mut state.v); }}"),
        _ => format!("for t in 0..steps {{ {nests} }}"),
    }
}

struct Writer {
    random: Rng,
    /// Loops that are known to be short need a grid of PEs, in place too.
    is_short: bool,
}

fn element(array: &str, [z, y, x]: [&str; 3]) -> String {
    match array {
        "state.w" => format!("{array}[{z}][{y}][{x}]"),
        _ => format!("{array}[(({z}) * m + ({y})) * n + ({x})]"),
    }
}

impl Writer {
    fn shifted(&mut self, array: &str, at: [&str; 3], axis: usize) -> String {
        let moved = format!("{} {} 1", at[axis], self.random.choice(["+", "-"]).unwrap());
        let mut at = at;
        at[axis] = &moved;
        element(array, at)
    }

    fn header(&mut self, axis: usize) -> String {
        let range = match self.random.usize(..12) {
            0 => format!("(1..{} - 1).rev()", EXTENTS[axis]),
            _ if axis < 2 && self.is_short => "1..9".to_owned(),
            _ => format!("1..{} - 1", EXTENTS[axis]),
        };
        format!("for {} in {range}", COUNTERS[axis])
    }

    /// It reads neighbours along `axis`, in `target` itself if `is_in_place`.
    fn assignment(
        &mut self,
        target: &str,
        at: [&'static str; 3],
        axis: usize,
        is_in_place: bool,
    ) -> String {
        let other =
            ARRAYS.into_iter().filter(|&own| own != target).nth(self.random.usize(..2)).unwrap();
        let first = self.shifted(if is_in_place { target } else { other }, at, axis);
        let second = match self.random.usize(..4) {
            across @ 0..3 => self.shifted(other, at, across),
            _ => element(other, at),
        };
        let operator = self.random.choice(["=", "+="]).unwrap();
        format!("{} {operator} 0.5 * ({first} + {second});", element(target, at))
    }

    fn nest(&mut self) -> String {
        let (target, axis) = (self.random.choice(ARRAYS).unwrap(), self.random.usize(..3));
        let (mut order, here) = ([0, 1, 2], element(target, COUNTERS));
        if self.random.usize(..4) == 0 {
            self.random.shuffle(&mut order);
        }
        let [outer, middle, inner] = order.map(|axis| self.header(axis));
        let at_the_wall =
            |axis: usize| std::array::from_fn(|own| if own == axis { "1" } else { COUNTERS[own] });
        let body = match self.random.usize(..12) {
            0 => {
                return format!(
                    "{middle} {{ {inner} {{ {} }} }}",
                    self.assignment(target, at_the_wall(order[0]), axis, false)
                );
            }
            1 => {
                let [bulk, wall] = [COUNTERS, at_the_wall(order[1])]
                    .map(|at| self.assignment(target, at, axis, false));
                format!("{middle} {{ {inner} {{ {bulk} }} }} {inner} {{ {wall} }}")
            }
            2 => {
                let [planes, rows] = [0, 1].map(|axis| self.shifted(target, COUNTERS, axis));
                let along = self.assignment(target, COUNTERS, 2, true);
                format!(
                    "{middle} {{ {inner} {{ {here} -= 0.25 * ({planes} + {rows}); {along} }} }}"
                )
            }
            3 => format!(
                "{middle} {{ {inner} {{ {} }} }}",
                self.assignment(target, COUNTERS, axis, true)
            ),
            4 => format!(
                "{middle} {{ for c in 0..m {{ state.row[c] = 0.5 * {}; }} {inner} {{ {here} += state.row[m - 1]; }} }}",
                element(
                    target,
                    std::array::from_fn(|own| if own == order[2] { "0" } else { COUNTERS[own] })
                )
            ),
            5 => format!(
                "{middle} {{ {inner} {{ {} state.top = state.top.max({here}); }} }}",
                self.assignment(target, COUNTERS, axis, false)
            ),
            6 => format!(
                "let scale = {}; {middle} {{ {inner} {{ {} }} }}",
                element(
                    self.random.choice(ARRAYS).unwrap(),
                    std::array::from_fn(|own| if own == order[0] { COUNTERS[own] } else { "1" })
                ),
                self.assignment(target, COUNTERS, axis, false).replace("0.5", "scale")
            ),
            _ => format!(
                "{middle} {{ {inner} {{ {} }} }}",
                self.assignment(target, COUNTERS, axis, false)
            ),
        };
        format!("{outer} {{ {body} }}\n")
    }
}
