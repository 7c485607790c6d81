//! Puts statements that may panic at random places in a program.

use fastrand::Rng;

/// `#` stands for a value that the program has just assigned. Most of those are below 1.
const STATEMENTS: [&str; 7] = [
    "assert!(# < 0.95);",
    "assert!(# > 0.1, \"too small\");",
    "debug_assert!(# < 1.2);",
    "if # > 1.1 { unreachable!() }",
    "# += [0.5, 0.25][(2.0 * #) as usize];",
    "# += (10 / (12.0 * #) as i64) as f64 / 50.0;",
    "# += f64::from(120_u8 + (150.0 * #) as u8) / 999.0;",
];

pub fn insert(body: &str, random: &mut Rng) -> String {
    let mut output = String::new();
    for statement in body.split_inclusive(';') {
        output += statement;
        if let Some(element) = assigned_element(statement).filter(|_| random.usize(..3) == 0) {
            output += &random.choice(STATEMENTS).unwrap().replace('#', element);
        }
    }
    output
}

/// Whether [`insert`] has changed this program.
pub fn are_in(body: &str) -> bool {
    ["assert!", "unreachable!", "[0.5, 0.25]", "(10 / ", "120_u8"]
        .iter()
        .any(|form| body.contains(form))
}

fn assigned_element(statement: &str) -> Option<&str> {
    let statement = statement.rsplit(['{', '}']).next()?;
    let place = statement.split_once('=')?.0.trim_end_matches(['+', '-']).trim();
    place.ends_with(']').then_some(place)
}
