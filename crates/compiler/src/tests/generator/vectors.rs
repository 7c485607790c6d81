//! Random loops of the kinds that are put on vectors: pair sums, contractions and small matrices.

use fastrand::Rng;

const SIDE: &str = "n.min(m)";

pub fn program(random: Rng) -> String {
    let mut writer = Writer(random);
    match writer.0.usize(..7) {
        0..4 => writer.pair_sum(),
        4 | 5 => writer.contraction(),
        _ => writer.small_matrices(),
    }
}

struct Writer(Rng);

impl Writer {
    fn pick(&mut self, choices: &[&str]) -> String {
        choices[self.0.usize(..choices.len())].to_owned()
    }

    fn pair_sum(&mut self) -> String {
        let term = |this: &mut Self| {
            let own =
                this.pick(&["a[i]", "p[i][0]", "state.c[i * m]", "own", "(i as f64)", "b[i]"]);
            let other = this.pick(&[
                "a[j]",
                "state.row[j]",
                "q[0][j]",
                "(j as f64)",
                "a[0]",
                "state.c[j]",
                "q[j][0]",
            ]);
            format!("({own} {} {other})", this.pick(&["-", "*", "+"]))
        };
        let (one, other) = (term(self), term(self));
        let update = match self.0.usize(..7) {
            0 => format!("b[i] += {one} * {other};"),
            1 => format!("for z in 0..2 {{ sums[z] += {one} * a[j * m + z]; }}"),
            2 => format!("if {one} < sum {{ sum = {one}; sums[1] = {other}; }}"),
            3 => format!("for z in 0..2 {{ p[i][z] += {one}; }}"),
            4 => format!("sum = 0.5 * sum + {one}; b[i] -= sum;"),
            _ => format!("let gap = {one}; sum += gap / (1.0 + {other}.abs()); sums[0] -= gap;"),
        };
        let body = match self.0.usize(..8) {
            0 => format!("if i == j {{ continue; }} {update}"),
            1 => format!(
                "if {} {{ {update} }}",
                self.pick(&["j < i", "j >= i + k", "i > k", "j + 1 < i && j > 0"])
            ),
            2 => format!("if j + 2 > i && j < i + 2 {{ {update} }}"),
            3 => format!("if {one} > 0.1 {{ {update} }}"),
            _ => update,
        };
        let before = self.pick(&[
            "",
            "",
            "b[i] = 0.25;",
            "sum += b[i];",
            "sums[1] = a[i];",
            "if i > 0 { b[i] = a[i - 1]; }",
        ]);
        let range = self
            .pick(&["0..SIDE", "0..SIDE", "k..SIDE", "(0..SIDE).rev()", "0..i"])
            .replace("SIDE", SIDE);
        let after = self.pick(&[
            "b[i] += sum;",
            "b[i] = sum * own;",
            "state.top += sum;",
            "a[i] = sum;",
            "state.u[i] = sum + b[i];",
        ]);
        format!(
            "for i in 0..{SIDE} {{ let own = a[i] * 0.5; let mut sum: f64 = 1.0; let mut sums = [0.0_f64; 2]; {before}
                for j in {range} {{ {body} }} {after} state.v[i] = sums[0] - sums[1]; }}\n"
        )
    }

    fn contraction(&mut self) -> String {
        let left = self.pick(&[
            "a[i * m + l]",
            "a[l * m + i]",
            "(0.5 * q[i][l])",
            "(a[i * m + l] + state.row[l])",
        ]);
        let right = self.pick(&[
            "state.c[l * m + j]",
            "state.c[j * m + l]",
            "q[l][j]",
            "a[j * m + l].abs()",
        ]);
        let (target, columns) = (
            self.pick(&["b[i * m + j]", "p[i][j]", "b[j * m + i]"]),
            self.pick(&["0..SIDE", "0..SIDE", "0..=i", "i + 1..SIDE"]),
        );
        let update = self.pick(&[
            "@ += # * $;",
            "@ = #.mul_add($, @);",
            "@ = @.min(# + $);",
            "let gap = # - $; @ += gap * gap;",
            "if # < $ { @ += 1.0; }",
        ]);
        let (update, columns) =
            (update.replace('#', &left).replace('$', &right), columns.replace("SIDE", SIDE));
        let depth = self.pick(&["0..SIDE", "0..SIDE", "(k..SIDE).rev()"]).replace("SIDE", SIDE);
        let (direct, local) = (update.replace('@', &target), update.replace('@', "sum"));
        let inside = match self.0.usize(..3) {
            0 => format!("for l in {depth} {{ for j in {columns} {{ {direct} }} }}"),
            1 => {
                format!("for j in {columns} {{ {target} *= 0.5; for l in {depth} {{ {direct} }} }}")
            }
            _ => format!(
                "for j in {columns} {{ let mut sum: f64 = 1.0; for l in {depth} {{ {local} }} {target} = sum; }}"
            ),
        };
        format!("for i in 0..{SIDE} {{ {inside} }}\n")
    }

    fn small_matrices(&mut self) -> String {
        let target = self.pick(&[
            "b[9 * t + 3 * i + j]",
            "b[9 * t + 3 * j + i]",
            "b[9 * t + 2 * i + j]",
            "state.w[t][i][j]",
        ]);
        let (operator, extra) =
            (self.pick(&["=", "+="]), self.pick(&["", "", "+ b[9 * t + 4]", "+ b[9 * t + 8 - j]"]));
        format!(
            "for t in 0..n * m / 9 {{ for i in 0..3 {{ for j in 0..3 {{
                {target} {operator} a[9 * t + 3 * i] * state.c[9 * t + j] {extra}; }} }} }}\n"
        )
    }
}
