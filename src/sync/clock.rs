//! The clock. Bare WebAssembly has none, and its `Instant::now` panics, so there time stands still.
//! That is harmless: with no threads nothing waits, and regions choose by the cost model.

pub(crate) use chosen::{HAS_CLOCK, Instant};

#[cfg(not(all(target_family = "wasm", target_os = "unknown")))]
mod chosen {
    pub(crate) use std::time::Instant;

    pub(crate) const HAS_CLOCK: bool = true;
}

#[cfg(all(target_family = "wasm", target_os = "unknown"))]
mod chosen {
    use std::ops::{Add, AddAssign, Sub};
    use std::time::Duration;

    pub(crate) const HAS_CLOCK: bool = false;

    #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
    pub(crate) struct Instant(Duration);

    impl Instant {
        pub(crate) fn now() -> Self {
            Self(Duration::ZERO)
        }

        pub(crate) fn elapsed(&self) -> Duration {
            Self::now() - *self
        }

        pub(crate) fn saturating_duration_since(&self, earlier: Self) -> Duration {
            *self - earlier
        }
    }

    impl Add<Duration> for Instant {
        type Output = Self;

        fn add(self, time: Duration) -> Self {
            Self(self.0 + time)
        }
    }

    impl AddAssign<Duration> for Instant {
        fn add_assign(&mut self, time: Duration) {
            self.0 += time;
        }
    }

    impl Sub for Instant {
        type Output = Duration;

        fn sub(self, earlier: Self) -> Duration {
            self.0.saturating_sub(earlier.0)
        }
    }
}
