//! The format of a frame: a kind, an epoch, perhaps the name of a body, and then fields in an order
//! that the kind fixes. Every read is checked, so a malformed frame ends the job and no worse.

use std::fmt;

use crate::call::Call;
use crate::error::{Error, ErrorKind};
use crate::strided::{Shape, Source, Target};
use crate::transport::arena::Place;
use crate::transport::wire::{self, Body, Buffer};

macro_rules! kinds {
    ($($(#[$doc:meta])* $name:ident,)*) => {
        #[derive(Clone, Copy, PartialEq, Eq)]
        pub(super) enum Kind {
            $($(#[$doc])* $name,)*
        }

        const KINDS: &[Kind] = &[$(Kind::$name,)*];
    };
}

kinds! {
    /// A message whose sender waits for `Ack`.
    Send,
    SendAsync,
    Ack,
    /// The sender is waiting in `recv` for a large message.
    ClearToSend,
    /// One step of a collective.
    Round,
    /// The same, among PEs that have returned.
    ExitRound,
    Put,
    /// To a signal.
    Add,
    /// This and the next three are requests, each of which gets one `Reply`, in order.
    Invoke,
    Get,
    NextChunk,
    /// Its reply shows that all before it has taken effect.
    Flush,
    Reply,
    /// Gives back room in a queue.
    Credit,
    /// Asks for a `Credit`, however small.
    Full,
    Failed,
    /// One step of the agreement on how the run has ended.
    End,
    /// Starts a wave of the search for a deadlock.
    Probe,
    /// A subtree's answer to that.
    Tally,
}

/// Enough for the fields of a usual frame, and for what the wire adds.
const FIELD_BYTES: usize = 256;
/// The kind, the epoch, and a body's tag and length.
const HEADER_BYTES: usize = 1 + 3 * size_of::<u64>();
/// Stands for what it takes to keep a frame, beside its bytes.
const OVERHEAD_BYTES: usize = FIELD_BYTES;

/// The failures that a run can have. A kind travels as its index.
const FAILURES: [ErrorKind; 6] = [
    ErrorKind::Panic,
    ErrorKind::Deadlock,
    ErrorKind::Mismatch,
    ErrorKind::Misuse,
    ErrorKind::Unreceived,
    ErrorKind::Limit,
];

#[cold]
pub(super) fn malformed() -> ! {
    wire::abort("another rank sent a malformed frame: all must run the same program", 1)
}

/// A frame that is being written.
pub(super) struct FrameBuilder {
    bytes: Buffer,
    body_length: usize,
}

impl FrameBuilder {
    pub(super) fn new(kind: Kind) -> Self {
        Self::with_room(kind, 0)
    }

    /// For a frame that will end in `data_bytes` of data.
    pub(super) fn with_room(kind: Kind, data_bytes: usize) -> Self {
        Self::start(kind, Body { tag: 0, length: 0 }, data_bytes)
    }

    /// A frame that holds only the words of a packed value.
    pub(super) fn packed(kind: Kind, words: &[u64]) -> Self {
        Self::with_room(kind, size_of_val(words)).data(bytemuck::cast_slice(words))
    }

    /// For a frame whose data is `body`, which is not empty.
    pub(super) fn with_body(kind: Kind, body: Body) -> Self {
        Self::start(kind, body, 0)
    }

    fn start(kind: Kind, body: Body, data_bytes: usize) -> Self {
        let mut bytes = Buffer::with_capacity(FIELD_BYTES + data_bytes);
        bytes.push(kind as u8);
        Self { bytes, body_length: body.length }.word(0).word(body.tag.into()).number(body.length)
    }

    pub(super) fn word(mut self, word: u64) -> Self {
        self.bytes.extend_from_slice(&word.to_le_bytes());
        self
    }

    pub(super) fn number(self, number: usize) -> Self {
        self.word(number as u64)
    }

    fn text(self, text: &str) -> Self {
        self.number(text.len()).data(text.as_bytes())
    }

    pub(super) fn call(self, Call { operation, site }: Call) -> Self {
        let names = self.text(operation.name()).text(operation.carried().unwrap_or_default());
        names.text(site.file()).word(site.line().into()).word(site.column().into())
    }

    pub(super) fn place(self, Place { start, shape }: Place) -> Self {
        self.number(start).number(shape.count).number(shape.size).number(shape.step)
    }

    pub(super) fn failure(self, failure: Option<&Error>) -> Self {
        let Some(error) = failure else { return self.number(FAILURES.len()) };
        let kind = FAILURES.iter().position(|&kind| kind == error.kind());
        self.number(kind.expect("it is the failure of a run")).text(&error.to_string())
    }

    /// This, `elements` or `filled_by` ends a frame.
    pub(super) fn data(mut self, bytes: &[u8]) -> Self {
        self.bytes.extend_from_slice(bytes);
        self
    }

    pub(super) fn elements(mut self, source: Source<'_>) -> Self {
        append(&mut self.bytes, source);
        self
    }

    pub(super) fn filled_by(mut self, shape: Shape, fill: impl FnOnce(Target<'_>)) -> Self {
        fill(Target { bytes: self.bytes.grow(shape.bytes()), shape: shape.packed() });
        self
    }

    /// What it counts as in a queue. It is the same as [`Frame::weight`].
    pub(super) fn weight(&self) -> usize {
        self.bytes.len() + self.body_length + OVERHEAD_BYTES
    }

    pub(super) fn finish(mut self, epoch: u64) -> Buffer {
        self.bytes[1..][..size_of::<u64>()].copy_from_slice(&epoch.to_le_bytes());
        self.bytes
    }
}

pub(super) fn epoch_of(frame: &[u8]) -> u64 {
    let mut header = Fields(frame);
    header.take(1);
    header.word()
}

/// Appends the elements side by side.
pub(super) fn append(buffer: &mut Buffer, source: Source<'_>) {
    if source.shape.is_contiguous() {
        return buffer.extend_from_slice(source.bytes);
    }
    Target { bytes: buffer.grow(source.shape.bytes()), shape: source.shape.packed() }.fill(source);
}

/// A frame that has arrived.
pub(crate) struct Frame {
    pub(super) from: usize,
    pub(super) kind: Kind,
    /// `None` if the data is in the frame.
    pub(super) body: Option<Body>,
    bytes: Buffer,
}

impl Frame {
    pub(super) fn new(from: usize, bytes: Buffer) -> Self {
        let mut header = Fields(&bytes);
        let kind = *KINDS.get(usize::from(header.take(1)[0])).unwrap_or_else(|| malformed());
        let _epoch = header.word();
        let body = Body { tag: header.word() as u16, length: header.number() };
        Self { from, kind, body: (body.length > 0).then_some(body), bytes }
    }

    pub(super) fn fields(&self) -> Fields<'_> {
        Fields(&self.bytes[HEADER_BYTES..])
    }

    /// The data that ends the frame, as `shape.count` elements side by side.
    pub(super) fn elements(&self, shape: Shape) -> Source<'_> {
        let start = self.bytes.len().checked_sub(shape.bytes()).unwrap_or_else(|| malformed());
        Source { bytes: &self.bytes[start..], shape: shape.packed() }
    }

    /// Moves the body, if there is one, into the frame.
    pub(super) fn absorb(&mut self, receive: impl FnOnce(Body, &mut [u8])) {
        if let Some(body) = self.body.take() {
            let mut whole = Buffer::with_capacity(self.bytes.len() + body.length);
            whole.extend_from_slice(&self.bytes);
            receive(body, whole.grow(body.length));
            self.bytes = whole;
        }
    }

    pub(super) fn weight(&self) -> usize {
        self.bytes.len() + self.body.map_or(0, |body| body.length) + OVERHEAD_BYTES
    }
}

/// The fields of a frame that have yet to be read.
pub(super) struct Fields<'a>(&'a [u8]);

impl<'a> Fields<'a> {
    fn take(&mut self, length: usize) -> &'a [u8] {
        self.0.split_off(..length).unwrap_or_else(|| malformed())
    }

    pub(super) fn word(&mut self) -> u64 {
        let (word, rest) = self.0.split_first_chunk().unwrap_or_else(|| malformed());
        self.0 = rest;
        u64::from_le_bytes(*word)
    }

    pub(super) fn number(&mut self) -> usize {
        usize::try_from(self.word()).unwrap_or_else(|_| malformed())
    }

    fn text(&mut self) -> &'a [u8] {
        let length = self.number();
        self.take(length)
    }

    pub(super) fn call(&mut self) -> RemoteCall<'a> {
        let (name, carried, file) = (self.text(), self.text(), self.text());
        RemoteCall { name, carried, file, line: self.word(), column: self.word() }
    }

    pub(super) fn place(&mut self) -> Place {
        let start = self.number();
        let shape = Shape { count: self.number(), size: self.number(), step: self.number() };
        Place { start, shape }
    }

    pub(super) fn failure(&mut self) -> Option<Error> {
        let kind = *FAILURES.get(self.number())?;
        Some(Error::relayed(kind, &String::from_utf8_lossy(self.text())))
    }

    /// The rest, as the words of a packed value.
    pub(super) fn words(self) -> Vec<u64> {
        bytemuck::pod_collect_to_vec(self.0)
    }
}

/// A [`Call`] that another rank made. Types are known by name, since their ids do not travel.
pub(super) struct RemoteCall<'a> {
    name: &'a [u8],
    carried: &'a [u8],
    file: &'a [u8],
    line: u64,
    column: u64,
}

impl RemoteCall<'_> {
    pub(super) fn matches(&self, call: Call) -> bool {
        self.name == call.operation.name().as_bytes() && self.carries_the_same_as(call)
    }

    pub(super) fn carries_the_same_as(&self, call: Call) -> bool {
        self.carried == call.operation.carried().unwrap_or_default().as_bytes()
    }
}

impl fmt::Display for RemoteCall<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [name, carried, file] =
            [self.name, self.carried, self.file].map(String::from_utf8_lossy);
        let carried = if carried.is_empty() { String::new() } else { format!("::<{carried}>") };
        write!(f, "`{name}{carried}` at {file}:{}:{}", self.line, self.column)
    }
}
