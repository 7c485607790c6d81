//! The threads of a machine, and how a borrowed job reaches them.
//!
//! The PEs form a tree. Each passes the job to its children, does its own part, awaits its
//! children, and reports to its parent. The safety comments cite these rules:
//!
//! 1. A parent writes a child's `Order::job` only once the child has answered the last order, by
//!    storing `done` or by ending its thread. The child reads it only after it has seen `issued` change.
//! 2. A PE touches the job only between seeing `issued` change and storing `done`.
//! 3. A PE stores `done`, and [`Crew::run`] returns, only after its children have stored theirs.
//!    Nothing on that path unwinds.

use std::ops::Range;

use super::float::{self, Environment};
use super::pin::{self, Placement};
use super::spawn::Batch;
use crate::error::{Error, ErrorKind};
use crate::node::{Fabric, Node};
use crate::pe::Pe;
use crate::sync::{
    Acquire, Arc, AtomicU32, CachePadded, Mutex, Relaxed, Release, UnsafeCell, advisory, thread,
};

/// Wide enough that 64 PEs are two levels deep, narrow enough that they wake in parallel.
/// One under loom, so that a model of three PEs has a parent in the middle.
const CHILDREN: usize = if cfg!(loom) { 1 } else { 8 };

pub(crate) struct Crew {
    /// PE 0, or the one PE of a rank. It is lent to whichever thread calls `run`.
    first: Pe,
    posts: Arc<[Post]>,
    /// Of PEs 1 and up. It is empty while the crew is stopped.
    threads: Vec<thread::JoinHandle<()>>,
    placement: Placement,
    /// Whether a thread never began. It might yet, so no other can take its post.
    is_stuck: bool,
}

// SAFETY: `Pe` is `!Send` only by its marker. Its `Node` is `Send`, since `Crew::spawn` hands one
// to each thread, and the `&Pe` that a job gets cannot outlive `run`.
unsafe impl Send for Crew {}

/// The two lines between a PE and its parent, and what outlasts the PE's thread.
#[derive(Default)]
struct Post {
    order: CachePadded<Order>,
    report: CachePadded<Report>,
    /// The PE's thread holds the lock for as long as it takes orders.
    node: Mutex<Option<Node>>,
}

#[derive(Default)]
struct Report {
    done: AtomicU32,
    /// The floating-point exceptions that the PE and its children have raised. `done` publishes them.
    raised: advisory::AtomicU32,
}

#[derive(Default)]
struct Order {
    issued: AtomicU32,
    /// `None` ends the thread.
    job: UnsafeCell<Option<Job>>,
}

// SAFETY: rule 1 gives `job` one user at a time, and a `Job` points to a `Sync` closure.
unsafe impl Sync for Order {}
// SAFETY: as for `Sync`.
unsafe impl Send for Order {}

#[derive(Clone, Copy)]
struct Job {
    /// Not really `'static`: see rules 2 and 3.
    body: *const (dyn Fn(&Pe) + Sync),
    /// PEs from this number on take no part.
    pes: usize,
    /// The caller's.
    environment: Environment,
}

impl Crew {
    /// A crew that is stopped.
    pub(super) fn new(fabric: &Arc<Fabric>, placement: Placement) -> Self {
        let post = |id| Post {
            node: Mutex::new((id > 0).then(|| Node::new(id, fabric.clone()))),
            ..Post::default()
        };
        let posts = (0..fabric.world.members().len()).map(post).collect();
        Self::of(Node::new(0, fabric.clone()), posts, placement)
    }

    /// A crew with no threads of its own.
    pub(super) fn alone(node: Node) -> Self {
        Self::of(node, [Post::default()].into(), Placement::like_caller())
    }

    fn of(first: Node, posts: Arc<[Post]>, placement: Placement) -> Self {
        Self { first: Pe::new(first), posts, threads: Vec::new(), placement, is_stuck: false }
    }

    /// Whether each PE has a thread.
    #[inline]
    pub(super) fn is_complete(&self) -> bool {
        self.threads.len() + 1 == self.posts.len()
    }

    /// Gives each PE but the first a new thread, and returns the least stack that any has left. After
    /// an error the crew is stopped.
    pub(super) fn start(&mut self, stack_size: usize) -> Result<usize, Error> {
        let stuck = || Error::new(ErrorKind::Spawn, "the PEs' threads were made, but do not begin");
        if self.is_stuck {
            return Err(stuck());
        }
        self.stop();
        let mut batch = Batch::new();
        let spawned =
            (1..self.posts.len()).try_for_each(|id| self.spawn(&mut batch, id, stack_size));
        let Some(left) = batch.finish() else {
            self.is_stuck = true;
            drop(self.dismiss());
            return Err(stuck());
        };
        spawned.map(|()| left).inspect_err(|_| self.join())
    }

    fn spawn(&mut self, batch: &mut Batch, id: usize, stack_size: usize) -> Result<(), Error> {
        let (posts, core) = (self.posts.clone(), self.placement.core_of(id));
        let finished = posts[id].order.issued.load(Relaxed);
        let builder = thread::Builder::new().name(format!("PE {id}")).stack_size(stack_size);
        let spawned = batch.spawn(builder, move |ready| {
            core.into_iter().for_each(pin::for_good);
            let mut node = posts[id].node.lock();
            let pe = Pe::new(node.take().expect("the last thread has put it back"));
            ready.announce();
            work(&pe, &posts, finished);
            *node = Some(pe.node);
        });
        let thread = spawned.map_err(|cause| {
            let pes = self.posts.len();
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
        let stopping = self.dismiss().len();
        self.posts[1..=stopping].iter().for_each(|post| drop(post.node.lock()));
    }

    fn join(&mut self) {
        for thread in self.dismiss() {
            // A thread catches every panic of its jobs, so there is nothing to report.
            let _ = thread.join();
        }
    }

    /// Tells the threads to end.
    fn dismiss(&mut self) -> Vec<thread::JoinHandle<()>> {
        if !self.threads.is_empty() {
            issue(&self.first, &self.posts, 1..self.threads.len() + 1, None);
        }
        std::mem::take(&mut self.threads)
    }

    pub(super) fn first(&self) -> &Node {
        &self.first.node
    }

    /// Calls `body` on the first `pes` PEs. A panic becomes a failure in the machine's hall.
    #[inline]
    pub(super) fn run(&mut self, pes: usize, body: &(dyn Fn(&Pe) + Sync)) {
        debug_assert!(self.is_complete());
        // SAFETY: only the lifetime changes, and by rules 2 and 3 no PE uses the pointer once
        // this function has returned.
        let body = unsafe {
            std::mem::transmute::<&(dyn Fn(&Pe) + Sync), *const (dyn Fn(&Pe) + Sync)>(body)
        };
        take_part(&self.first, &self.posts, Job { body, pes, environment: Environment::current() });
    }
}

impl Drop for Crew {
    fn drop(&mut self) {
        self.join();
    }
}

/// `finished` is the number of orders that the PE's earlier threads have had.
fn work(pe: &Pe, posts: &[Post], mut finished: u32) {
    let Post { order, report, .. } = &posts[pe.id()];
    loop {
        pe.node.waiter.await_job(|| order.issued.load(Acquire) != finished);
        // SAFETY: rule 1. The load above acquired the parent's write.
        let Some(job) = order.job.with(|job| unsafe { *job }) else { return };
        let raised = job.environment.apply(|| take_part(pe, posts, job));
        finished = finished.wrapping_add(1);
        report.raised.store(raised, Relaxed);
        report.done.store(finished, Release);
        pe.node.waiter.hall().wake([(pe.id() - 1) / CHILDREN]);
    }
}

#[inline]
fn take_part(pe: &Pe, posts: &[Post], job: Job) {
    let first_child = pe.id() * CHILDREN + 1;
    let children = first_child..job.pes.min(first_child + CHILDREN);
    if !children.is_empty() {
        issue(pe, posts, children.clone(), Some(job));
    }

    // SAFETY: by rules 2 and 3, `Crew::run` still borrows the closure.
    pe.run_job(unsafe { &*job.body });

    // The job may have forked.
    pe.node.waiter.abort_if_forked();
    for child in children {
        let Post { order, report, .. } = &posts[child];
        let issued = order.issued.load(Relaxed);
        pe.node.waiter.idle(|| report.done.load(Acquire) == issued);
        float::raise(report.raised.load(Relaxed));
    }
}

#[inline]
fn issue(pe: &Pe, posts: &[Post], children: Range<usize>, job: Option<Job>) {
    for Post { order, .. } in &posts[children.clone()] {
        // SAFETY: rule 1. By rule 3 this thread has acquired the child's last `done`, and `start`
        // has waited for the child's last thread to end.
        order.job.with_mut(|slot| unsafe { *slot = job });
        order.issued.store(order.issued.load(Relaxed).wrapping_add(1), Release);
    }
    pe.node.waiter.hall().wake(children);
}
