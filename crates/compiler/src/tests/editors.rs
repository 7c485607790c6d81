//! The attribute under an editor's macro server, which is given no crate.

use crate::{Host, parallel};

#[test]
fn a_helper_out_of_sight_is_no_error() {
    let item = "fn run(a: &mut [f64]) { for x in a.iter_mut() { *x = physics::drag(*x); } }";
    let expand = |process: &str| {
        let host = Host::of_process(process.split(' ').map(str::to_owned).collect());
        let (tokens, warnings) = parallel("require".parse().unwrap(), item.parse().unwrap(), host);
        (tokens.to_string().contains("compile_error"), warnings.len())
    };
    assert_eq!(expand("rust-analyzer-proc-macro-srv"), (false, 0));
    assert_eq!(expand("rustc --edition=2024 -"), (true, 0));
}
