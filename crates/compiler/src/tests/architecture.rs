//! ARCHITECTURE.md follows one loop through the passes. It must show what they really do.

use super::lowered;
use crate::analysis::Model;
use crate::passes::{OPTIMISE, SEARCH};
use crate::schedule::{Goal, Schedule};

#[test]
fn the_page_has_the_tree_after_each_pass_that_changes_it() {
    let page = concat!(env!("CARGO_MANIFEST_DIR"), "/../../ARCHITECTURE.md");
    let page = std::fs::read_to_string(page).unwrap().replace("\r\n", "\n");
    let source = page.split("#[cenju::parallel]\n").nth(1).unwrap().split("```").next().unwrap();
    let region = lowered("", source).unwrap();
    let model = Model::of(&region).unwrap();
    let mut schedule = Schedule::new(&region, &model, Goal::Loops);
    let mut steps = vec![("source", schedule.print(true))];
    for pass in SEARCH.iter().chain(OPTIMISE) {
        schedule.run(&[*pass]).unwrap();
        steps.push((pass.0, schedule.print(true)));
    }
    steps.dedup_by(|later, earlier| later.1 == earlier.1);
    let blocks =
        Vec::from_iter(steps.iter().map(|(pass, tree)| format!("```text\n-- {pass}\n{tree}```")));
    assert!(
        blocks.iter().all(|block| page.contains(block)),
        "it should have:\n{}",
        blocks.join("\n")
    );
}
