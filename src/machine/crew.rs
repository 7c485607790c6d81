//! The threads of a machine, and how a borrowed job reaches them.
//!
//! The PEs form a tree. Each passes the job to its children, does its own part, awaits its
//! children, and reports to its parent. The safety comments cite these rules:
//!
//! 1. A parent writes a child's `Order::job` only while the child's `done` equals its `issued`.
//!    The child reads it only after it has seen them differ.
//! 2. A PE touches the job only between seeing `issued` change and storing `done`.
//! 3. A PE stores `done`, and [`Crew::run`] returns, only after its children have stored theirs.
//!    Nothing on that path unwinds.

use std::ops::Range;

use super::pin;
use crate::error::{Error, ErrorKind};
use crate::node::{Fabric, Node};
use crate::pe::Pe;
use crate::sync::{Acquire, Arc, AtomicU32, CachePadded, Relaxed, Release, UnsafeCell, thread};

/// Wide enough that 64 PEs are two levels deep, narrow enough that they wake in parallel.
/// One under loom, so that a model of three PEs has a parent in the middle.
const CHILDREN: usize = if cfg!(loom) { 1 } else { 8 };

pub(crate) struct Crew {
    /// PE 0, or the one PE of a rank. It is lent to whichever thread calls `run`.
    first: Pe,
    posts: Arc<[Post]>,
    threads: Vec<thread::JoinHandle<()>>,
}

// SAFETY: `Pe` is `!Send` only by its marker. Its `Node` is `Send`, since `Crew::new` sends one to
// each thread, and the `&Pe` that a job gets cannot outlive `run`.
unsafe impl Send for Crew {}

/// The two lines between a PE and its parent.
#[derive(Default)]
struct Post {
    order: CachePadded<Order>,
    done: CachePadded<AtomicU32>,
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
}

impl Crew {
    pub(super) fn new(
        fabric: &Arc<Fabric>,
        stack_size: usize,
        cores: Option<&pin::Cores>,
    ) -> Result<Self, Error> {
        let pes = fabric.world.members().len();
        let mut crew = Self {
            first: Pe::new(Node::new(0, fabric.clone())),
            posts: (0..pes).map(|_| Post::default()).collect(),
            threads: Vec::with_capacity(pes - 1),
        };
        for id in 1..pes {
            let (node, posts) = (Node::new(id, fabric.clone()), crew.posts.clone());
            let core = cores.map(|cores| cores.of(id));
            let builder = thread::Builder::new().name(format!("PE {id}")).stack_size(stack_size);
            let spawned = builder.spawn(move || {
                core.into_iter().for_each(pin::for_good);
                work(&Pe::new(node), &posts);
            });
            // On failure, dropping the crew joins the threads that did start.
            crew.threads.push(spawned.map_err(|cause| {
                let message = format!(
                    "cannot start a thread for PE {id} of {pes}, with a stack of {stack_size} bytes: {cause}"
                );
                Error::new(ErrorKind::Spawn, message)
            })?);
            if core.is_none() {
                pin::start_elsewhere(&crew.threads[id - 1], id - 1);
            }
        }
        Ok(crew)
    }

    /// A crew with no threads of its own.
    pub(super) fn alone(node: Node) -> Self {
        Self { first: Pe::new(node), posts: [Post::default()].into(), threads: Vec::new() }
    }

    pub(super) fn first(&self) -> &Node {
        &self.first.node
    }

    /// Calls `body` on the first `pes` PEs. A panic becomes a failure in the machine's hall.
    #[inline]
    pub(super) fn run(&mut self, pes: usize, body: &(dyn Fn(&Pe) + Sync)) {
        // SAFETY: only the lifetime changes, and by rules 2 and 3 no PE uses the pointer once
        // this function has returned.
        let body = unsafe {
            std::mem::transmute::<&(dyn Fn(&Pe) + Sync), *const (dyn Fn(&Pe) + Sync)>(body)
        };
        take_part(&self.first, &self.posts, Job { body, pes });
    }
}

impl Drop for Crew {
    fn drop(&mut self) {
        issue(&self.first, &self.posts, 1..self.threads.len() + 1, None);
        for thread in self.threads.drain(..) {
            // A thread catches every panic of its jobs, so there is nothing to report.
            let _ = thread.join();
        }
    }
}

fn work(pe: &Pe, posts: &[Post]) {
    let Post { order, done } = &posts[pe.id()];
    let mut finished = 0;
    loop {
        pe.node.waiter.await_job(|| order.issued.load(Acquire) != finished);
        // SAFETY: rule 1. The load above acquired the parent's write.
        let Some(job) = order.job.with(|job| unsafe { *job }) else { return };
        take_part(pe, posts, job);
        finished = finished.wrapping_add(1);
        done.store(finished, Release);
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

    for child in children {
        let Post { order, done } = &posts[child];
        let issued = order.issued.load(Relaxed);
        pe.node.waiter.idle(|| done.load(Acquire) == issued);
    }
}

#[inline]
fn issue(pe: &Pe, posts: &[Post], children: Range<usize>, job: Option<Job>) {
    for Post { order, .. } in &posts[children.clone()] {
        // SAFETY: rule 1. By rule 3 this thread has acquired the child's last `done`.
        order.job.with_mut(|slot| unsafe { *slot = job });
        order.issued.store(order.issued.load(Relaxed).wrapping_add(1), Release);
    }
    pe.node.waiter.hall().wake(children);
}
