//! The machine that schedules are made for: what it can do, and what each thing costs.
//!
//! Every time is in cycles. These figures only rank schedules. The runtime fits tiles to the host's
//! cache, and chooses the number of PEs by the clock.

/// How the PEs reach each other's elements.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Target {
    #[default]
    SharedMemory,
    /// Each PE has its own copy of the arrays, and is sent what it lacks.
    Distributed,
}

/// Something that a schedule may rely on, and that not every target has.
#[derive(Clone, Copy)]
pub(crate) enum Feature {
    /// A PE writes elements that it does not own.
    RemoteWrites,
    /// A PE reads any element, with no transfer before.
    RemoteReads,
    /// The PEs signal to each other inside a phase, as in a wavefront or a graph of tasks.
    Signals,
    /// The region may rest on a guess that often fails, since the original code can then run in its place.
    Speculation,
}

/// The cost of an arithmetic operation.
#[derive(Clone, Copy)]
pub(crate) struct Timing {
    /// Until the next independent operation can begin.
    pub(crate) throughput: f64,
    /// Until its result is ready.
    pub(crate) latency: f64,
}

impl Target {
    pub(crate) const PES: f64 = 64.0;
    pub(crate) const CYCLES_PER_NANOSECOND: f64 = 2.5;
    /// How many times faster a loop is on vectors.
    pub(crate) const LANES: f64 = 4.0;

    pub(crate) const ADDITION: Timing = Timing { throughput: 0.5, latency: 4.0 };
    pub(crate) const DIVISION: Timing = Timing { throughput: 4.0, latency: 15.0 };
    pub(crate) const LIBRARY_CALL: Timing = Timing { throughput: 30.0, latency: 40.0 };
    pub(crate) const LOAD: f64 = 0.5;
    pub(crate) const STORE: f64 = 1.0;
    /// How far loads and stores hide behind arithmetic, or the other way round.
    pub(crate) const OVERLAP: f64 = 0.6;
    /// What an access to a new cache line adds: outside a tile, and within one.
    pub(crate) const MISS: f64 = 4.0;
    pub(crate) const MISS_IN_TILE: f64 = 1.0;
    /// What an element adds if it streams from a far cache, where tiles would have kept it near.
    pub(crate) const STREAM: f64 = 0.25;
    /// What an update takes in its turn, beside its arithmetic.
    pub(crate) const ORDERED_UPDATE: f64 = 1.5;
    /// The most accesses in an unrolled body. More would not fit in the registers.
    pub(crate) const MOST_UNROLLED_ACCESSES: usize = 100;
    /// The most iterations of a loop that the optimiser unrolls in full.
    pub(crate) const MOST_UNROLLED_TRIPS: i64 = 16;

    /// The elements of an array of unknown size, and the iterations of a loop over one side of a cube of them.
    pub(crate) const TYPICAL_ELEMENTS: f64 = (1 << 24) as f64;
    pub(crate) const TYPICAL_TRIPS: f64 = 256.0;
    /// The iterations of a loop whose bounds are not affine.
    pub(crate) const IRREGULAR_TRIPS: i64 = 8;
    /// A shorter loop neither occupies the PEs, nor pays for being entered as a vector loop.
    pub(crate) const FEWEST_TRIPS: i64 = 8;

    /// A new order must take less than this part of the old one's time, since the model is rough.
    pub(crate) const WORTHWHILE: f64 = 0.8;
    /// The same, if the old order is parallel already and keeps each array's owners.
    pub(crate) const COMPELLING: f64 = 0.5;
    /// Work that is this many times less than the rest is ignored.
    pub(crate) const NEGLIGIBLE: f64 = 20.0;

    pub(crate) fn has(self, feature: Feature) -> bool {
        use Feature::{RemoteReads, RemoteWrites, Signals, Speculation};
        match feature {
            RemoteWrites | RemoteReads | Signals | Speculation => self == Self::SharedMemory,
        }
    }

    /// A barrier, or a round of messages.
    pub(crate) fn synchronisation(self) -> f64 {
        match self {
            Self::SharedMemory => 1250.0,
            Self::Distributed => 5000.0,
        }
    }

    /// Of one element from one PE to another.
    pub(crate) fn transfer(self) -> f64 {
        match self {
            Self::SharedMemory => 1.25,
            Self::Distributed => 7.0,
        }
    }

    /// How much slower a nest is if it is divided below its top. That rules out fusion and flags
    /// between neighbours, and if it `shortens_rows` it also spoils vector loops.
    pub(crate) fn inner_division(self, shortens_rows: bool) -> f64 {
        if shortens_rows || self == Self::SharedMemory { 1.25 } else { 1.02 }
    }
}
