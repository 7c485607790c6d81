//! Clusters of tasks, and the values that join them.

use std::collections::HashMap;

use crate::schedule::graph::lists::Lists;

/// The run is cut into so many periods, and each should keep every PE equally busy.
pub(super) const PERIODS: usize = 8;

/// Nanoseconds of work in each period.
pub(super) type Load = [f32; PERIODS];

/// A net is the clusters that write or read a value. Its price is paid if they are not on one PE.
pub(super) struct Hypergraph {
    pub(super) loads: Vec<Load>,
    pub(super) pins: Lists<u32>,
    pub(super) latencies: Vec<f32>,
    pub(super) nets_of: Lists<u32>,
}

/// In a map of clusters, one that is left out.
pub(super) const ABSENT: u32 = u32::MAX;

impl Hypergraph {
    /// Nets with the same pins become one, and those with a single pin are dropped.
    pub(super) fn new<N: Iterator<Item = u32>>(
        loads: Vec<Load>,
        nets: impl Iterator<Item = (N, f32)>,
    ) -> Self {
        let (mut pins, mut latencies) = (Lists::default(), Vec::new());
        let (mut known, mut net) = (HashMap::<Vec<u32>, usize>::new(), Vec::new());
        for (clusters, price) in nets {
            net.clear();
            net.extend(clusters.filter(|&cluster| cluster != ABSENT));
            net.sort_unstable();
            net.dedup();
            if net.len() < 2 {
                continue;
            }
            let index = known.get(&net).copied().unwrap_or_else(|| {
                known.insert(net.clone(), latencies.len());
                pins.push(net.iter().copied());
                latencies.push(0.0);
                latencies.len() - 1
            });
            latencies[index] += price;
        }
        let incidences = || {
            (pins.iter().zip(0..))
                .flat_map(|(pins, net)| pins.iter().map(move |&pin: &u32| (pin as usize, net)))
        };
        Self { nets_of: Lists::grouped(loads.len(), incidences), loads, pins, latencies }
    }

    pub(super) fn len(&self) -> usize {
        self.loads.len()
    }

    /// The clusters and the pins.
    pub(super) fn size(&self) -> usize {
        self.len() + self.pins.items().len()
    }

    #[inline]
    pub(super) fn total(&self) -> Load {
        self.loads.iter().fold([0.0; PERIODS], |sum, load| plus(sum, 1.0, load))
    }

    /// Cluster `k` becomes part of cluster `map[k]`, of `count`.
    #[inline]
    pub(super) fn mapped(&self, map: &[u32], count: usize) -> Self {
        let mut loads = vec![[0.0; PERIODS]; count];
        for (load, &to) in self.loads.iter().zip(map).filter(|&(_, &to)| to != ABSENT) {
            loads[to as usize] = plus(loads[to as usize], 1.0, load);
        }
        let nets = self.pins.iter().map(|pins| pins.iter().map(|&pin| map[pin as usize]));
        Self::new(loads, nets.zip(self.latencies.iter().copied()))
    }

    /// A map that pairs each cluster with the one that it shares most with, and the number of pairs.
    #[inline]
    pub(super) fn pairs(&self, heaviest: f32, random: &mut fastrand::Rng) -> (Vec<u32>, usize) {
        /// A wider net says little about any two of its pins, and would take long to ask.
        const WIDEST: usize = 32;
        let weights: Vec<f32> = self.loads.iter().map(|load| load.iter().sum()).collect();
        let mut turns: Vec<_> = (0..self.len()).collect();
        random.shuffle(&mut turns);
        let (mut map, mut count) = (vec![ABSENT; self.len()], 0);
        let (mut bonds, mut met) = (vec![0.0; self.len()], Vec::new());
        for cluster in turns {
            if map[cluster] != ABSENT {
                continue;
            }
            for &net in &self.nets_of[cluster] {
                let pins = &self.pins[net as usize];
                for other in pins.iter().take(WIDEST).map(|&pin| pin as usize) {
                    let fits = weights[cluster] + weights[other] <= heaviest;
                    if other != cluster && map[other] == ABSENT && fits {
                        met.push(other);
                        bonds[other] += self.latencies[net as usize] / (pins.len() - 1) as f32;
                    }
                }
            }
            // Light clusters are preferred, so that none grows far ahead of the rest.
            let rated = met.drain(..).map(|other| {
                (std::mem::take(&mut bonds[other]) / (weights[other] + heaviest / 64.0), other)
            });
            map[cluster] = count as u32;
            if let Some((_, partner)) = rated.max_by(|a, b| f32::total_cmp(&a.0, &b.0)) {
                map[partner] = count as u32;
            }
            count += 1;
        }
        (map, count)
    }
}

/// `sum + factor * load`.
#[inline]
pub(super) fn plus(sum: Load, factor: f32, load: &Load) -> Load {
    std::array::from_fn(|period| sum[period] + factor * load[period])
}
