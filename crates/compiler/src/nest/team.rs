//! Shares a nest among the PEs when its outermost loop cannot simply be divided.

use super::arrange::tile_size;
use super::bounds::extent;
use super::builder::{Builder, Built};
use super::group::{Group, Link, Piece, Row};
use super::leaves::has_any;
use super::recurrence::{self, Period};
use super::rows::{self, Found, Purpose};
use super::{Change, Cut, Tree, cost, split};
use crate::ir::VariableId;
use crate::model::Model;
use crate::poly::Poly;

/// The steps of a pipeline whose stages are statements.
const STAGED_ITERATIONS: i64 = 4096;

/// What each PE of a pipeline needs for two short steps.
const COLUMNS: i64 = 64;
/// The same if neighbours write the same rows again and again, and so take each other's cache lines.
const COLUMNS_OF_SHARED_ROWS: i64 = 256;

/// A stage and a step, if each column is a whole line of a solid.
const THICK_TILE: [i64; 2] = [8, 8];

/// Components that the PEs share in one way, with no barrier among them.
struct Cluster {
    members: Vec<usize>,
    way: Way,
}

enum Way {
    /// The PEs divide the values of a row, which is this counter in the main piece.
    Divided(VariableId, Row),
    Pipelined(VariableId, Row),
    Periodic(Period),
    /// On the first PE, or each component as a stage. These are the components' sizes.
    Serial(Vec<usize>),
}

/// The trees, and the cycles of theirs that more PEs do not shorten.
pub(super) struct Shared {
    pub(super) trees: Vec<Tree>,
    pub(super) serial: f64,
}

impl Builder {
    pub(super) fn share(&mut self, mut group: Group<'_>) -> Option<Shared> {
        let root = group.body.root;
        if division(&group).is_none()
            && let Some((counter, parts)) = split::at_pinned_point(&group, &[root])
        {
            self.note(&group.pieces[group.main()], counter, Change::Splitting);
            group = parts;
        }
        let clusters = self.clusters(&group);
        // Building the trees takes time, and most loops that come here have nothing to share.
        let is_shared = |cluster: &Cluster| match &cluster.way {
            Way::Serial(sizes) => stages(&group.part(&cluster.members), sizes).is_some(),
            _ => cluster.members.iter().any(|&member| group.pieces[member].weight > 0.0),
        };
        clusters.iter().any(is_shared).then_some(())?;
        self.note_distribution(
            &group,
            &Vec::from_iter(clusters.iter().map(|cluster| cluster.members.clone())),
        );

        let (mut shared, mut unordered) = (Shared { trees: Vec::new(), serial: 0.0 }, Vec::new());
        for Cluster { members, way } in clusters {
            let crosses =
                |link: &&Link<'_>| unordered.contains(&link.from) && members.contains(&link.to);
            if let Some(link) = group.links.iter().find(crosses) {
                shared.trees.push(Tree::Barrier(link.edge.accesses?));
                unordered.clear();
            }
            let part = group.part(&members);
            unordered.extend(members);
            let trees = match way {
                Way::Divided(counter, row) => self.divide(part, counter, &row),
                Way::Pipelined(counter, row) => self.pipeline(part, counter, &row),
                Way::Periodic(period) => self.in_periods(part, period),
                Way::Serial(sizes) => {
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
        Some(shared)
    }

    fn clusters(&mut self, group: &Group<'_>) -> Vec<Cluster> {
        let mut clusters: Vec<Cluster> = Vec::new();
        for members in group.components() {
            let part = group.part(&members);
            let way = (division(&part).or_else(|| pipeline(&part)))
                .or_else(|| recurrence::period(&part).map(Way::Periodic))
                .unwrap_or(Way::Serial(vec![members.len()]));
            match (clusters.last_mut(), way) {
                (
                    Some(Cluster { members: earlier, way: Way::Serial(sizes) }),
                    Way::Serial(size),
                ) => {
                    earlier.extend(members);
                    sizes.extend(size);
                }
                (
                    Some(Cluster { members: earlier, way: Way::Divided(main, row) }),
                    Way::Divided(counter, own),
                ) if stay_together(group, [earlier, &members], [row, &own]) => {
                    if counter != *main {
                        self.note(&part.pieces[part.main()], counter, Change::Fusion(*main));
                    }
                    earlier.extend(members);
                    row.extend(own);
                }
                (_, way) => clusters.push(Cluster { members, way }),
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
            piece.domain.iter().any(|bound| bound.has_counter(counter) && has_any(bound, &others));
        for (piece, value) in group.pieces.iter().zip(row) {
            if let Some(&own) = piece.open.iter().find(|&&id| value.has_counter(id)) {
                self.note(piece, own, Change::Division { is_cyclic: is_triangular });
                if own != piece.open[0] {
                    self.note(piece, own, Change::Interchange(piece.open[0]));
                }
            }
        }
        self.tiles(group, row, if is_triangular { Cut::Cyclic } else { Cut::Blocks }, Self::arrange)
    }

    fn pipeline(&mut self, group: Group<'_>, first: VariableId, row: &Row) -> Built {
        let main = group.main();
        let (piece, shape) = (&group.pieces[main], &cost::shapes(&group, main, true)[0]);
        let (second, Found { row: columns, is_skewed }) = columns(&group, row)?;
        let is_thick = has_thick_columns(piece, [first, second], group.body.model);
        let [size, width] = match is_thick {
            true => THICK_TILE,
            false => [first, second].map(|counter| tile_size(piece, counter, shape)),
        };
        self.note(
            piece,
            first,
            Change::Pipeline { across: second, is_over_time: piece.leaf.revisits_in(first) },
        );
        self.note(piece, first, Change::Tiling(size));
        self.note(piece, second, Change::Tiling(width));
        let rewrites = piece.open.len() > 2
            && piece.leaf.uses.iter().any(|used| used.is_write && used.walks_along(second));
        let least = match (is_thick, rewrites) {
            (true, _) => width,
            (_, true) => COLUMNS_OF_SHARED_ROWS,
            _ => COLUMNS,
        };
        self.changes.extend(is_skewed.then_some((second, Change::Skewing)));
        self.stages_and_steps(group, [row, &columns], [size, width, least])
    }

    fn in_stages(&mut self, group: Group<'_>, row: &Row) -> Built {
        let root = group.body.root;
        self.note(&group.pieces[group.main()], root, Change::Stages);
        let columns = vec![group.body.rising(root); row.len()];
        self.stages_and_steps(group, [row, &columns], [1, STAGED_ITERATIONS, STAGED_ITERATIONS])
    }

    fn stages_and_steps(
        &mut self,
        group: Group<'_>,
        [row, columns]: [&Row; 2],
        [size, width, least]: [i64; 3],
    ) -> Built {
        let cut = Cut::Stages { size, columns: extent(&group, columns)?.range, width, least };
        self.tiles(group, row, cut, |this, group| {
            this.with_rooms(group, |this, group| {
                this.tiles(group, columns, Cut::Steps, Self::arrange)
            })
        })
    }

    fn in_periods(&mut self, mut group: Group<'_>, Period { distance, meets }: Period) -> Built {
        let (root, rising) = (group.body.root, group.body.rising(group.body.root));
        let change = if meets { Change::Shrinking } else { Change::Partitioning };
        self.note(&group.pieces[group.main()], root, change(distance.clone()));
        let row = vec![rising; group.pieces.len()];
        if !meets || distance.as_constant().is_some() {
            return self.tiles(group, &row, Cut::Periods { distance, meets }, Self::arrange);
        }
        let cycles = self.cycles;
        let otherwise = vec![Tree::OnFirst(self.arrange(group.clone())?)];
        self.cycles = cycles;
        let naturals = vec![&distance + -1];
        group.learn(naturals.clone());
        let then = self.tiles(group, &row, Cut::Periods { distance, meets }, Self::arrange)?;
        Some(vec![Tree::When { cases: vec![naturals], then, otherwise }])
    }
}

/// Whether a third long loop goes along a line of elements at each point of the pipeline's two.
fn has_thick_columns(piece: &Piece<'_>, pipeline: [VariableId; 2], model: &Model) -> bool {
    let mut lines =
        piece.open.iter().filter(|id| !pipeline.contains(id) && !model.is_unrolled(**id));
    lines.any(|&line| {
        piece.leaf.uses.iter().any(|used| {
            used.is_write && pipeline.iter().chain([&line]).all(|&id| !used.stands_still(id))
        })
    })
}

fn division(group: &Group<'_>) -> Option<Way> {
    let main = group.main();
    let divide = |&id: &VariableId| {
        Some(Way::Divided(id, rows::find(group, main, id, Purpose::Division)?.row))
    };
    group.pieces[main].open.iter().find_map(divide)
}

fn pipeline(group: &Group<'_>) -> Option<Way> {
    let main = group.main();
    let first = *group.pieces[main].open.first()?;
    let row = rows::find(group, main, first, Purpose::Tile)?.row;
    columns(group, &row).map(|_| Way::Pipelined(first, row))
}

/// A second row, for the steps of a pipeline whose stages are tiles of `row`.
fn columns(group: &Group<'_>, row: &Row) -> Option<(VariableId, Found)> {
    let main = group.main();
    let (mut inside, mut builder) = (group.clone(), Builder::default());
    inside.enter_tile(row, builder.tile(), true);
    let mut found = None;
    builder.with_rooms(inside, |_, inside| {
        let find = |&id: &VariableId| Some((id, rows::find(&inside, main, id, Purpose::Tile)?));
        found = inside.pieces[main].open[1..].iter().find_map(find);
        None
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
    let root = group.body.root;
    (sizes.len() > 1 && group.pieces.iter().all(|piece| piece.open == [root])).then_some(())?;
    let numbers = sizes.iter().zip(0..).flat_map(|(&size, number)| vec![number; size]);
    let (numbers, mut cycles) = (Vec::from_iter(numbers), vec![0.0; sizes.len()]);
    for (index, &number) in numbers.iter().enumerate() {
        cycles[number] +=
            group.pieces[index].weight * cost::plain_pace(group, index, root).cycles();
    }
    let slowest = cycles.into_iter().fold(0.0, f64::max);
    (slowest < super::WORTHWHILE * cost::in_source_order(group, |_| true))
        .then(|| numbers.iter().map(|&number| Poly::from(number as i64)).collect())
}
