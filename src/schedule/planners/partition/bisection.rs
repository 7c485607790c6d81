//! Cuts a hypergraph in two, by annealing it at each level of coarseness.

use super::hypergraph::{Hypergraph, Load, plus};

/// Whether each cluster is on the first side, which should get `share` of the work.
#[inline]
pub(super) fn bisect(graph: &Hypergraph, share: f32, random: &mut fastrand::Rng) -> Vec<bool> {
    cut(graph, share, Level { looseness: 1.0, spare: graph.size() }, random).sides
}

#[derive(Clone, Copy)]
struct Level {
    /// An imbalance counts so many times less than it should. Lumps can be balanced only by a
    /// ragged cut, which the finer levels could not smooth.
    looseness: f32,
    /// The size that may yet be spent on several tries at one level. The cut's rough shape is a
    /// matter of luck.
    spare: usize,
}

#[inline]
fn cut<'a>(graph: &'a Hypergraph, share: f32, level: Level, random: &mut fastrand::Rng) -> Cut<'a> {
    const COARSEST: usize = 48;
    const TRIES: usize = 6;
    if graph.size() * TRIES <= level.spare {
        let tries = (0..TRIES).map(|_| cut(graph, share, Level { spare: 0, ..level }, random));
        return tries.min_by(|a, b| a.cost().total_cmp(&b.cost())).expect("there is a try");
    }
    let heaviest = 2.0 * graph.total().iter().sum::<f32>() / COARSEST as f32;
    let coarser = (graph.len() > COARSEST).then(|| graph.pairs(heaviest, random));
    let coarser = coarser.filter(|(_, count)| count * 16 < graph.len() * 15);
    // A cut from the coarser level needs only a little heat, and a random one needs much.
    let (sides, heat, most_sweeps) = match coarser {
        Some((map, count)) => {
            let looseness = (1.0 + 1000.0 / count as f32).min(2.0 * level.looseness);
            let coarser = graph.mapped(&map, count);
            let sides = cut(&coarser, share, Level { looseness, ..level }, random).sides;
            (map.iter().map(|&pair| sides[pair as usize]).collect(), 1.0, 20)
        }
        None => ((0..graph.len()).map(|_| random.f32() < share).collect(), 4.0, 100),
    };
    let mut cut = Cut::new(graph, sides, share, level.looseness);
    cut.anneal(heat, most_sweeps, random);
    cut
}

struct Cut<'a> {
    graph: &'a Hypergraph,
    sides: Vec<bool>,
    /// How many of each net's pins are on each side.
    counts: Vec<[u32; 2]>,
    /// How much more than its share the first side has.
    excess: Load,
    /// An excess of this much in a period is taken to lengthen the run by as much.
    tolerance: Load,
    idleness: f32,
}

impl<'a> Cut<'a> {
    #[inline]
    fn new(graph: &'a Hypergraph, sides: Vec<bool>, share: f32, looseness: f32) -> Self {
        let count = |pins: &[u32]| {
            let first = pins.iter().filter(|&&pin| sides[pin as usize]).count() as u32;
            [pins.len() as u32 - first, first]
        };
        let excess = (graph.loads.iter().zip(&sides))
            .fold(Load::default(), |sum, (load, &side)| {
                plus(sum, f32::from(u8::from(side)) - share, load)
            });
        let tolerance = graph.total().map(|total| (looseness * total / 8.0).max(1e-6));
        let counts = graph.pins.iter().map(count).collect();
        let mut cut = Self { graph, sides, counts, excess, tolerance, idleness: 0.0 };
        cut.idleness = cut.idleness_at(excess);
        cut
    }

    /// `heat` is the first temperature, in units of the cost of a typical net.
    #[inline]
    fn anneal(&mut self, heat: f32, most_sweeps: usize, random: &mut fastrand::Rng) {
        /// About the most pins that are visited.
        const EFFORT: usize = 1 << 18;
        let graph = self.graph;
        let sweeps = (EFFORT / graph.size()).clamp(3, most_sweeps);
        let hottest =
            heat * graph.latencies.iter().sum::<f32>() / graph.latencies.len().max(1) as f32;
        for sweep in (0..sweeps).rev() {
            let temperature = hottest * sweep as f32 / sweeps as f32;
            for cluster in 0..graph.len() {
                let loss = self.loss(cluster);
                let is_near = loss < 8.0 * temperature;
                if loss <= 0.0 || (is_near && loss < -temperature * random.f32().ln()) {
                    self.flip(cluster);
                }
            }
        }
    }

    #[inline]
    fn cost(&self) -> f32 {
        let nets = self.counts.iter().zip(&self.graph.latencies);
        let crossing = nets.filter(|(counts, _)| !counts.contains(&0));
        self.idleness + crossing.map(|(_, price)| price).sum::<f32>()
    }

    /// A PE can make up in one period for some of what it lacks in another, but not in the sum.
    #[inline]
    fn idleness_at(&self, excess: Load) -> f32 {
        let periods: Load = std::array::from_fn(|k| excess[k] * excess[k] / self.tolerance[k]);
        let (whole, tolerance) = (excess.iter().sum::<f32>(), self.tolerance.iter().sum::<f32>());
        periods.iter().sum::<f32>() + 4.0 * whole * whole / tolerance
    }

    #[inline]
    fn excess_after(&self, cluster: usize) -> Load {
        plus(self.excess, if self.sides[cluster] { -1.0 } else { 1.0 }, &self.graph.loads[cluster])
    }

    /// The nanoseconds that it would cost to move `cluster` to the other side.
    #[inline]
    fn loss(&self, cluster: usize) -> f32 {
        let side = usize::from(self.sides[cluster]);
        let change = |&net: &u32| {
            let counts = self.counts[net as usize];
            let cuts = i8::from(counts[1 - side] == 0) - i8::from(counts[side] == 1);
            f32::from(cuts) * self.graph.latencies[net as usize]
        };
        let transfers: f32 = self.graph.nets_of[cluster].iter().map(change).sum();
        transfers + self.idleness_at(self.excess_after(cluster)) - self.idleness
    }

    #[inline]
    fn flip(&mut self, cluster: usize) {
        self.excess = self.excess_after(cluster);
        self.idleness = self.idleness_at(self.excess);
        let side = usize::from(self.sides[cluster]);
        self.sides[cluster] ^= true;
        for &net in &self.graph.nets_of[cluster] {
            self.counts[net as usize][side] -= 1;
            self.counts[net as usize][1 - side] += 1;
        }
    }
}
