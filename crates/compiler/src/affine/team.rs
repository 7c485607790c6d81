//! Shares a nest among the PEs when its outermost loop cannot simply be divided.

use super::arrange::tile_size;
use super::bounds::extent;
use super::group::{Group, Link, Piece, Row};
use super::recurrence::{self, Period};
use super::rows::{self, Found, Purpose};
use super::scheduler::{Built, Scheduler};
use super::{Reasoned, microkernel, require, split};
use crate::analysis::Model;
use crate::ir::VariableId;
use crate::math::Poly;
use crate::schedule::{Change, Distribution, Tiling, Tree};
use crate::target::Target;

/// The steps of a pipeline whose stages are statements.
const STAGED_ITERATIONS: i64 = 4096;

/// What each PE of a pipeline needs for two short steps.
const COLUMNS: i64 = 64;
/// The same if neighbours write the same rows again and again, and so take each other's cache lines.
const COLUMNS_OF_SHARED_ROWS: i64 = 256;

/// A stage and a step, if each column is a whole line of a 3-D array.
const THICK_TILE: [i64; 2] = [8, 8];

/// Components that the PEs share in one way, with no barrier among them.
struct Cluster {
    members: Vec<usize>,
    parallelism: Parallelism,
}

/// How the PEs share a cluster.
enum Parallelism {
    /// The PEs divide the values of a row, which is this counter in the main piece.
    Divided(VariableId, Row),
    Pipelined(VariableId, Row),
    Periodic(Period),
    /// On the first PE, or each component as a stage. These are the components' sizes.
    Serial(Vec<usize>),
}

/// The trees, and the cycles of theirs that more PEs do not shorten.
pub(crate) struct Shared {
    pub(crate) trees: Vec<Tree<'static>>,
    pub(crate) serial: f64,
}

impl Scheduler {
    pub(crate) fn share(&mut self, mut group: Group<'_>) -> Reasoned<Shared> {
        let root = group.scop.root;
        if division(&group).is_none()
            && let Some((counter, parts)) = split::at_pinned_point(&group, &[root])
        {
            self.note(&group.pieces[group.main()], counter, Change::Splitting);
            group = parts;
        }
        let clusters = self.clusters(&group);
        // Building the trees takes time, and most loops that come here have nothing to share.
        let is_shared = |cluster: &Cluster| match &cluster.parallelism {
            Parallelism::Serial(sizes) => stages(&group.part(&cluster.members), sizes).is_some(),
            _ => cluster.members.iter().any(|&member| group.pieces[member].weight > 0.0),
        };
        require(
            clusters.iter().any(is_shared),
            "its dependences leave nothing for several PEs to do",
        )?;
        self.note_distribution(
            &group,
            &Vec::from_iter(clusters.iter().map(|cluster| cluster.members.clone())),
        );

        let (mut shared, mut unordered) = (Shared { trees: Vec::new(), serial: 0.0 }, Vec::new());
        for Cluster { members, parallelism } in clusters {
            let crosses =
                |link: &&Link<'_>| unordered.contains(&link.from) && members.contains(&link.to);
            if let Some(link) = group.links.iter().find(crosses) {
                shared.trees.push(Tree::Barrier(Some(
                    link.edge.accesses.ok_or("a local would have to pass between PEs")?,
                )));
                unordered.clear();
            }
            let part = group.part(&members);
            unordered.extend(members);
            let trees = match parallelism {
                Parallelism::Divided(counter, row) => self.divide(part, counter, &row),
                Parallelism::Pipelined(counter, row) => self.pipeline(part, counter, &row),
                Parallelism::Periodic(period) => self.in_periods(part, period),
                Parallelism::Serial(sizes) => {
                    let (before, stages) = (self.cycles, stages(&part, &sizes));
                    let share = 1.0 / stages.as_ref().map_or(1.0, |_| sizes.len() as f64);
                    let trees = match stages {
                        Some(row) => self.in_stages(part, &row),
                        None => self.arrange(part).map(|trees| vec![Tree::OnFirst(trees)]),
                    };
                    shared.serial += (self.cycles - before) * share;
                    trees
                }
            };
            shared.trees.extend(trees?);
        }
        Ok(shared)
    }

    fn clusters(&mut self, group: &Group<'_>) -> Vec<Cluster> {
        let mut clusters: Vec<Cluster> = Vec::new();
        for members in group.components() {
            let part = group.part(&members);
            let find = || {
                (division(&part).or_else(|| pipeline(&part)))
                    .or_else(|| recurrence::period(&part).map(Parallelism::Periodic))
            };
            let parallelism = (!part.needs_first_pe())
                .then(find)
                .flatten()
                .unwrap_or(Parallelism::Serial(vec![members.len()]));
            match (clusters.last_mut(), parallelism) {
                (
                    Some(Cluster { members: earlier, parallelism: Parallelism::Serial(sizes) }),
                    Parallelism::Serial(size),
                ) => {
                    earlier.extend(members);
                    sizes.extend(size);
                }
                (
                    Some(Cluster {
                        members: earlier,
                        parallelism: Parallelism::Divided(main, row),
                    }),
                    Parallelism::Divided(counter, own),
                ) if stay_together(group, [earlier, &members], [row, &own]) => {
                    if counter != *main {
                        self.note(&part.pieces[part.main()], counter, Change::Fusion(*main));
                    }
                    earlier.extend(members);
                    row.extend(own);
                }
                (_, parallelism) => clusters.push(Cluster { members, parallelism }),
            }
        }
        clusters
    }

    fn divide(&mut self, group: Group<'_>, counter: VariableId, row: &Row) -> Built {
        let main = group.main();
        let piece = &group.pieces[main];
        let counter =
            piece.open.iter().copied().find(|&id| row[main].has_counter(id)).unwrap_or(counter);
        let others: Vec<_> = piece.open.iter().copied().filter(|&id| id != counter).collect();
        let is_triangular =
            piece.domain.iter().any(|bound| bound.has_counter(counter) && bound.has_any(&others));
        for (piece, value) in group.pieces.iter().zip(row) {
            if let Some(&own) = piece.open.iter().find(|&&id| value.has_counter(id)) {
                self.note(piece, own, Change::Division { is_cyclic: is_triangular });
                if own != piece.open[0] {
                    self.note(piece, own, Change::Interchange(piece.open[0]));
                }
            }
        }
        let distribution = if is_triangular { Distribution::Cyclic } else { Distribution::Block };
        self.tiles(group, row, Tiling::Divided { distribution, is_reversed: false }, Self::arrange)
    }

    fn pipeline(&mut self, group: Group<'_>, first: VariableId, row: &Row) -> Built {
        let main = group.main();
        let (piece, microkernel) =
            (&group.pieces[main], &microkernel::microkernels(&group, main, true)[0]);
        let (second, Found { row: columns, is_skewed }) =
            columns(&group, row).ok_or("no second loop can be tiled")?;
        let is_thick = has_thick_columns(piece, [first, second], group.scop.model);
        let [size, width] = match is_thick {
            true => THICK_TILE,
            false => [first, second].map(|counter| tile_size(piece, counter, microkernel)),
        };
        self.note(
            piece,
            first,
            Change::Pipeline { across: second, is_over_time: piece.leaf.revisits_in(first) },
        );
        self.note(piece, first, Change::Tiling(size));
        self.note(piece, second, Change::Tiling(width));
        let rewrites = piece.open.len() > 2
            && piece.leaf.uses.iter().any(|used| used.is_write && used.has_unit_stride(second));
        let least = match (is_thick, rewrites) {
            (true, _) => width,
            (_, true) => COLUMNS_OF_SHARED_ROWS,
            _ => COLUMNS,
        };
        self.changes.extend(is_skewed.then_some((second, Change::Skewing)));
        self.stages_and_steps(group, [row, &columns], [size, width, least])
    }

    fn in_stages(&mut self, group: Group<'_>, row: &Row) -> Built {
        let root = group.scop.root;
        self.note(&group.pieces[group.main()], root, Change::Stages);
        let columns = vec![group.scop.rising(root); row.len()];
        self.stages_and_steps(group, [row, &columns], [1, STAGED_ITERATIONS, STAGED_ITERATIONS])
    }

    fn stages_and_steps(
        &mut self,
        group: Group<'_>,
        [row, columns]: [&Row; 2],
        [size, width, least]: [i64; 3],
    ) -> Built {
        let tiling = Tiling::Stages { size, columns: extent(&group, columns)?.range, width, least };
        self.tiles(group, row, tiling, |this, group| {
            this.with_buffers(group, |this, group| {
                this.tiles(group, columns, Tiling::Steps, Self::arrange)
            })
        })
    }

    fn in_periods(
        &mut self,
        mut group: Group<'_>,
        Period { distance, has_barriers }: Period,
    ) -> Built {
        let (root, rising) = (group.scop.root, group.scop.rising(group.scop.root));
        let change = if has_barriers { Change::Shrinking } else { Change::Partitioning };
        self.note(&group.pieces[group.main()], root, change(distance.clone()));
        let row = vec![rising; group.pieces.len()];
        if !has_barriers || distance.as_constant().is_some() {
            return self.tiles(
                group,
                &row,
                Tiling::Periods { distance, has_barriers },
                Self::arrange,
            );
        }
        let cycles = self.cycles;
        let otherwise = vec![Tree::OnFirst(self.arrange(group.clone())?)];
        self.cycles = cycles;
        let naturals = vec![&distance + -1];
        group.learn(naturals.clone());
        let then =
            self.tiles(group, &row, Tiling::Periods { distance, has_barriers }, Self::arrange)?;
        Ok(vec![Tree::When { cases: vec![naturals], then, otherwise }])
    }
}

/// Whether a third long loop goes along a line of elements at each point of the pipeline's two.
fn has_thick_columns(piece: &Piece<'_>, pipeline: [VariableId; 2], model: &Model) -> bool {
    let mut lines =
        piece.open.iter().filter(|id| !pipeline.contains(id) && !model.is_unrolled(**id));
    lines.any(|&line| {
        piece.leaf.uses.iter().any(|used| {
            used.is_write && pipeline.iter().chain([&line]).all(|&id| !used.is_invariant_in(id))
        })
    })
}

fn division(group: &Group<'_>) -> Option<Parallelism> {
    let main = group.main();
    let divide = |&id: &VariableId| {
        Some(Parallelism::Divided(id, rows::find(group, main, id, Purpose::Division)?.row))
    };
    group.pieces[main].open.iter().find_map(divide)
}

fn pipeline(group: &Group<'_>) -> Option<Parallelism> {
    let main = group.main();
    let first = *group.pieces[main].open.first()?;
    let row = rows::find(group, main, first, Purpose::Tile)?.row;
    columns(group, &row).map(|_| Parallelism::Pipelined(first, row))
}

/// A second row, for the steps of a pipeline whose stages are tiles of `row`.
fn columns(group: &Group<'_>, row: &Row) -> Option<(VariableId, Found)> {
    let main = group.main();
    let (mut inside, mut scheduler) = (group.clone(), Scheduler::default());
    inside.enter_tile(row, scheduler.indices.tile(), true);
    let mut found = None;
    _ = scheduler.with_buffers(inside, |_, inside| {
        let find = |&id: &VariableId| Some((id, rows::find(&inside, main, id, Purpose::Tile)?));
        found = inside.pieces[main].open[1..].iter().find_map(find);
        Ok(Vec::new())
    });
    found
}

/// Whether two clusters share elements, and only at equal values of their rows.
fn stay_together(
    group: &Group<'_>,
    [earlier, later]: [&[usize]; 2],
    [one, other]: [&Row; 2],
) -> bool {
    let place = |members: &[usize], piece| members.iter().position(|&member| member == piece);
    let keeps = |link: &Link<'_>| {
        let (first, second) = (&one[place(earlier, link.from)?], &other[place(later, link.to)?]);
        Some(
            link.edge.least(first, second) >= Some(0)
                && link.edge.least(&-first, &-second) >= Some(0),
        )
    };
    group.links.iter().filter_map(keeps).reduce(|all, own| all && own).unwrap_or(false)
}

/// A number for each component, if they are single loops that would gain as the stages of a pipeline.
/// Those that only wait for their own results overlap just as well on one PE.
fn stages(group: &Group<'_>, sizes: &[usize]) -> Option<Row> {
    let root = group.scop.root;
    (sizes.len() > 1
        && !group.needs_first_pe()
        && group.pieces.iter().all(|piece| piece.open == [root]))
    .then_some(())?;
    let numbers = sizes.iter().zip(0..).flat_map(|(&size, number)| vec![number; size]);
    let (numbers, mut cycles) = (Vec::from_iter(numbers), vec![0.0; sizes.len()]);
    for (index, &number) in numbers.iter().enumerate() {
        cycles[number] +=
            group.pieces[index].weight * microkernel::plain_cycles(group, index, root).cycles();
    }
    // Each stage fetches what the one before it has made.
    let fetch = group.pieces[group.main()].weight * group.scop.region.target.transfer();
    let slowest = cycles.into_iter().fold(0.0, f64::max) + fetch;
    (slowest < Target::WORTHWHILE * microkernel::in_source_order(group, |_| true))
        .then(|| numbers.iter().map(|&number| Poly::from(number as i64)).collect())
}
