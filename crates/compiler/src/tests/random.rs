//! Random programs, from source text through the checker.

use std::collections::{BTreeMap, BTreeSet};

use super::generator::{PARAMETERS, SIZES, distributed, program, seeds};
use crate::analysis::Role;
use crate::checker::{Inputs, check};
use crate::report::describe;
use crate::schedule::{Graph, Phase, Schedule, Tiling, Tree, Trees};
use crate::target::Target;

/// The random programs must exercise each of these.
const TRANSFORMATIONS: &str = "DOPIPE, array expansion, array renaming, barrier removal, \
    block division, cycle shrinking, cyclic division, distribution, fusion, grid division, \
    index splitting, interchange, minimum-distance partitioning, neighbour flags, normalisation,\
    ordered updates, outer-loop vectorisation, register tiling, owner computes, packing, private copies, ragged rows, run-time doacross, running sum, scalar expansion, \
    scalar renaming, self-scheduling, skewing, task graph, tiling, time tiling, unroll-and-jam, wavefront";

/// And under `distributed`, each of these.
const TRANSFERS: &str = "array expansion, broadcast, copy, gather, grid division, halo, \
    redistribution, relay, scatter";

/// Schedules a program, lets `damage` change the schedule, and gives the checker's verdict at each size.
fn verdicts(body: &str, damage: impl Fn(&mut Schedule<'_>)) -> Vec<Result<bool, String>> {
    verdicts_under("", body, damage)
}

fn verdicts_under(
    options: &str,
    body: &str,
    damage: impl Fn(&mut Schedule<'_>),
) -> Vec<Result<bool, String>> {
    let verdicts = super::with_schedule(options, PARAMETERS, body, |mut schedule| {
        damage(&mut schedule);
        verdicts_on(&schedule)
    });
    verdicts.unwrap_or_default()
}

fn verdicts_on(schedule: &Schedule<'_>) -> Vec<Result<bool, String>> {
    let verdict = |(sizes, pes): ([usize; 4], i128)| {
        let [steps, n, m, k] = sizes.map(|size| size as i128);
        let scalar = |name: &str| {
            ["steps", "n", "m", "k"]
                .iter()
                .position(|known| *known == name)
                .map(|index| [steps, n, m, k][index])
        };
        let extent = |name: &str, dimension: usize| match name {
            "p" | "q" => [n, m][dimension],
            "state.row" | "state.bins" => m,
            "state.starts" => n + 1,
            "state.u" | "state.v" => n * m * n,
            "state.w" => [n, m, n][dimension],
            _ => n * m,
        };
        check(schedule, &Inputs { pes, scalar: &scalar, extent: &extent })
            .map_err(|fault| format!("{fault}, at {sizes:?}"))
    };
    // With more PEs than iterations, every dependence crosses from one to another.
    let pes = if schedule.context.region.target == Target::Distributed {
        [12, 3, 4, 2, 6, 7]
    } else {
        [100, 3, 6, 2, 100, 7]
    };
    SIZES.into_iter().zip(pes).map(verdict).collect()
}

fn each(trees: &mut [Tree<'_>], damage: fn(&mut Tree<'_>)) {
    for tree in trees {
        damage(tree);
        tree.children_mut().for_each(|own| each(own, damage));
    }
}

/// What its report names, if it ran in parallel.
fn try_program(seed: u64, options: &str) -> Option<BTreeSet<&'static str>> {
    let body = program(seed);
    let kinds = super::with_schedule(options, PARAMETERS, &body, |schedule| {
        let verdicts: Result<Vec<_>, _> = verdicts_on(&schedule).into_iter().collect();
        let verdicts = verdicts.unwrap_or_else(|fault| {
            panic!("seed {seed}: {fault}\n{body}\n{}", schedule.print(true))
        });
        let (_, report) = describe(&schedule, proc_macro2::Span::call_site());
        let kinds = (report.transformations.iter().map(|done| done.kind))
            .chain(report.synchronisations.iter().map(|meeting| meeting.kind))
            .chain(report.graphs.iter().map(|_| "task graph"))
            .chain(report.transfers.iter().map(|transfer| transfer.kind));
        verdicts[..3].contains(&true).then(|| kinds.collect())
    });
    kinds.ok().flatten()
}

#[test]
fn every_plan_passes_the_checker() {
    try_programs(700, |_| String::new(), TRANSFORMATIONS);
}

#[test]
fn every_distributed_plan_passes_the_checker() {
    try_programs(250, distributed, TRANSFERS);
}

fn try_programs(count: u64, options: fn(u64) -> String, expected: &str) {
    let seeds = seeds(0..count);
    let count = seeds.end - seeds.start;
    let try_program = |place| try_program(seeds.start + place, &options(seeds.start + place));
    let threads = std::thread::available_parallelism().map_or(1, usize::from);
    let passed: Vec<_> = std::thread::scope(|scope| {
        let share = |first| {
            scope.spawn(move || {
                Vec::from_iter((first..count).step_by(threads).filter_map(try_program))
            })
        };
        Vec::from_iter((0..threads as u64).map(share))
            .into_iter()
            .flat_map(|thread| thread.join().unwrap())
            .collect()
    });
    let (ran, mut tried) = (passed.len() as u64, BTreeMap::<_, u64>::new());
    passed.into_iter().flatten().for_each(|kind| *tried.entry(kind).or_default() += 1);
    println!("{ran} of {count} programs ran in parallel, with {tried:#?}");
    assert!(ran * 10 > count * 7, "a program that stays sequential tests nothing");
    assert_eq!(expected.split(',').find(|kind| !tried.contains_key(kind.trim())), None);
}

#[test]
fn no_message_is_made_with_a_stride_of_zero_even_if_its_loop_is_not_reached() {
    let body = "for i in 0..n { for j in 0..m { b[i * m + j] += 1.0; } }
        for i in 3..n { for j in (0..m - 2).step_by(k) { a[i * m + j] = b[i * m + j]; } }";
    let verdicts = verdicts_under("distributed", body, |_| ());
    assert_eq!(verdicts[3], Ok(false));
}

#[test]
fn the_checker_finds_damage_in_transfers() {
    let finds = |fault: &str, body: &str, damage: &dyn Fn(&mut Schedule<'_>)| {
        assert!(verdicts_under("distributed", body, |_| ()).iter().all(Result::is_ok));
        let damaged = verdicts_under("distributed", body, damage);
        let faults: String = damaged.into_iter().filter_map(Result::err).collect();
        assert!(faults.contains(fault), "{fault:?} is not among {faults:?}");
    };
    let stencil =
        "for t in 0..steps { for i in 2..n { a[i] = b[i - 2]; } for i in 0..n { b[i] = a[i]; } }";
    let sweep = "for i in 1..n { for j in 1..m - 1 { p[i][j] = p[i - 1][j] + p[i][j - 1]; } }";
    let narrow = |step: &mut Tree<'_>| {
        if let Tree::Transfer(transfer) = step
            && !transfer.changes_owners
        {
            transfer.messages[0].section.alignments[0].reach.start = (-1).into();
        }
    };
    finds("has a stale", stencil, &|schedule| each(&mut schedule.trees, narrow));
    finds("has a stale", stencil, &|schedule| schedule.context.boundary.entry.clear());
    finds("ends with a stale", stencil, &|schedule| schedule.context.boundary.exit.truncate(1));
    let drop_baton = |step: &mut Tree<'_>| {
        if let Tree::Phase(phase) = step {
            phase.relay.clear()
        }
    };
    finds("has a stale", sweep, &|schedule| each(&mut schedule.trees, drop_baton));
    let look_ahead = |step: &mut Tree<'_>| {
        if let Tree::Phase(phase) = step {
            phase.relay[0].section.alignments[0].reach.end = 2.into();
        }
    };
    finds("can send", sweep, &|schedule| each(&mut schedule.trees, look_ahead));
}

#[test]
fn the_checker_finds_damage_in_graphs() {
    let body = "for i in 0..n { state.top += a[i]; } for i in 1..n { b[i] += b[i - 1]; }
        for i in 1..n { a[i] += a[i - 1] * b[i]; } for i in 0..n { state.top += state.c[i]; }";
    let finds = |fault: &str, damage: fn(&mut Graph<'_>)| {
        let damaged = verdicts(body, |schedule| match &mut schedule.trees[0] {
            Tree::Graph(graph) => damage(graph),
            _ => panic!("there is no graph"),
        });
        let faults: String = damaged.into_iter().filter_map(Result::err).collect();
        assert!(faults.contains(fault), "{fault:?} is not among {faults:?}");
    };
    assert!(verdicts(body, |_| ()).iter().all(Result::is_ok));
    finds("race", |graph| _ = graph.tasks[2].inputs.remove(0));
    finds("race", |graph| _ = graph.tasks[2].inputs.remove(1));
    finds("stale copy", |graph| graph.tasks[3].strand = 1);
    finds("left stale", |graph| graph.results = Default::default());
}

#[test]
fn the_checker_finds_damage_in_nests() {
    let finds = |fault: &str, body: &str, damage: fn(&mut Tree<'_>)| {
        assert!(verdicts(body, |_| ()).iter().all(Result::is_ok));
        let damaged = verdicts(body, |schedule| each(&mut schedule.trees, damage));
        let faults: String = damaged.into_iter().filter_map(Result::err).collect();
        assert!(faults.contains(fault), "{fault:?} is not among {faults:?}");
    };
    let product = "for i in 0..n { for j in 0..n.min(m) { let mut s = 0.0; for l in 0..m { s += p[i][l] * q[j][l] * b[i * m + j]; } a[i * m + j] = s; } }";
    let wavefront = "for i in 1..n { for j in 1..m { p[i][j] = p[i - 1][j] + p[i][j - 1]; } }";
    let swapping = "for t in 0..steps { for c in 1..n * m { b[c] = state.c[c - 1]; } std::mem::swap(b, &mut state.c); }";
    finds("out of order", product, |tree| {
        if let Tree::Loop { body, .. } = tree {
            body.reverse()
        }
    });
    finds("never runs", wavefront, |tree| {
        if let Tree::When { otherwise, .. } = tree {
            otherwise.clear()
        }
    });
    finds("slot of another", product, |tree| {
        if let Tree::Run(run) = tree {
            run.slots.iter_mut().for_each(|(_, slot)| slot[0] = 0.into())
        }
    });
    finds("not in its panel", product, |tree| {
        if let Tree::Pack { fill, .. } = tree {
            fill.clear()
        }
    });
    finds("out of order", wavefront, |tree| {
        if let Tree::Tiles { tiling: tiling @ Tiling::Steps, .. } = tree {
            *tiling = Tiling::AtMost(8)
        }
    });
    finds("wrong arrays", swapping, |tree| {
        if let Tree::Swapped { count, .. } = tree {
            *count = 0.into()
        }
    });
}

#[test]
fn the_checker_finds_damage() {
    let faults = |body: &str, damage: fn(&mut Schedule<'_>)| {
        assert!(verdicts(body, |_| ()).iter().all(Result::is_ok));
        verdicts(body, damage).into_iter().filter_map(Result::err).collect::<String>()
    };
    let stencil =
        "for t in 0..steps { for i in 1..n { a[i] = b[i - 1]; } for i in 0..n { b[i] = a[i]; } }";
    fn remove_barriers(tree: &mut Tree<'_>) {
        tree.blocks_mut().for_each(|own| own.retain(|tree| !tree.synchronises()));
    }
    assert!(
        faults(stencil, |schedule| each(&mut schedule.trees, remove_barriers)).contains("race")
    );
    let fuse = |schedule: &mut Schedule<'_>| {
        let body = schedule.trees.drain(..).filter(|tree| !tree.synchronises()).collect();
        schedule.trees.push(Tree::Fused { space: 0, body });
    };
    assert!(
        faults("for i in 0..n { a[i] = 1.0; } for i in 0..n - 1 { b[i] = a[i + 1]; }", fuse)
            .contains("in fused loops")
    );
    let shorten = |schedule: &mut Schedule<'_>| {
        each(&mut schedule.trees, |tree| {
            if let Tree::Saving { saved, .. } = tree {
                saved.reach -= 1
            }
        })
    };
    assert!(faults("for i in 0..n { a[i] = a[i + 2]; }", shorten).contains("race"));
    assert!(
        faults("for i in 0..n { p[i + 1][0] = 0.0; }", |schedule| schedule.context.guards.clear())
            .contains("out of bounds")
    );
    assert!(
        faults("for i in 0..n { a[i - k + k] = 0.0; }", |schedule| schedule.context.guards.clear())
            .contains("its model is")
    );
    let shift = |schedule: &mut Schedule<'_>| {
        let windows = schedule.context.windows.values_mut().flatten();
        windows.for_each(|window| window.subscripts[0] = &window.subscripts[0] + -1)
    };
    assert!(faults("for i in 1..n { a[i] = a[i] + 1.0; }", shift).contains("window"));
    let forget = |schedule: &mut Schedule<'_>| {
        if let Tree::Phase(phase) = &mut schedule.trees[0] {
            phase.scalars.values_mut().for_each(|role| *role = Role::Last);
            phase.scratch.clear();
        }
    };
    assert!(faults("for i in 0..n { state.top = state.top.max(a[i]); }", forget).contains("stale"));
    assert!(
        faults("for i in 0..n { state.row[0] = a[i]; a[i] = state.row[0]; }", forget)
            .contains("race")
    );
}

#[test]
fn the_checker_finds_damage_in_lanes() {
    let finds = |fault: &str, damage: fn(&mut Tree<'_>)| {
        let body = "for i in 0..n { for j in 0..m { if j < i { b[i] += a[i] * a[j]; } } }";
        assert!(verdicts(body, |_| ()).iter().all(Result::is_ok));
        let damaged = verdicts(body, |schedule| each(&mut schedule.trees, damage));
        let faults: String = damaged.into_iter().filter_map(Result::err).collect();
        assert!(faults.contains(fault), "{fault:?} is not among {faults:?}");
    };
    finds("not stored", |tree| {
        if let Tree::Lanes { lanes, .. } = tree {
            lanes.elements.iter_mut().for_each(|own| own.written.clear())
        }
    });
    finds("two values", |tree| {
        if let Tree::Lanes { lanes, .. } = tree {
            lanes.uses.clear()
        }
    });
}

#[test]
fn the_checker_finds_damage_in_irregular_loops() {
    let finds = |fault: &str, body: &str, damage: fn(&mut Phase<'_>)| {
        assert!(verdicts(body, |_| ()).iter().all(Result::is_ok));
        let damaged = verdicts(body, |schedule| damage(schedule.trees.phases_mut().remove(0)));
        let faults: String = damaged.into_iter().filter_map(Result::err).collect();
        assert!(faults.contains(fault), "{fault:?} is not among {faults:?}");
    };
    let scatter = "for c in 0..n * m { a[state.index[c]] += b[c].exp(); b[c] = 0.0; state.top += b[c] * b[c]; }";
    finds("race", scatter, |phase| _ = phase.ordered.as_mut().unwrap().groups.remove(0));
    finds("wrong side", scatter, |phase| _ = phase.ordered.as_mut().unwrap().groups.remove(1));
    finds("race", scatter, |phase| {
        phase.ordered.as_mut().unwrap().groups[1].instances[0].operands.clear()
    });
    let sweep = "for c in 0..n * m { a[c] = a[state.index[c]].exp(); }";
    finds("not awaited", sweep, |phase| {
        phase.doacross.as_mut().unwrap().reads = Default::default()
    });
    let rows = "for i in 0..n { for z in state.starts[i]..state.starts[i + 1] { a[z] += 1.0; } }";
    finds("race", rows, |phase| phase.row_starts.clear());
}
