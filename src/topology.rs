//! Which of the host's processors share a core, a cache or a socket.

use crate::sort::insertion_sort;

/// Each field is the least number of a processor in that part, so the order keeps parts together.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Location {
    pub(crate) socket: usize,
    /// Of the last level.
    pub(crate) cache: usize,
    pub(crate) core: usize,
    pub(crate) processor: usize,
}

impl Location {
    /// Linux says. Elsewhere each processor is taken to be a core, and all to share a cache.
    pub(crate) fn of(processor: usize) -> Self {
        Self::read(processor, |file| {
            std::fs::read_to_string(format!("/sys/devices/system/cpu/cpu{processor}/{file}")).ok()
        })
    }

    fn read(processor: usize, file: impl Fn(&str) -> Option<String>) -> Self {
        // A list is like `0-2,48-50`.
        let least = |name| file(name)?.split(['-', ',', '\n']).next()?.parse().ok();
        let socket = least("topology/core_siblings_list").unwrap_or(0);
        Self {
            socket,
            cache: least("cache/index3/shared_cpu_list").unwrap_or(socket),
            core: least("topology/thread_siblings_list").unwrap_or(processor),
            processor,
        }
    }
}

/// A processor for each of the first `pes` PEs, or all of them if there are fewer. No core gets a second
/// PE before all have one, and PEs whose numbers are near each other share as much as they can.
pub(crate) fn place(mut allowed: Vec<Location>, pes: usize) -> Vec<Location> {
    insertion_sort(&mut allowed, |&own| own);
    let cores = allowed.chunk_by(|one, other| one.core == other.core);
    let mut by_thread = Vec::from_iter(cores.flat_map(|core| core.iter().copied().enumerate()));
    insertion_sort(&mut by_thread, |&(thread, _)| thread);
    let mut chosen = Vec::from_iter(by_thread.into_iter().take(pes).map(|(_, location)| location));
    insertion_sort(&mut chosen, |&own| own);
    chosen
}

/// Hosts whose `lscpu` listings are recorded in the tests of util-linux.
#[cfg(test)]
pub(crate) mod recorded {
    use super::Location;

    /// Two EPYC 7451s, with a cache for each three cores. Processors 48 to 95 are the second threads.
    pub(crate) fn epyc() -> Vec<Location> {
        host(96, |own| [own % 48 / 24, own % 48 / 3, own % 48])
    }

    /// Four Xeon X7550s, whose processors are numbered across the sockets.
    pub(crate) fn xeon() -> Vec<Location> {
        host(64, |own| [own % 4, own % 4, own % 32])
    }

    /// `parts` gives a processor's socket, cache and core. The result is read from files such as Linux has.
    fn host(processors: usize, parts: impl Fn(usize) -> [usize; 3]) -> Vec<Location> {
        let file = |own: usize, name: &str| {
            let level = ["core_siblings", "index3", "thread_siblings"]
                .iter()
                .position(|word| name.contains(word))?;
            let sharers = (0..processors).filter(|&other| parts(other)[level] == parts(own)[level]);
            Some(Vec::from_iter(sharers.map(|other| other.to_string())).join(",") + "\n")
        };
        (0..processors).map(|own| Location::read(own, |name| file(own, name))).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn processors(allowed: Vec<Location>, pes: usize) -> Vec<usize> {
        place(allowed, pes).iter().map(|own| own.processor).collect()
    }

    #[test]
    fn cores_are_filled_before_their_second_threads() {
        assert_eq!(processors(recorded::epyc(), 48), Vec::from_iter(0..48));
        assert_eq!(processors(recorded::epyc(), 50)[..6], [0, 48, 1, 49, 2, 3]);
        assert_eq!(processors(recorded::epyc(), 200).len(), 96);
    }

    #[test]
    fn a_socket_is_filled_before_the_next() {
        assert_eq!(processors(recorded::xeon(), 10), [0, 4, 8, 12, 16, 20, 24, 28, 1, 5]);
    }

    #[test]
    fn a_second_thread_stands_for_a_core_whose_first_is_not_allowed() {
        let mut allowed = recorded::epyc();
        allowed.retain(|own| [0, 48, 49].contains(&own.processor));
        assert_eq!(processors(allowed, 2), [0, 49]);
    }

    #[test]
    fn ranges_are_read_and_missing_files_are_no_fault() {
        let location =
            Location::read(50, |name| name.contains("thread").then(|| "2-3,50-51\n".to_owned()));
        assert_eq!(location, Location { socket: 0, cache: 0, core: 2, processor: 50 });
    }
}
