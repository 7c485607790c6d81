//! Says who owns each array, and how much that matters.

use super::DominantValue;
use super::describe::Describer;
use crate::ir::ArrayId;
use crate::math::Poly;
use crate::schedule::{Alignment, Section, Space, Trees};
use crate::target::Target;

impl Describer<'_> {
    pub(super) fn dominant_values(&self) -> Vec<DominantValue> {
        let describe = |(class, value): &(ArrayId, Poly)| {
            let names =
                self.region.class_of(*class).into_iter().map(|id| self.region[id].name.clone());
            DominantValue { arrays: names.collect(), value: self.poly(&value.highest_terms()) }
        };
        self.context.decomposition.dominant_values.iter().map(describe).collect()
    }

    pub(super) fn ownership(&self, id: ArrayId) -> String {
        let (array, mut layouts) = (&self.region[id], Vec::new());
        for layout in
            self.trees.phases().into_iter().filter_map(|phase| phase.layouts.get(&array.class))
        {
            let layout = self.layout(id, layout);
            if !layouts.contains(&layout) {
                layouts.push(layout);
            }
        }
        let entry = self.context.boundary.entry.iter().find(|message| message.array == id);
        let ownership = match (entry, array.is_written) {
            _ if !layouts.is_empty() => layouts.join("; in other loops it "),
            (Some(message), false) if !message.section.alignments.is_empty() => {
                format!("is only read, and {}", self.layout(id, &message.section))
            }
            _ if (self.region.target == Target::Distributed) => "is whole on every PE".to_owned(),
            (_, false) => "is only read, by any PE".to_owned(),
            (_, true) => "has no fixed owners".to_owned(),
        };
        format!("`{}` {ownership}", array.name)
    }

    fn layout(&self, id: ArrayId, Section { alignments, .. }: &Section) -> String {
        let axes = Vec::from_iter(alignments.iter().map(|alignment| alignment.axis.to_string()));
        let along = match &axes[..] {
            [] => {
                return "is scratch on each PE, and ends with the one that has the last iteration"
                    .to_owned();
            }
            _ if self.model.axes[&self.region[id].class].len() == 1 => String::new(),
            [axis] => format!(" along dimension {axis}"),
            _ => format!(" along dimensions {} on a grid of PEs", axes.join(" and ")),
        };
        let blocks = |Alignment { space, scale, reach, .. }: &Alignment| {
            let range = &self.context.space(*space).range;
            let shift =
                if reach.length() == (*scale).into() { reach.start.clone() } else { 0.into() };
            let [start, end] =
                [&range.start, &range.end].map(|end| self.poly(&(&end.times(*scale) + &shift)));
            format!("{start}..{end}")
        };
        let blocks = Vec::from_iter(alignments.iter().map(blocks)).join(" and ");
        let spaces = || alignments.iter().map(|own| self.context.space(own.space));
        let kind = match () {
            _ if spaces().all(Space::has_equal_blocks) => "equal blocks",
            _ if spaces().any(|own| own.chunk.is_some()) => "blocks made of a sum's chunks",
            _ => "blocks with equal shares of a triangle",
        };
        format!("is divided{along}, in {kind} of {blocks}")
    }
}
