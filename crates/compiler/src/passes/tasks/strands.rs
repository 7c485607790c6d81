//! Grows one graph from a given statement, for as long as its scalars allow.

use std::ops::Range;

use super::units::{Sequence, Unit};
use crate::analysis::{Pairing, references};
use crate::collections::{Map, Set};
use crate::ir::{Node, VariableId};
use crate::schedule::{Graph, Task};

/// Each pair of them is put to the solver.
const MOST_TASKS: usize = 64;

/// The tasks of a graph in which at least two long loops can run at once.
pub(super) struct Candidate {
    tasks: Vec<Member>,
}

struct Member {
    unit: Unit,
    /// The first task of its strand.
    leader: usize,
    /// The tasks that end before it begins, at first or second hand.
    ancestors: Set<usize>,
}

impl Candidate {
    /// How many statements before its first loop a graph may take in.
    pub(super) const LONGEST_LEAD: usize = 16;

    pub(super) fn starting_at(
        start: usize,
        sequence: &Sequence<'_>,
        conflicts: &mut Conflicts<'_>,
    ) -> Option<Self> {
        let (mut candidate, mut next) = (Self { tasks: Vec::new() }, start);
        while let Some(unit) = sequence.unit_at(next).filter(|_| candidate.tasks.len() < MOST_TASKS)
        {
            next = unit.places.end;
            let writers = candidate
                .tasks
                .iter()
                .filter(|task| !task.unit.written.is_disjoint(&unit.mentioned));
            let leaders = Set::from_iter(writers.map(|task| task.leader));
            if leaders.is_empty() && unit.is_repeatable {
                continue;
            }
            if !unit.is_movable
                || leaders.iter().filter(|&&own| candidate.is_heavy(own)).count() > 1
            {
                break;
            }
            let own = candidate.tasks.len();
            candidate.tasks.push(Member { unit, leader: own, ancestors: Set::new() });
            leaders.into_iter().for_each(|leader| candidate.tie(leader, own));
        }
        candidate.tasks.truncate(candidate.tasks.iter().rposition(|task| task.unit.is_heavy)? + 1);
        (candidate.width() > 1).then_some(())?;
        candidate.order(|earlier, later| conflicts.between(earlier, later, sequence));
        candidate.tie_loose_ends();
        candidate.tie_chains();
        (0..candidate.tasks.len())
            .any(|task| !candidate.beside(task).is_empty())
            .then_some(candidate)
    }

    pub(super) fn places(&self) -> Range<usize> {
        self.tasks[0].unit.places.start..self.tasks[self.tasks.len() - 1].unit.places.end
    }

    /// How many strands have a long loop.
    pub(super) fn width(&self) -> usize {
        (0..self.tasks.len()).filter(|&leader| self.is_heavy(leader)).count()
    }

    /// The graph, still without its steps.
    pub(super) fn finish<'r>(self, sequence: &Sequence<'_>) -> Graph<'r> {
        let (places, leaders) =
            (self.places(), Set::from_iter(self.tasks.iter().map(|task| task.leader)));
        let (mut tasks, mut escaping, mut writers) = (Vec::new(), Set::new(), Map::new());
        for (number, Member { unit, leader, ancestors }) in self.tasks.iter().enumerate() {
            let is_direct = |task: &usize| {
                !ancestors.iter().any(|&other| self.tasks[other].ancestors.contains(task))
            };
            tasks.push(Task {
                steps: unit.places.start - places.start..unit.places.end - places.start,
                strand: leaders.iter().take_while(|&own| own < leader).count(),
                inputs: ancestors.iter().copied().filter(is_direct).collect(),
                beside: self.beside(number),
            });
            let declared = sequence.declared(unit.places.clone());
            escaping.extend(declared.filter(|id| unit.written.contains(id)));
            writers.extend(unit.written.iter().map(|&id| (id, number)));
        }
        let numbers = writers.keys().copied().collect();
        writers.retain(|&id, _| !sequence.is_confined(id, places.clone()));
        Graph { body: Vec::new(), tasks, escaping, results: writers, numbers }
    }

    fn is_heavy(&self, leader: usize) -> bool {
        self.tasks.iter().any(|task| task.leader == leader && task.unit.is_heavy)
    }

    /// Makes one strand of those of two tasks.
    fn tie(&mut self, one: usize, other: usize) {
        let leaders = [one, other].map(|task| self.tasks[task].leader);
        for task in self.tasks.iter_mut().filter(|task| leaders.contains(&task.leader)) {
            task.leader = leaders[0].min(leaders[1]);
        }
    }

    /// Puts each task after the earlier ones of its strand, and after those that it `needs`.
    fn order(&mut self, mut needs: impl FnMut(&Unit, &Unit) -> bool) {
        for later in 0..self.tasks.len() {
            let (before, [task, ..]) = self.tasks.split_at_mut(later) else { continue };
            let known = std::mem::take(&mut task.ancestors);
            for (number, earlier) in before.iter().enumerate().rev() {
                if !task.ancestors.contains(&number)
                    && (known.contains(&number)
                        || earlier.leader == task.leader
                        || needs(&earlier.unit, &task.unit))
                {
                    task.ancestors.extend(earlier.ancestors.iter().chain([&number]));
                }
            }
        }
    }

    /// A short statement is not worth a PE. It goes with the loop that needs it, or that it follows.
    fn tie_loose_ends(&mut self) {
        for loose in (0..self.tasks.len()).rev() {
            if self.is_heavy(self.tasks[loose].leader) {
                continue;
            }
            let heavy = || (0..self.tasks.len()).filter(|&task| self.tasks[task].unit.is_heavy);
            let host = (heavy().find(|&task| self.precedes(loose, task)))
                .or_else(|| heavy().rfind(|&task| self.precedes(task, loose)))
                .or_else(|| heavy().find(|&task| task > loose));
            self.tie(loose, host.expect("the last task has a loop"));
        }
        self.order(|_, _| false);
    }

    /// Of two strands that can only run in turn, with nothing else waiting between them, the
    /// second finds the first's elements in its cache.
    fn tie_chains(&mut self) {
        let all = 0..self.tasks.len();
        for later in all.clone() {
            let Some(&earlier) = self.tasks[later].ancestors.last() else { continue };
            let is_link =
                all.clone().filter(|&task| task != earlier && task != later).all(|task| {
                    self.precedes(task, earlier) == self.precedes(task, later)
                        && self.precedes(earlier, task) == self.precedes(later, task)
                });
            let is_last = !self.tasks[earlier + 1..]
                .iter()
                .any(|task| task.leader == self.tasks[earlier].leader);
            if is_link && is_last && self.tasks[later].leader == later {
                self.tie(earlier, later);
            }
        }
    }

    fn precedes(&self, earlier: usize, later: usize) -> bool {
        self.tasks[later].ancestors.contains(&earlier)
    }

    fn beside(&self, task: usize) -> Vec<usize> {
        let is_beside = |&other: &usize| {
            [task, other].iter().all(|&own| self.tasks[own].unit.is_heavy)
                && other != task
                && !self.precedes(task.min(other), task.max(other))
        };
        (0..self.tasks.len()).filter(is_beside).collect()
    }
}

/// Remembers which units may touch one element, with a write among the two.
pub(super) struct Conflicts<'a> {
    pairing: Pairing<'a>,
    /// By their first places, which settle their last.
    known: Map<[usize; 2], bool>,
}

impl<'a> Conflicts<'a> {
    pub(super) fn within(outer: &'a [VariableId]) -> Self {
        Self { pairing: Pairing::within(outer), known: Map::new() }
    }

    fn between(&mut self, earlier: &Unit, later: &Unit, sequence: &Sequence<'_>) -> bool {
        *self.known.entry([earlier.places.start, later.places.start]).or_insert_with(|| {
            let [firsts, seconds] = [earlier, later].map(|unit| {
                let accesses = sequence.nodes(unit.places.clone()).flat_map(Node::accesses);
                references(sequence.model, &Vec::from_iter(accesses))
            });
            self.pairing.conflicts(&firsts, &seconds).next().is_some()
        })
    }
}
