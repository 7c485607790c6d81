//! Lends the user's values to the tasks. All the `unsafe` of a schedule is here.
//!
//! The safety comments cite these rules, which every [`Program`](super::program::Program) keeps:
//!
//! 1. Each task is in one lane, once. Tasks and inputs are below the number of values, and no
//!    task is its own input.
//! 2. A task's inputs happen before it, in the same run.
//! 3. A task's readers happen before it in the next run.

use std::convert::identity;
use std::fmt;
use std::marker::PhantomData;
use std::mem::needs_drop;
use std::ops::Index;
use std::ptr::NonNull;

use super::program;
use crate::schedule::graph::dag::Task;
use crate::simd;

/// The values that a task reads, in the order in which they were given to
/// [`Graph::add`](crate::Graph::add).
///
/// ```
/// let mut graph = cenju::Graph::new();
/// graph.add(1.0, []);
/// graph.add(1.0, []);
/// graph.add(1.0, [1, 0, 1]);
/// let machine = cenju::Machine::new(2)?;
/// let mut values = [10, 20, 0];
/// graph.schedule(&machine)?.run(&machine, &mut values, |task, value, inputs| {
///     if task == 2 {
///         assert_eq!((inputs.len(), inputs[1]), (3, 10));
///         *value = inputs.iter().sum();
///     }
/// })?;
/// assert_eq!(values, [10, 20, 50]);
/// # Ok::<(), cenju::Error>(())
/// ```
///
/// They are lent for the length of the task:
///
/// ```compile_fail,E0521
/// # let (graph, machine) = (cenju::Graph::new(), cenju::Machine::new(2).unwrap());
/// let kept = std::sync::Mutex::new(Vec::<&u8>::new());
/// graph.schedule(&machine).unwrap().run(&machine, &mut [], |_, _, inputs| {
///     kept.lock().unwrap().extend(inputs.iter());
/// });
/// ```
pub struct Inputs<'a, T> {
    values: NonNull<T>,
    tasks: &'a [Task],
    borrows: PhantomData<&'a T>,
}

// SAFETY: it stands for a list of `&T`.
unsafe impl<T: Sync> Send for Inputs<'_, T> {}
// SAFETY: as for `Send`.
unsafe impl<T: Sync> Sync for Inputs<'_, T> {}

impl<'a, T> Inputs<'a, T> {
    /// How many there are.
    ///
    /// ```
    /// # let (mut graph, machine) = (cenju::Graph::new(), cenju::Machine::new(1)?);
    /// let sources = [graph.add(1.0, []), graph.add(1.0, [])];
    /// graph.add(1.0, sources);
    /// let mut values = [10, 20, 0];
    /// graph.schedule(&machine)?.run(&machine, &mut values, |_, value, inputs| {
    ///     *value = inputs.len();
    /// })?;
    /// assert_eq!(values, [0, 0, 2]);
    /// # Ok::<(), cenju::Error>(())
    /// ```
    #[inline(always)]
    pub fn len(self) -> usize {
        self.tasks.len()
    }

    /// Whether there are none.
    ///
    /// ```
    /// # let (mut graph, machine) = (cenju::Graph::new(), cenju::Machine::new(1)?);
    /// let sources = [graph.add(1.0, []), graph.add(1.0, [])];
    /// graph.add(1.0, sources);
    /// let mut values = [10, 20, 0];
    /// graph.schedule(&machine)?.run(&machine, &mut values, |_, value, inputs| {
    ///     *value = if inputs.is_empty() { 1 } else { 2 };
    /// })?;
    /// assert_eq!(values, [1, 1, 2]);
    /// # Ok::<(), cenju::Error>(())
    /// ```
    #[inline(always)]
    pub fn is_empty(self) -> bool {
        self.tasks.is_empty()
    }

    /// The input at `index`, if there are so many.
    ///
    /// ```
    /// # let (mut graph, machine) = (cenju::Graph::new(), cenju::Machine::new(1)?);
    /// let sources = [graph.add(1.0, []), graph.add(1.0, [])];
    /// graph.add(1.0, sources);
    /// let mut values = [10, 20, 0];
    /// graph.schedule(&machine)?.run(&machine, &mut values, |_, value, inputs| {
    ///     *value += inputs.get(1).unwrap_or(&1);
    /// })?;
    /// assert_eq!(values, [11, 21, 21]);
    /// # Ok::<(), cenju::Error>(())
    /// ```
    #[inline(always)]
    pub fn get(self, index: usize) -> Option<&'a T> {
        self.tasks.get(index).map(|&task| self.value_of(task))
    }

    /// Each in turn.
    ///
    /// ```
    /// # let (mut graph, machine) = (cenju::Graph::new(), cenju::Machine::new(1)?);
    /// let sources = [graph.add(1.0, []), graph.add(1.0, [])];
    /// graph.add(1.0, sources);
    /// let mut values = [10, 20, 0];
    /// graph.schedule(&machine)?.run(&machine, &mut values, |_, value, inputs| {
    ///     *value += inputs.iter().sum::<i32>();
    /// })?;
    /// assert_eq!(values, [10, 20, 30]);
    /// # Ok::<(), cenju::Error>(())
    /// ```
    #[inline(always)]
    pub fn iter(self) -> impl DoubleEndedIterator<Item = &'a T> + ExactSizeIterator + Clone {
        self.tasks.iter().map(move |&task| self.value_of(task))
    }

    /// `task` must be one of `self.tasks`.
    #[inline(always)]
    fn value_of(self, task: Task) -> &'a T {
        // SAFETY: it is in bounds by rule 1. By rules 2 and 3 nobody writes it while the reader
        // runs, and `'a` ends when the reader returns.
        unsafe { self.values.add(task as usize).as_ref() }
    }
}

impl<T> Index<usize> for Inputs<'_, T> {
    type Output = T;

    #[inline(always)]
    #[track_caller]
    fn index(&self, index: usize) -> &T {
        self.value_of(self.tasks[index])
    }
}

impl<T> Clone for Inputs<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Inputs<'_, T> {}

impl<T: fmt::Debug> fmt::Debug for Inputs<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.iter()).finish()
    }
}

/// The tasks' code, with the values that it works on.
pub(crate) struct Tasks<'a, T, F> {
    first: NonNull<T>,
    /// It is held by value, so that the optimiser knows that no task changes what it captures.
    task: F,
    borrows: PhantomData<&'a mut [T]>,
}

// SAFETY: other threads get a `&mut T` or a `&T` from it, but never both at once for one value.
unsafe impl<T: Send + Sync, F: Sync> Sync for Tasks<'_, T, F> {}

impl<'a, T, F: Fn(usize, usize, &mut T, Inputs<'_, T>)> Tasks<'a, T, F> {
    pub(crate) fn new(values: &'a mut [T], task: F) -> Self {
        Self { first: NonNull::from(values).cast(), task, borrows: PhantomData }
    }

    /// Runs the tasks of `script`.
    ///
    /// # Safety
    ///
    /// There must be a value for each task of the graph. The caller must be following the instructions
    /// of a program's lane, and any other caller at the time must be following another lane's.
    #[inline(always)]
    pub(crate) unsafe fn run(&self, script: &[u32], run: usize) {
        let each = identity(
            #[inline(always)]
            |this: &Self, (script, run): (&[u32], usize)| {
                let values = this.first;
                for (task, tasks) in program::read(script) {
                    // SAFETY: by rule 1 it is in bounds, and only this task writes it. By rules 2
                    // and 3 none of its readers is running.
                    let value = unsafe { values.add(task as usize).as_mut() };
                    let inputs = Inputs { values, tasks, borrows: PhantomData };
                    (this.task)(run, task as usize, value, inputs);
                }
            },
        );
        // Wide vectors are for values that fill them, or that may own many numbers.
        if const { size_of::<T>() >= 32 || needs_drop::<T>() } {
            simd::widest_on::<true, _, _, _>(self, (script, run), each);
        } else {
            simd::portable(self, (script, run), each);
        }
    }
}
