//! Times every call of every region, for the [`Profile`] that is printed or saved at exit.

mod report;

use std::cell::Cell;
use std::ffi::c_int;
use std::path::Path;

use std::time::Duration;

use super::state::Site;
use crate::environment::{PRINTS_PROFILE, PROFILE_FILE, PROFILES};
use crate::pe::current;
use crate::region::Reason;
use crate::region::partition::Work;
use crate::sync::{HAS_CLOCK, Instant, Lazy, PerProcess, ProcessMutex};
use crate::timeline;

pub use report::{Profile, ProfiledRegion};

/// The sites that have been entered.
static SITES: ProcessMutex<Vec<&'static Site>> = ProcessMutex::new();

static START: PerProcess<Start> = PerProcess::new();

/// A child of `fork` inherits the handler, and reports its own calls if it has made any.
static REPORTS_AT_EXIT: Lazy<()> = Lazy::new(|| {
    unsafe extern "C" {
        safe fn atexit(function: extern "C" fn()) -> c_int;
    }
    extern "C" fn report() {
        if SITES.lock().is_empty() {
            return;
        }
        let profile = profile();
        let mut text =
            if *PRINTS_PROFILE { format!("cenju: profile\n{profile}") } else { String::new() };
        if let Some(path) = &*PROFILE_FILE
            && let Err(error) = save(&profile, path)
        {
            text += &format!("cenju: cannot save the profile in `{}`: {error}\n", path.display());
        }
        _ = std::io::Write::write_all(&mut std::io::stderr(), text.as_bytes());
    }
    // A platform with no clock has no C library either, and must not be asked to link it.
    if HAS_CLOCK {
        atexit(report);
    }
});

/// When the first region was entered, and for how long the process had run by then.
struct Start(Instant, Duration);

impl Default for Start {
    fn default() -> Self {
        Self(Instant::now(), processor_time())
    }
}

thread_local! {
    /// The nanoseconds that this thread has spent in regions' loops that are not divided, and in
    /// all those that are. What a call adds to them, the calls around it must not count again.
    static SPENT: Cell<[f64; 2]> = const { Cell::new([0.0; 2]) };
}

/// The calls of one site. Times are in nanoseconds.
#[derive(Default)]
pub(crate) struct Row {
    calls: u64,
    time: f64,
    most_pes: usize,
    /// Summed over the PEs, as `waited` is.
    pe_time: f64,
    waited: f64,
    /// The time in loops that are divided, or would be with more PEs.
    divided: f64,
    /// The time that one PE would take for those.
    divided_alone: f64,
    original: Vec<(Reason, u64)>,
    /// How often a loop has been inspected, and for how long.
    inspections: (u64, f64),
}

/// A call in progress.
pub(crate) struct Call {
    /// The number of PEs, or why the original code runs.
    pub(crate) outcome: Result<usize, Reason>,
    work: Option<Work>,
    spent: [f64; 2],
}

impl Call {
    /// `None` if there is to be no profile.
    pub(crate) fn begin(site: &'static Site, work: Option<&Work>) -> Option<Self> {
        PROFILES.then(|| {
            let ((), _, _) = (*REPORTS_AT_EXIT, START.get(), timeline::ORIGIN.get());
            let mut row = site.row.lock();
            row.calls += 1;
            let is_first = row.calls == 1;
            drop(row);
            if is_first {
                SITES.lock().push(site);
            }
            Self { outcome: Ok(1), work: work.copied(), spent: SPENT.get() }
        })
    }

    pub(crate) fn end(self, site: &Site, time: f64, waited: f64) {
        let (mut row, pes) = (site.row.lock(), self.outcome.unwrap_or(1));
        let [undivided, divided_within] = [0, 1].map(|kind| SPENT.get()[kind] - self.spent[kind]);
        let pe_time = time * pes as f64;
        let could_divide = |work: Work| {
            let measured = work.scaled(pe_time / work.total().max(1.0));
            pes > 1 || measured.best_team(2, Work::FINEST_GRAIN).0 > 1
        };
        // The time of a call on a PE is within that of the PE's own region.
        let is_divided = self.outcome.err().is_none_or(Reason::is_choice)
            && self.work.is_some_and(could_divide)
            && current::with(|pe| pe.is_none());
        let divided = if is_divided { (time - undivided - divided_within).max(0.0) } else { 0.0 };
        // A loop that is not divided here may be inside one that its caller divides.
        SPENT.set([self.spent[0], SPENT.get()[1] + divided]);

        row.time += time;
        row.most_pes = row.most_pes.max(pes);
        row.pe_time += pe_time;
        row.waited += waited;
        row.divided += divided;
        row.divided_alone += (divided * pes as f64).min(pe_time - waited - undivided).max(divided);
        if let Err(reason) = self.outcome {
            match row.original.iter_mut().find(|(own, _)| *own == reason) {
                Some((_, count)) => *count += 1,
                None => row.original.push((reason, 1)),
            }
        }
    }
}

/// Runs an inspection of one of a site's loops.
#[inline]
pub fn inspecting<R>(site: &Site, inspect: impl FnOnce() -> R) -> R {
    let (start, result) = (PROFILES.then(Instant::now), inspect());
    start.inspect(|&start| note_inspection(site, start));
    result
}

/// One that began at `start` has just ended.
pub(crate) fn note_inspection(site: &Site, start: Instant) {
    if *PROFILES {
        let (count, time) = &mut site.row.lock().inspections;
        (*count, *time) = (*count + 1, *time + start.elapsed().as_nanos() as f64);
    }
}

/// Times a loop of a region that the PEs do not share.
pub struct Undivided(Option<Instant>);

impl Undivided {
    #[inline(always)]
    pub fn begin() -> Self {
        Self(PROFILES.then(Instant::now))
    }
}

impl Drop for Undivided {
    #[inline(always)]
    fn drop(&mut self) {
        #[cold]
        fn count(start: Instant) {
            SPENT.set([SPENT.get()[0] + start.elapsed().as_nanos() as f64, SPENT.get()[1]]);
        }
        self.0.into_iter().for_each(count);
    }
}

/// Ranks and child processes may save at once. Each renames a whole file into place, and the last stays.
fn save(profile: &Profile, path: &Path) -> std::io::Result<()> {
    // A device such as `/dev/stdout` must not be replaced.
    if path.symlink_metadata().is_ok_and(|own| !own.is_file()) {
        return std::fs::write(path, profile.saved());
    }
    let mut partial = path.as_os_str().to_owned();
    partial.push(format!(".{}", std::process::id()));
    let saved =
        std::fs::write(&partial, profile.saved()).and_then(|()| std::fs::rename(&partial, path));
    saved.inspect_err(|_| _ = std::fs::remove_file(&partial))
}

fn profile() -> Profile {
    let mut profile = Profile {
        total: (START.get().0.elapsed() + START.get().1).as_nanos() as u64,
        timeline: timeline::activities(),
        ..Profile::default()
    };
    for site in SITES.lock().clone() {
        let row = site.row.lock();
        profile.divided += row.divided as u64;
        profile.divided_alone += row.divided_alone as u64;
        let region = ProfiledRegion {
            function: site.facts.function.to_owned(),
            file: site.facts.file.to_owned(),
            line: site.facts.line,
            calls: row.calls,
            time: row.time as u64,
            most_pes: row.most_pes.max(1),
            waiting: row.waited / row.pe_time.max(1.0),
            inspections: (row.inspections.0, row.inspections.1 as u64),
            original: Vec::from_iter(
                row.original.iter().map(|(reason, count)| (*count, reason.to_string())),
            ),
        };
        let place = profile.regions.partition_point(|own| own.time >= region.time);
        profile.regions.insert(place, region);
    }
    profile
}

/// No hook runs when a process starts. Until the first region it has usually had one busy thread.
#[cfg(target_os = "linux")]
fn processor_time() -> Duration {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the call writes only to `time`.
    unsafe { libc::clock_gettime(libc::CLOCK_PROCESS_CPUTIME_ID, &mut time) };
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}

#[cfg(not(target_os = "linux"))]
fn processor_time() -> Duration {
    Duration::ZERO
}
