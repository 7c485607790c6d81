//! Says who owns each array, and how much that matters.

use super::DominantValue;
use super::describe::Describer;
use crate::ir::ArrayId;
use crate::plan::{Section, Stripe};
use crate::poly::Poly;

impl Describer<'_> {
    pub(super) fn dominant_values(&self) -> Vec<DominantValue> {
        let describe = |(class, value): &(ArrayId, Poly)| {
            let names =
                self.region.class_of(*class).into_iter().map(|id| self.region[id].name.clone());
            DominantValue { arrays: names.collect(), value: self.poly(&value.highest_terms()) }
        };
        self.plan.decomposition.dominant_values.iter().map(describe).collect()
    }

    pub(super) fn ownership(&self, id: ArrayId) -> String {
        let (array, mut layouts) = (&self.region[id], Vec::new());
        for layout in
            self.plan.phases().into_iter().filter_map(|phase| phase.layouts.get(&array.class))
        {
            let layout = self.layout(id, layout);
            if !layouts.contains(&layout) {
                layouts.push(layout);
            }
        }
        let entry = self.plan.journey.entry.iter().find(|piece| piece.array == id);
        let ownership = match (entry, array.is_written) {
            _ if !layouts.is_empty() => layouts.join("; in other loops it "),
            (Some(piece), false) if !piece.section.stripes.is_empty() => {
                format!("is only read, and {}", self.layout(id, &piece.section))
            }
            _ if self.region.is_distributed => "is whole on every PE".to_owned(),
            (_, false) => "is only read, by any PE".to_owned(),
            (_, true) => "has no fixed owners".to_owned(),
        };
        format!("`{}` {ownership}", array.name)
    }

    fn layout(&self, id: ArrayId, Section { stripes, .. }: &Section) -> String {
        let axes = Vec::from_iter(stripes.iter().map(|stripe| stripe.axis.to_string()));
        let along = match &axes[..] {
            [] => {
                return "is scratch on each PE, and ends with the one that has the last iteration"
                    .to_owned();
            }
            _ if self.model.axes[&self.region[id].class].len() == 1 => String::new(),
            [axis] => format!(" along dimension {axis}"),
            _ => format!(" along dimensions {} on a grid of PEs", axes.join(" and ")),
        };
        let blocks = |Stripe { space, scale, reach, .. }: &Stripe| {
            let range = &self.plan.space(*space).range;
            let shift =
                if reach.length() == (*scale).into() { reach.start.clone() } else { 0.into() };
            let [start, end] =
                [&range.start, &range.end].map(|end| self.poly(&(&end.times(*scale) + &shift)));
            format!("{start}..{end}")
        };
        let blocks = Vec::from_iter(stripes.iter().map(blocks)).join(" and ");
        match stripes.iter().any(|stripe| self.plan.space(stripe.space).chunk.is_some()) {
            true => format!("is divided{along}, in blocks made of a sum's chunks of {blocks}"),
            false => format!("is divided{along}, in equal blocks of {blocks}"),
        }
    }
}
