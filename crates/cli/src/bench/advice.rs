//! Chooses the kind of barrier for this host.

use cenju::__private::barriers::{BARRIER_KINDS, usual_barrier};

use super::report::{Advice, Barrier};

/// Less is within the noise between two runs.
const WORTH_A_SETTING: f64 = 1.1;

/// For a machine of the default size. `rows` must have every kind at that size.
pub fn from(rows: &[Barrier], cores: usize) -> Advice {
    let pes = cores.clamp(2, cenju::Machine::MAX_PES);
    let usual = usual_barrier(pes, pes > cores);
    let candidates = BARRIER_KINDS.into_iter().filter_map(|(name, kind)| {
        let time = rows.iter().find(|row| (row.pes, row.kind) == (pes, name))?.episode.median;
        let is_default = kind == usual;
        let handicap = if is_default { 1.0 } else { WORTH_A_SETTING };
        Some((time * handicap, Advice { pes, kind: name, is_default }))
    });
    candidates.min_by(|a, b| a.0.total_cmp(&b.0)).expect("every kind was measured").1
}

#[cfg(test)]
mod tests {
    use super::super::report::Spread;
    use super::*;

    #[test]
    fn the_default_stands_unless_it_is_clearly_slower() {
        let advice = |tree| {
            let times = [
                (8, "tree", tree),
                (8, "dissemination", 100.0),
                (8, "bare flags", 1.0),
                (4, "tree", 1.0),
            ];
            let rows = times.map(|(pes, kind, time)| {
                let episode = Spread::of(vec![time]);
                Barrier { pes, kind, episode, first_done: episode, last_done: episode }
            });
            let Advice { pes, kind, is_default } = from(&rows, 8);
            (pes, kind, is_default)
        };
        assert_eq!(advice(95.0), (8, "dissemination", true));
        assert_eq!(advice(80.0), (8, "tree", false));
    }
}
