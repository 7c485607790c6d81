//! The error that a machine reports.

use std::any::Any;
use std::fmt;

/// Why a machine could not be built, or why a run stopped.
///
/// The message names the PEs involved, and the calls that they were in by file and line.
///
/// ```
/// let machine = cenju::Machine::new(2)?;
/// let error = machine.run(|pe| if pe.id() == 0 { pe.barrier() }).unwrap_err();
/// assert_eq!(error.kind(), cenju::ErrorKind::Deadlock);
/// assert!(error.to_string().contains("PE 1 has returned"));
/// # Ok::<(), cenju::Error>(())
/// ```
pub struct Error(Box<Details>);

struct Details {
    kind: ErrorKind,
    message: String,
    /// The lock is never taken: it only makes the error `Sync`.
    panic: Option<std::sync::Mutex<Payload>>,
    cycle: Vec<usize>,
}

/// What a panic carries.
pub(crate) type Payload = Box<dyn Any + Send>;

/// The class of an [`Error`].
///
/// ```
/// let error = cenju::Machine::new(2)?.run(|pe| pe.send_async(0, &[1])).unwrap_err();
/// assert_eq!(error.kind(), cenju::ErrorKind::Unreceived);
/// # Ok::<(), cenju::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A setting has a value that cannot be used.
    Setting,
    /// The operating system refused a thread.
    Spawn,
    /// A PE panicked.
    Panic,
    /// Every PE that had not returned was waiting.
    Deadlock,
    /// Two PEs made calls that do not fit each other.
    Mismatch,
    /// A primitive was given an argument out of range, or was called where it cannot work.
    Misuse,
    /// A run ended with a message that nobody had received.
    Unreceived,
    /// A queue was full where its sender could not wait, or memory could not be had.
    Limit,
    /// The tasks of a [`Graph`](crate::Graph) read each other in a circle.
    Cycle,
}

impl Error {
    /// The class of the error.
    ///
    /// ```
    /// assert_eq!(cenju::Machine::new(0).unwrap_err().kind(), cenju::ErrorKind::Setting);
    /// ```
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The payload of the PE's panic, for [`std::panic::resume_unwind`]. If the PE is in
    /// another process, it is the panic's text as a `String`.
    ///
    /// ```
    /// let error = cenju::Machine::new(2)?.run(|_| std::panic::panic_any(7_u8)).unwrap_err();
    /// assert_eq!(error.into_panic()?.downcast_ref(), Some(&7_u8));
    /// # Ok::<(), cenju::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Returns `self` if its kind is not [`ErrorKind::Panic`].
    pub fn into_panic(mut self) -> Result<Box<dyn Any + Send>, Self> {
        let payload = self.0.panic.take().and_then(|lock| lock.into_inner().ok());
        payload.ok_or(self)
    }

    /// The tasks of a cycle, if the kind is [`ErrorKind::Cycle`]. Each reads the next, and the last
    /// reads the first, which has the lowest number.
    ///
    /// ```
    /// let mut graph = cenju::Graph::new();
    /// graph.add(1.0, [1]);
    /// graph.add(1.0, [0]);
    /// let error = graph.schedule::<f64>(&cenju::Machine::new(2)?).unwrap_err();
    /// assert_eq!(error.cycle(), Some(&[0, 1][..]));
    /// # Ok::<(), cenju::Error>(())
    /// ```
    pub fn cycle(&self) -> Option<&[usize]> {
        (self.kind() == ErrorKind::Cycle).then_some(&self.0.cycle)
    }

    #[cold]
    pub(crate) fn new(kind: ErrorKind, message: impl fmt::Display) -> Self {
        Self(Box::new(Details {
            kind,
            message: message.to_string(),
            panic: None,
            cycle: Vec::new(),
        }))
    }

    #[cold]
    pub(crate) fn panic(pe: usize, sender: Option<usize>, payload: Payload) -> Self {
        let literal = payload.downcast_ref::<&str>().copied();
        let text = literal.or_else(|| payload.downcast_ref::<String>().map(String::as_str));
        let text = text.unwrap_or("the payload is not a string");
        let place = sender.map(|sender| format!(" in an RPC from PE {sender}")).unwrap_or_default();
        let mut error =
            Self::new(ErrorKind::Panic, format_args!("PE {pe} panicked{place}: {text}"));
        error.0.panic = Some(payload.into());
        error
    }

    #[cold]
    pub(crate) fn of_cycle(mut tasks: Vec<usize>) -> Self {
        const MOST_NAMED: usize = 20;
        let lowest = (0..tasks.len()).min_by_key(|&place| tasks[place]).unwrap_or(0);
        tasks.rotate_left(lowest);
        let (first, rest) = (tasks[0], &tasks[1..tasks.len().min(MOST_NAMED)]);
        let links: String = rest.iter().map(|task| format!("task {task}, which reads ")).collect();
        let end = match tasks.len().saturating_sub(MOST_NAMED) {
            0 => String::new(),
            more => format!("the first of {more} more, the last of which reads "),
        };
        let message = format!("the graph has a cycle: task {first} reads {links}{end}task {first}");
        let mut error = Self::new(ErrorKind::Cycle, message);
        error.0.cycle = tasks;
        error
    }

    /// Another process's error. A panic's payload cannot travel, so its text stands in for it.
    #[cold]
    #[cfg(all(feature = "mpi", not(loom)))]
    pub(crate) fn relayed(kind: ErrorKind, message: &str) -> Self {
        let mut error = Self::new(kind, message);
        if kind == ErrorKind::Panic {
            let text = message.split_once(": ").map_or(message, |(_, text)| text);
            error.0.panic = Some((Box::new(text.to_owned()) as Payload).into());
        }
        error
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.message)
    }
}

/// The same text as `Display`, since `unwrap` and `main` print this one.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Error {}

/// The run has failed. Its [`Error`] is on record, and the PE must leave the job.
#[derive(Debug)]
pub struct Stopped;

/// What a primitive returns.
pub type Result<T = (), E = Stopped> = std::result::Result<T, E>;
