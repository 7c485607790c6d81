//! Goes through a nest's trees on each PE, and compares them with the trace of its source.
//!
//! Each instance must run once, and after all that it conflicts with and followed in the source.

use std::collections::{BTreeMap, BTreeSet};

use super::memory::Element;
use super::trace::{Instance, OUTSIDE, Trace};
use super::{Checked, Checker};
use crate::ir::{AccessId, Node, Stmt, Store, Usage, VariableId};
use crate::math::{Poly, Symbol};
use crate::schedule::{Contraction, Distribution, Leaf, Run, Sharing, Tile, Tiling, Tree, Window};

/// When and where an instance runs.
#[derive(Clone, Copy, Debug, Default)]
struct Moment {
    barriers: usize,
    pe: i128,
    order: usize,
    /// A pipeline, a stage of it, and a column.
    step: Option<(*const (), i128, i128)>,
}

impl Moment {
    fn precedes(self, later: Self) -> bool {
        let is_upstream = |((one, stage, column), (other, later_stage, later_column))| {
            one == other && stage < later_stage && (0..=later_column).contains(&column)
        };
        match self.barriers.cmp(&later.barriers) {
            std::cmp::Ordering::Equal if self.pe == later.pe => self.order < later.order,
            std::cmp::Ordering::Equal => self.step.zip(later.step).is_some_and(is_upstream),
            ordering => ordering.is_lt(),
        }
    }
}

/// One execution of an `Expand`, and a place in its buffer.
type Slot = (usize, Vec<i128>);

struct Panel {
    lengths: Vec<i128>,
    /// What is in each slot, and whether it has been read.
    copies: BTreeMap<Vec<i128>, (Element, bool)>,
}

struct Replay<'t, 'a> {
    run: &'t mut Checker<'a>,
    trace: &'t Trace<'a>,
    numbers: BTreeMap<(usize, &'t [i128]), usize>,
    moments: Vec<Option<Moment>>,
    now: Moment,
    pes: i128,
    /// Any size must do.
    tile_size: i128,
    columns: [i128; 2],
    swaps: i128,
    /// Each local's latest buffer, with its lengths.
    buffers: BTreeMap<VariableId, Slot>,
    /// Whose value each slot holds, and the other way round.
    holders: BTreeMap<Slot, (VariableId, usize)>,
    homes: BTreeMap<(VariableId, usize), Slot>,
    panels: BTreeMap<AccessId, Panel>,
    /// The window that each access of each run goes through.
    routes: BTreeMap<(*const Run, AccessId), Option<usize>>,
}

/// Only long tiles fill the jammed loops, and only short ones have many edges.
pub(super) fn check<'a>(run: &mut Checker<'a>, trace: &Trace<'a>) -> Checked {
    let choice = (run.random.usize(..3) + trace.instances.len()) % 3;
    check_on(run, trace, [(1, 100), (2, 9), (1, 6)][choice])?;
    check_on(run, trace, [(2, 5), (3, 3), (5, 2)][choice])
}

fn check_on<'a>(
    run: &mut Checker<'a>,
    trace: &Trace<'a>,
    (pes, tile_size): (i128, i128),
) -> Checked {
    let keys = trace.instances.iter().map(|instance| (instance.leaf, &instance.counters[..]));
    let bounds = &run.model.bounds[&trace.nest.root.counter];
    let whole = [
        run.poly(&bounds.start),
        bounds.caps.iter().fold(run.poly(&bounds.end), |end, cap| end.min(run.poly(cap))),
    ];
    let (now, columns, swaps, buffers, holders, homes, panels, routes) = Default::default();
    let (numbers, moments) = (keys.zip(0..).collect(), vec![None; trace.instances.len()]);
    let mut replay = Replay {
        run,
        trace,
        numbers,
        moments,
        now,
        pes,
        tile_size,
        columns,
        swaps,
        buffers,
        holders,
        homes,
        panels,
        routes,
    };
    let within =
        if let [Tree::For { within, .. }] = trace.nest.fallback[..] { within } else { None };
    let is_alone = matches!(trace.nest.sharing, Sharing::OnePe) && within.is_none();
    for pe in 0..if is_alone { 1 } else { pes } {
        replay.now = Moment { pe, barriers: 0, step: None, ..replay.now };
        match within {
            Some(tile) => replay.tile(tile, block(whole, pe, pes), &trace.nest.body)?,
            _ => replay.trees(&trace.nest.body, None)?,
        }
    }
    replay.check_order()
}

fn is_inside(place: &[i128], lengths: &[i128]) -> bool {
    place.len() == lengths.len()
        && place.iter().zip(lengths).all(|(at, length)| (0..*length).contains(at))
}

fn block([start, end]: [i128; 2], pe: i128, pes: i128) -> [i128; 2] {
    [pe, pe + 1].map(|pe| start + (end - start).max(0) * pe / pes)
}

fn tiles([start, end]: [i128; 2], size: i128) -> impl Iterator<Item = (i128, [i128; 2])> {
    (0..).zip((start..end).step_by(size as usize).map(move |first| [first, end.min(first + size)]))
}

/// The windows of a loop, and all their elements.
struct OpenWindows<'a> {
    windows: &'a [Window],
    elements: BTreeSet<Element>,
    /// Those of this iteration that it has yet to write.
    unwritten: BTreeSet<Element>,
}

impl<'a> Replay<'_, 'a> {
    fn lengths(&self, tiles: &[Tile]) -> Vec<i128> {
        tiles
            .iter()
            .map(|tile| self.run.indices[&tile.end] - self.run.indices[&tile.start])
            .collect()
    }

    fn values(&self, polys: &[Poly]) -> Vec<i128> {
        polys.iter().map(|poly| self.run.poly(poly)).collect()
    }

    fn slot(&self, run: &Run, slot: &[Poly]) -> Vec<i128> {
        slot.iter().map(|poly| self.run.poly(&run.translate(poly))).collect()
    }

    fn copy(&mut self, read: AccessId, counters: &[(VariableId, Poly)], slot: &[Poly]) -> Checked {
        let reference = &self.run.model.accesses[&read];
        let at = |poly: &Poly| {
            counters.iter().fold(poly.clone(), |poly, (id, value)| poly.substitute(*id, value))
        };
        let subscripts: Vec<_> = reference.subscripts.iter().flatten().map(at).collect();
        let slot = Vec::from_iter(slot.iter().map(at));
        let (element, slot) = ((reference.array, self.values(&subscripts)), self.values(&slot));
        match self.panels.get_mut(&read).filter(|panel| is_inside(&slot, &panel.lengths)) {
            Some(panel) => _ = panel.copies.insert(slot, (element, false)),
            None => return Err(format!("{element:?} is copied outside its panel").into()),
        }
        Ok(())
    }

    fn check_panels(&mut self, run: &Run, instance: &Instance<'_>) -> Checked {
        for (access, element, _) in &instance.references {
            let Some((read, slot)) = run.panels.iter().find(|(read, _)| *read == access.id) else {
                continue;
            };
            let slot = self.slot(run, slot);
            let is_steady = self
                .trace
                .nest
                .root
                .nodes()
                .flat_map(Node::elements)
                .all(|other| other.array != access.array || other.usage == Usage::Read);
            match self.panels.get_mut(read).and_then(|panel| panel.copies.get_mut(&slot)) {
                Some((copied, is_used)) if copied == element && is_steady => *is_used = true,
                _ => return Err(format!("{element:?} is not in its panel").into()),
            }
        }
        Ok(())
    }

    fn set(&mut self, index: Symbol, value: i128) {
        self.run.indices.insert(index, value);
    }

    fn tile(&mut self, tile: Tile, [start, end]: [i128; 2], body: &'a [Tree<'a>]) -> Checked {
        self.set(tile.start, start);
        self.set(tile.end, end);
        self.trees(body, None)
    }

    fn trees(&mut self, trees: &'a [Tree<'a>], mut open: Option<&mut OpenWindows<'a>>) -> Checked {
        for tree in trees {
            match tree {
                Tree::Loop { index, range, body, .. } => {
                    let windows =
                        self.run.context.windows.get(index).map_or(&[][..], Vec::as_slice);
                    self.sweep(*index, self.run.range(range), windows, body)?
                }
                Tree::Tiles { .. } => self.tiles(tree)?,
                Tree::When { cases, then, otherwise } => {
                    let holds = cases
                        .iter()
                        .any(|all| all.iter().all(|natural| self.run.poly(natural) >= 0));
                    self.trees(if holds { then } else { otherwise }, None)?;
                }
                Tree::Expand { local, tiles, body } => {
                    self.now.order += 1;
                    self.buffers.insert(*local, (self.now.order, self.lengths(tiles)));
                    self.trees(body, None)?;
                    self.buffers.remove(local);
                }
                Tree::Pack { read, tiles, fill, body } => {
                    self.panels.insert(
                        *read,
                        Panel { lengths: self.lengths(tiles), copies: BTreeMap::new() },
                    );
                    self.trees(fill, None)?;
                    self.trees(body, None)?;
                    let mut copies = self
                        .panels
                        .remove(read)
                        .into_iter()
                        .flat_map(|panel| panel.copies.into_values());
                    if let Some((element, _)) = copies.find(|(_, is_used)| !is_used) {
                        return Err(format!("{element:?} is copied, but not read").into());
                    }
                }
                Tree::Copy { read, counters, slot } => self.copy(*read, counters, slot)?,
                Tree::Swapped { count, body } => {
                    self.swaps = self.run.poly(count);
                    self.trees(body, None)?;
                    self.swaps = 0;
                }
                Tree::OnFirst(body) if self.now.pe == 0 => self.trees(body, None)?,
                Tree::OnFirst(_) => {}
                Tree::Barrier(_) => self.now.barriers += 1,
                Tree::Run(run) => self.instance(run, open.as_deref_mut())?,
                Tree::Kernel { body, .. } => self.trees(body, None)?,
                Tree::Contraction(own) => self.contraction(own)?,
                _ => return Err("a nest has a node of the source".to_owned().into()),
            }
        }
        Ok(())
    }

    fn tiles(&mut self, tree: &'a Tree<'a>) -> Checked {
        let Tree::Tiles { tile, range, tiling, body } = tree else {
            unreachable!("the caller has matched it")
        };
        let (range, pe, pes) = (self.run.range(range), self.now.pe, self.pes);
        let is_own = |(number, _): &(i128, _)| number % pes == pe;
        let size = self.tile_size;
        let parts: Vec<_> = match tiling {
            Tiling::Exactly(size) => tiles(range, (*size).into()).collect(),
            Tiling::AtMost(_) => tiles(range, size).collect(),
            Tiling::Owned { .. } | Tiling::Collapsed => {
                return Err("a nest has owners".to_owned().into());
            }
            Tiling::Divided { distribution: Distribution::Block, .. } => {
                vec![(0, block(range, pe, pes))]
            }
            Tiling::Divided { .. } => tiles(range, size).filter(is_own).collect(),
            Tiling::Stages { size: most, columns, .. } => {
                self.columns = self.run.range(columns);
                tiles(range, size.min((*most).into())).filter(is_own).collect()
            }
            Tiling::Steps => {
                let clip = |(number, [start, end]): (i128, [i128; 2])| {
                    (number, [start.max(range[0]), end.min(range[1])])
                };
                tiles(self.columns, size).map(clip).collect()
            }
            Tiling::Periods { distance, .. } => {
                let period = Some(self.run.poly(distance).abs())
                    .filter(|&period| period > 0)
                    .unwrap_or(1 << 20);
                let own = |(number, [start, end]): (i128, [i128; 2])| {
                    (
                        number,
                        block([start, start + period.min(range[1] - range[0])], pe, pes)
                            .map(|bound| bound.min(end)),
                    )
                };
                tiles(range, period).map(own).collect()
            }
        };
        let may_be_empty =
            matches!(tiling, Tiling::Divided { distribution: Distribution::Block, .. });
        for (number, part) in parts {
            match tiling {
                Tiling::Stages { .. } => {
                    self.now.step = Some((std::ptr::from_ref(tree).cast(), number, -1))
                }
                Tiling::Steps => self.now.step.iter_mut().for_each(|step| step.2 = number),
                Tiling::Periods { has_barriers: true, .. } => {
                    self.now.barriers += usize::from(number > 0)
                }
                _ => {}
            }
            if may_be_empty || part[0] < part[1] {
                self.tile(*tile, part, body)?;
            }
        }
        self.now.step.take_if(|_| matches!(tiling, Tiling::Stages { .. }));
        Ok(())
    }

    /// The rows and the columns run backwards, since any order must do.
    fn contraction(&mut self, Contraction { axes, span, run, .. }: &Contraction) -> Checked {
        let [rows, columns, depth] = axes.each_ref().map(|axis| {
            axis.iter().fold(vec![Vec::new()], |points, (index, range)| {
                let [start, end] = self.run.range(range);
                let longer = |point: Vec<_>| {
                    (start..end).map(move |own| [&point[..], &[(*index, own)]].concat())
                };
                points.into_iter().flat_map(longer).collect()
            })
        });
        let mut used = [BTreeSet::new(), BTreeSet::new()];
        for (row, column) in
            rows.iter().rev().flat_map(|row| columns.iter().rev().map(move |column| (row, column)))
        {
            self.run.indices.extend(row.iter().copied());
            let [start, end] = self.run.range(span);
            for step in depth.iter().filter(|_| (start..end).contains(&column[column.len() - 1].1))
            {
                self.run.indices.extend(column.iter().chain(step).copied());
                self.instance(run, None)?;
                used[0].insert(row);
                used[1].insert(column);
            }
        }
        let is_empty = [&rows, &columns, &depth].iter().any(|axis| axis.is_empty());
        match is_empty || used.map(|own| own.len()) == [rows.len(), columns.len()] {
            true => Ok(()),
            false => Err("an operand is packed, but not read".to_owned().into()),
        }
    }

    fn element(&self, window: &Window) -> Option<Element> {
        let Store::Array(array) = window.store else { return None };
        Some((array, self.values(&window.subscripts)))
    }

    fn sweep(
        &mut self,
        index: Symbol,
        [start, end]: [i128; 2],
        windows: &'a [Window],
        body: &'a [Tree<'a>],
    ) -> Checked {
        let is_conditional = |leaf: &Leaf<'_>| {
            let mut all = leaf.nodes().flat_map(|node| self.run.model.references(node));
            all.any(|own| own.is_write() && !leaf.is_sure(own, self.run.model))
        };
        let has_conditions = body.iter().any(|tree| matches!(tree, Tree::Run(run) if is_conditional(&self.trace.nest.leaves[run.leaf])));
        let elements_at = |this: &mut Self, value| {
            this.set(index, value);
            BTreeSet::from_iter(windows.iter().filter_map(|window| this.element(window)))
        };
        let elements = (start..end).flat_map(|value| elements_at(self, value)).collect();
        let mut open = OpenWindows { windows, elements, unwritten: BTreeSet::new() };
        for value in start..end {
            open.unwritten = elements_at(self, value);
            self.trees(body, Some(&mut open))?;
            if let Some(element) = open.unwritten.first().filter(|_| !has_conditions) {
                return Err(format!("{element:?} is in a window, but is not written").into());
            }
        }
        Ok(())
    }

    fn instance(&mut self, run: &Run, open: Option<&mut OpenWindows<'a>>) -> Checked {
        let (trace, leaf) = (self.trace, &self.trace.nest.leaves[run.leaf]);
        let value = |id| {
            run.counters.iter().find(|(own, _)| own == id).map(|(_, value)| self.run.poly(value))
        };
        let counters: Vec<_> = leaf.counters.iter().filter_map(value).collect();
        let Some(&number) = self.numbers.get(&(run.leaf, &counters[..])) else {
            return Err(format!(
                "leaf {} runs at {counters:?}, which the source does not",
                run.leaf
            )
            .into());
        };
        self.now.order += 1;
        if self.moments[number].replace(self.now).is_some() {
            return Err(format!("leaf {} runs twice at {counters:?}", run.leaf).into());
        }
        let instance = &trace.instances[number];
        if (instance.swaps / trace.nest.swaps.len().max(1)) as i128 != self.swaps {
            return Err(format!("leaf {} has the wrong arrays at {counters:?}", run.leaf).into());
        }
        self.check_locals(run, instance, number)?;
        self.check_panels(run, instance)?;
        let Some(open) = open else { return Ok(()) };
        for (access, element, _) in &instance.references {
            let route = || {
                let subscripts = self.run.model.accesses[&access.id].subscripts.iter().cloned();
                run.window(
                    open.windows,
                    Store::Array(access.array),
                    &subscripts.collect::<Option<Vec<_>>>()?,
                )
            };
            let window = *self.routes.entry((run, access.id)).or_insert_with(route);
            let expected = window.and_then(|window| self.element(&open.windows[window]));
            if expected.map_or(open.elements.contains(element), |expected| expected != *element) {
                return Err(format!("{element:?} is on the wrong side of a window").into());
            }
            if access.usage != Usage::Read {
                open.unwritten.remove(element);
            }
        }
        Ok(())
    }

    fn check_locals(&mut self, run: &Run, instance: &Instance<'_>, number: usize) -> Checked {
        let leaf = &self.trace.nest.leaves[run.leaf];
        for &(id, declarer, _) in &instance.locals {
            let name = &self.run.region[id].name;
            if declarer == OUTSIDE {
                if self.now.pe != 0 && !matches!(self.trace.nest.sharing, Sharing::OnePe) {
                    return Err(format!("`{name}` is used in a stale copy").into());
                }
                continue;
            }
            let Some((_, subscripts)) = run.slots.iter().find(|(own, _)| *own == id) else {
                let declares = |node: Node<'_>| {
                    node.any(|node| matches!(node, Node::Stmt(Stmt::Let { variable, .. }) if *variable == id))
                };
                let is_repeated = declarer != number
                    && !self.trace.nest.root.nodes().any(|node| {
                        node.any(|node| node.target().and_then(|place| place.root()) == Some(id))
                    });
                if leaf.nodes().any(declares) && (declarer == number || is_repeated) {
                    continue;
                }
                return Err(format!("`{name}` does not reach leaf {}", run.leaf).into());
            };
            let place = self.slot(run, subscripts);
            let Some(&(buffer, _)) =
                self.buffers.get(&id).filter(|(_, lengths)| is_inside(&place, lengths))
            else {
                return Err(format!("`{name}` is outside its buffer").into());
            };
            let slot = (buffer, place);
            if *self.holders.entry(slot.clone()).or_insert((id, declarer)) != (id, declarer)
                || *self.homes.entry((id, declarer)).or_insert(slot.clone()) != slot
            {
                return Err(format!("`{name}` is in the slot of another iteration").into());
            }
        }
        Ok(())
    }

    fn check_order(&self) -> Checked {
        #[derive(PartialEq, Eq, PartialOrd, Ord, Debug)]
        enum Place<'t> {
            Element(&'t Element),
            Local(VariableId, usize),
        }
        let (nest, mut history) =
            (self.trace.nest, BTreeMap::<_, Vec<(Moment, bool, Option<&str>)>>::new());
        for (instance, moment) in self.trace.instances.iter().zip(&self.moments) {
            let Some(now) = *moment else {
                return Err(format!(
                    "leaf {} never runs at {:?}",
                    instance.leaf, instance.counters
                )
                .into());
            };
            let elements = instance.references.iter().map(|(access, _, real)| {
                (
                    Place::Element(real),
                    access.usage != Usage::Read,
                    access.field.as_ref().map(|(name, _)| &**name),
                )
            });
            let shared = instance.locals.iter().filter(|(id, declarer, _)| {
                *declarer == OUTSIDE
                    || nest.leaves[instance.leaf].locals.iter().any(|(own, _)| own == id)
            });
            for (place, is_write, field) in elements.chain(
                shared
                    .map(|&(id, declarer, is_write)| (Place::Local(id, declarer), is_write, None)),
            ) {
                // Between the PEs of a divided loop, races are for the memory to find.
                let overtakes = |&(earlier, wrote, its): &(Moment, bool, Option<&str>)| {
                    (wrote || is_write)
                        && field.zip(its).is_none_or(|(own, its)| own == its)
                        && earlier.order != now.order
                        && (earlier.pe == now.pe || !matches!(nest.sharing, Sharing::OnePe))
                        && !earlier.precedes(now)
                };
                if history.get(&place).is_some_and(|uses| uses.iter().any(overtakes)) {
                    return Err(format!("the uses of {place:?} are out of order").into());
                }
                let uses = history.entry(place).or_default();
                // What must follow this write then follows those too.
                uses.retain(|&(earlier, ..)| !is_write || field.is_some() || earlier.pe != now.pe);
                uses.push((now, is_write, field));
            }
        }
        Ok(())
    }
}
