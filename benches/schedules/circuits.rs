//! One pass over a netlist. Every contender evaluates a gate with the same code.

use anyhow::{Result, ensure};
use cenju::{Graph, Machine, Method, Schedule, Scheduler};
use rayon::prelude::*;

use crate::common::{Contender, contest, is_chosen, timed};
use crate::logic::{Signal, cost, evaluate};
use crate::netlist::{Kind, Netlist};

pub fn compare(title: &str, netlist: Netlist, machine: &Machine) -> Result<()> {
    if !is_chosen(title) {
        return Ok(());
    }
    let mut graph = Graph::new();
    for gate in &netlist.gates {
        graph.add(cost(gate), gate.inputs.iter().copied());
    }
    let ours = graph.schedule(machine)?;
    let overlapped = Scheduler::new().runs(100).schedule(&graph, machine)?;
    let paper = Scheduler::new().method(Method::PairBarriers).schedule(&graph, machine)?;
    let alone = Scheduler::new().pes(1).schedule::<Signal>(&graph, machine)?;
    let order: Vec<_> = alone.tasks(0).collect();
    let in_order = Flat::new(&netlist, order.clone());
    let (by_level, level_ends) = Flat::by_level(&netlist, order);

    let mut random = fastrand::Rng::with_seed(1);
    let inputs = netlist.count(|kind| matches!(kind, Kind::Input(_)));
    let stimuli: [Vec<_>; 2] =
        [(); 2].map(|()| (0..inputs).map(|_| Signal::random(&mut random)).collect());
    let kinds = &netlist.gates.iter().map(|gate| gate.kind).collect::<Vec<_>>()[..];
    let scheduled = |schedule: &Schedule<Signal>, passes: usize, signals: &mut [Signal]| {
        for stimulus in stimuli.iter().map(Vec::as_slice).cycle().take(passes) {
            let outcome = schedule.run(
                machine,
                signals,
                #[inline(always)]
                move |gate, own, inputs| {
                    evaluate(kinds[gate], stimulus, own, inputs.iter());
                },
            );
            outcome.unwrap();
        }
    };
    let each = |passes: usize| stimuli.iter().cycle().take(passes);
    type Passes<'a> = &'a dyn Fn(usize, &mut [Signal]);
    let ways: [(&str, Option<&Flat>, Passes<'_>); 7] = [
        ("cenju", None, &|passes, signals| scheduled(&ours, passes, signals)),
        ("cenju, `repeat`", None, &|passes, signals| {
            let outcome = overlapped.repeat(
                machine,
                passes,
                signals,
                #[inline(always)]
                |pass, gate, own, inputs| {
                    evaluate(kinds[gate], &stimuli[pass % 2], own, inputs.iter());
                },
            );
            outcome.unwrap();
        }),
        ("cenju, the paper's method", None, &|passes, signals| scheduled(&paper, passes, signals)),
        ("cenju, one PE", None, &|passes, signals| scheduled(&alone, passes, signals)),
        ("plain", Some(&in_order), &|passes, signals| {
            each(passes).for_each(|stimulus| in_order.pass(stimulus, signals));
        }),
        ("plain, widest vectors", Some(&in_order), &|passes, signals| {
            each(passes).for_each(|stimulus| {
                widely(
                    #[inline(always)]
                    || in_order.pass(stimulus, signals),
                )
            });
        }),
        ("rayon by level, the same", Some(&by_level), &|passes, signals| {
            // Inside the pool, so that no level pays to enter it.
            rayon::scope(|_| {
                each(passes).for_each(|stimulus| by_level.share(&level_ends, stimulus, signals))
            });
        }),
    ];

    let results = ways.map(|(_, flat, passes)| {
        let mut signals = vec![Signal::LOW; kinds.len()];
        passes(3, &mut signals);
        let place = |gate: usize| flat.map_or(gate, |flat| flat.places[gate] as usize);
        (0..kinds.len()).map(|gate| signals[place(gate)].clone()).collect::<Vec<_>>()
    });
    ensure!(results.iter().all(|result| *result == results[0]), "the results differ");
    contest(
        title,
        ways.map(|(name, _, passes)| {
            let mut signals = vec![Signal::LOW; kinds.len()];
            Contender::new(name, move |repeats| timed(1, || passes(repeats as usize, &mut signals)))
        }),
    );
    for (name, schedule) in [("default", &ours), ("paper's", &paper)] {
        let (crossing, own) = (schedule.crossing_edges(), schedule.synchronised_edges());
        let spared = 100.0 * (crossing - own) as f64 / crossing.max(1) as f64;
        println!(
            "  {name}: {} PEs, {crossing} edges between them, {spared:.0}% with no wait of their own",
            schedule.pes()
        );
    }
    Ok(())
}

/// The gates renumbered so that each follows its inputs, as a sequential simulator keeps them.
struct Flat {
    places: Vec<u32>,
    kinds: Vec<Kind>,
    starts: Vec<u32>,
    inputs: Vec<u32>,
}

impl Flat {
    fn new(netlist: &Netlist, order: Vec<usize>) -> Self {
        let mut places = vec![0; order.len()];
        order.iter().zip(0..).for_each(|(&gate, place)| places[gate] = place);
        let (mut kinds, mut starts, mut inputs) = (Vec::new(), vec![0], Vec::new());
        for gate in order.into_iter().map(|gate| &netlist.gates[gate]) {
            kinds.push(gate.kind);
            inputs.extend(gate.inputs.iter().map(|&input| places[input]));
            starts.push(inputs.len() as u32);
        }
        Self { places, kinds, starts, inputs }
    }

    /// With where each level ends.
    fn by_level(netlist: &Netlist, mut order: Vec<usize>) -> (Self, Vec<usize>) {
        let mut levels = vec![0; order.len()];
        for &gate in &order {
            levels[gate] = netlist.gates[gate]
                .inputs
                .iter()
                .map(|&input| levels[input] + 1)
                .max()
                .unwrap_or(0);
        }
        order.sort_by_key(|&gate| levels[gate]);
        let ends = (1..=order.len()).filter(|&end| {
            order.get(end).is_none_or(|&next| levels[next] != levels[order[end - 1]])
        });
        let ends = ends.collect();
        (Self::new(netlist, order), ends)
    }

    #[inline(always)]
    fn evaluate(&self, gate: usize, stimulus: &[Signal], own: &mut Signal, earlier: &[Signal]) {
        let inputs = &self.inputs[self.starts[gate] as usize..self.starts[gate + 1] as usize];
        evaluate(
            self.kinds[gate],
            stimulus,
            own,
            inputs.iter().map(|&input| &earlier[input as usize]),
        );
    }

    #[inline(always)]
    fn pass(&self, stimulus: &[Signal], signals: &mut [Signal]) {
        for gate in 0..signals.len() {
            let (earlier, rest) = signals.split_at_mut(gate);
            self.evaluate(gate, stimulus, &mut rest[0], earlier);
        }
    }

    /// One piece of each level for each thread, since a gate is far too small to steal.
    fn share(&self, level_ends: &[usize], stimulus: &[Signal], signals: &mut [Signal]) {
        let mut start = 0;
        for &end in level_ends {
            let (earlier, level) = signals[..end].split_at_mut(start);
            let piece = level.len().div_ceil(rayon::current_num_threads());
            level.par_chunks_mut(piece).enumerate().for_each(|(index, gates)| {
                widely(
                    #[inline(always)]
                    || {
                        for (own, gate) in gates.iter_mut().zip(start + index * piece..) {
                            self.evaluate(gate, stimulus, own, earlier);
                        }
                    },
                );
            });
            start = end;
        }
    }
}

/// Gives a peer the instructions that cenju chooses for itself.
#[inline(always)]
fn widely(body: impl FnOnce()) {
    #[cfg(target_arch = "x86_64")]
    {
        #[target_feature(enable = "avx512f,avx512vl")]
        fn with_avx512(body: impl FnOnce()) {
            body();
        }
        #[target_feature(enable = "avx2")]
        fn with_avx2(body: impl FnOnce()) {
            body();
        }
        if is_x86_feature_detected!("avx512f") && is_x86_feature_detected!("avx512vl") {
            // SAFETY: the CPU has the features.
            return unsafe { with_avx512(body) };
        }
        if is_x86_feature_detected!("avx2") {
            // SAFETY: the CPU has the feature.
            return unsafe { with_avx2(body) };
        }
    }
    body();
}
