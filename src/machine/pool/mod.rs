//! The threads of a machine, and how a borrowed job reaches them.
//!
//! The PEs form a tree. Each passes the job to its children, does its own part, awaits its
//! children, and reports to its parent. The safety comments cite these rules:
//!
//! 1. A parent writes a child's `JobSlot::job` only once the child has finished with the last job, by
//!    storing `done` or by ending its thread. The child reads it only after it has seen `issued` change.
//! 2. A PE touches the job only between seeing `issued` change and storing `done`.
//! 3. A PE stores `done`, and [`ThreadPool::run`] returns, only after its children have stored theirs.
//!    Nothing on that path unwinds.

mod spawn;
pub(super) mod stack_policy;

use std::ops::Range;
use std::time::Duration;

use super::os::float::{self, Environment};
use super::os::pin::{self, Placement};
use crate::error::{Error, ErrorKind};
use crate::node::Node;
use crate::pe::Pe;
use crate::sync::{
    Acquire, Arc, AtomicU32, CachePadded, Instant, Mutex, Relaxed, Release, UnsafeCell, advisory,
    thread,
};
use spawn::Batch;

/// Wide enough that 64 PEs are two levels deep, narrow enough that they wake in parallel.
/// One under loom, so that a model of three PEs has a parent in the middle.
const CHILDREN: usize = if cfg!(loom) { 1 } else { 8 };

/// A PE that the scheduler keeps putting back beside the caller probably has no core to go to.
const BETWEEN_MOVES: Duration = Duration::from_millis(1);

pub(crate) struct ThreadPool {
    /// PE 0, or the one PE of a rank. It is lent to whichever thread calls `run`.
    first: Pe,
    workers: Arc<[Worker]>,
    /// Of PEs 1 and up. It is empty while the pool is stopped.
    threads: Vec<thread::JoinHandle<()>>,
    placement: Placement,
    /// Whether a thread never began. It might yet, so no other can take its place.
    is_stuck: bool,
}

// SAFETY: `Pe` is `!Send` only by its marker. Its `Node` is `Send`, since `ThreadPool::spawn` hands one
// to each thread, and the `&Pe` that a job gets cannot outlive `run`.
unsafe impl Send for ThreadPool {}

/// The two cache lines between a PE and its parent, and the state that outlasts the PE's thread.
#[derive(Default)]
struct Worker {
    slot: CachePadded<JobSlot>,
    latch: CachePadded<Latch>,
    /// The PE's thread holds the lock for as long as it takes jobs.
    node: Mutex<Option<Node>>,
}

/// Tells the parent that a job is done.
#[derive(Default)]
struct Latch {
    done: AtomicU32,
    /// The floating-point exceptions that the PE and its children have raised. `done` publishes them.
    raised: advisory::AtomicU32,
}

/// Where the parent puts the next job.
#[derive(Default)]
struct JobSlot {
    issued: AtomicU32,
    /// `None` ends the thread.
    job: UnsafeCell<Option<Job>>,
}

// SAFETY: rule 1 gives `job` one user at a time, and a `Job` points to a `Sync` closure.
unsafe impl Sync for JobSlot {}
// SAFETY: as for `Sync`.
unsafe impl Send for JobSlot {}

#[derive(Clone, Copy)]
struct Job {
    /// Not really `'static`: see rules 2 and 3.
    body: *const (dyn Fn(&Pe) + Sync),
    /// PEs from this number on take no part.
    pes: usize,
    /// The caller's.
    environment: Environment,
    processor: Option<u32>,
}

impl ThreadPool {
    /// A stopped pool for the PEs of this process, which are given in order.
    pub(super) fn new(nodes: impl IntoIterator<Item = Node>, placement: Placement) -> Self {
        let mut nodes = nodes.into_iter();
        let first = Pe::new(nodes.next().expect("a machine has a PE"));
        let worker = |node| Worker { node: Mutex::new(node), ..Worker::default() };
        let workers = [None].into_iter().chain(nodes.map(Some)).map(worker).collect();
        Self { first, workers, threads: Vec::new(), placement, is_stuck: false }
    }

    /// Whether each PE has a thread.
    #[inline]
    pub(super) fn is_complete(&self) -> bool {
        self.threads.len() + 1 == self.workers.len()
    }

    /// Gives each PE but the first a new thread, and returns the least stack that any has left. After
    /// an error the pool is stopped.
    pub(super) fn start(&mut self, stack_size: usize) -> Result<usize, Error> {
        let stuck = || Error::new(ErrorKind::Spawn, "the PEs' threads were made, but do not begin");
        if self.is_stuck {
            return Err(stuck());
        }
        self.stop();
        let mut batch = Batch::new();
        let spawned =
            (1..self.workers.len()).try_for_each(|id| self.spawn(&mut batch, id, stack_size));
        let Some(left) = batch.finish() else {
            self.is_stuck = true;
            drop(self.terminate());
            return Err(stuck());
        };
        spawned.map(|()| left).inspect_err(|_| self.join())
    }

    fn spawn(&mut self, batch: &mut Batch, id: usize, stack_size: usize) -> Result<(), Error> {
        let (workers, core) = (self.workers.clone(), self.placement.core_of(id));
        let finished = workers[id].slot.issued.load(Relaxed);
        let builder = thread::Builder::new().name(format!("PE {id}")).stack_size(stack_size);
        let spawned = batch.spawn(builder, move |ready| {
            core.into_iter().for_each(pin::permanently);
            let mut node = workers[id].node.lock();
            let pe = Pe::new(node.take().expect("the last thread has put it back"));
            ready.announce();
            main_loop(&pe, &workers, finished);
            *node = Some(pe.node);
        });
        let thread = spawned.map_err(|cause| {
            let pes = self.workers.len();
            let message = format!(
                "cannot start a thread for PE {id} of {pes}, with a stack of {stack_size} bytes: {cause}"
            );
            Error::new(ErrorKind::Spawn, message)
        })?;
        self.placement.release(&thread, id);
        self.threads.push(thread);
        Ok(())
    }

    /// Ends the threads. It does not join them, since a thread-local's destructor is the user's code,
    /// and may wait for a lock that the caller has.
    pub(super) fn stop(&mut self) {
        let stopping = self.terminate().len();
        self.workers[1..=stopping].iter().for_each(|worker| drop(worker.node.lock()));
    }

    fn join(&mut self) {
        for thread in self.terminate() {
            // A thread catches every panic of its jobs, so there is nothing to report.
            let _ = thread.join();
        }
    }

    /// Tells the threads to end.
    fn terminate(&mut self) -> Vec<thread::JoinHandle<()>> {
        if !self.threads.is_empty() {
            issue(&self.first, &self.workers, 1..self.threads.len() + 1, None);
        }
        std::mem::take(&mut self.threads)
    }

    #[inline]
    pub(super) fn first(&self) -> &Node {
        &self.first.node
    }

    /// Calls `body` on the first `pes` PEs. A panic becomes a failure in the machine's monitor.
    #[inline]
    pub(super) fn run(&mut self, pes: usize, body: &(dyn Fn(&Pe) + Sync)) {
        debug_assert!(self.is_complete());
        // SAFETY: only the lifetime changes, and by rules 2 and 3 no PE uses the pointer once
        // this function has returned.
        let body = unsafe {
            std::mem::transmute::<&(dyn Fn(&Pe) + Sync), *const (dyn Fn(&Pe) + Sync)>(body)
        };
        let job = Job {
            body,
            pes,
            environment: Environment::current(),
            processor: pin::current_processor(),
        };
        execute(&self.first, &self.workers, job);
    }
}

impl Drop for ThreadPool {
    fn drop(&mut self) {
        self.join();
    }
}

/// `finished` is the number of jobs that the PE's earlier threads have had.
fn main_loop(pe: &Pe, workers: &[Worker], mut finished: u32) {
    let (Worker { slot, latch, .. }, mut last_move) = (&workers[pe.id()], None::<Instant>);
    loop {
        pe.node.waiter.await_job(|| slot.issued.load(Acquire) != finished);
        // SAFETY: rule 1. The load above acquired the parent's write.
        let Some(job) = slot.job.with(|job| unsafe { *job }) else { return };
        // Linux may wake a thread on its waker's core though others are idle, and leave the two there to take turns.
        if job.processor.is_some()
            && job.processor == pin::current_processor()
            && !pe.node.waiter.monitor().is_oversubscribed()
            && last_move.is_none_or(|last| last.elapsed() > BETWEEN_MOVES)
        {
            pin::step_aside(pe.id() - 1);
            last_move = Some(Instant::now());
        }
        let raised = job.environment.apply(|| execute(pe, workers, job));
        finished = finished.wrapping_add(1);
        latch.raised.store(raised, Relaxed);
        latch.done.store(finished, Release);
        pe.node.waiter.monitor().wake([(pe.id() - 1) / CHILDREN]);
    }
}

#[inline]
fn execute(pe: &Pe, workers: &[Worker], job: Job) {
    let first_child = pe.id() * CHILDREN + 1;
    let children = first_child..job.pes.min(first_child + CHILDREN);
    if !children.is_empty() {
        issue(pe, workers, children.clone(), Some(job));
    }

    // SAFETY: by rules 2 and 3, `ThreadPool::run` still borrows the closure.
    pe.run_job(unsafe { &*job.body });

    // The job may have forked.
    pe.node.waiter.abort_if_forked();
    for child in children {
        let Worker { slot, latch, .. } = &workers[child];
        let issued = slot.issued.load(Relaxed);
        pe.node.waiter.idle(|| latch.done.load(Acquire) == issued);
        float::raise(latch.raised.load(Relaxed));
    }
}

#[inline]
fn issue(pe: &Pe, workers: &[Worker], children: Range<usize>, job: Option<Job>) {
    for Worker { slot, .. } in &workers[children.clone()] {
        // SAFETY: rule 1. By rule 3 this thread has acquired the child's last `done`, and `start`
        // has waited for the child's last thread to end.
        slot.job.with_mut(|place| unsafe { *place = job });
        slot.issued.store(slot.issued.load(Relaxed).wrapping_add(1), Release);
    }
    pe.node.waiter.monitor().wake(children);
}
