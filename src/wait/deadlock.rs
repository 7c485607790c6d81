//! The text of a deadlock report.

use std::fmt::Write;

use crate::call::{Call, Operation};
use crate::sync::Arc;

/// Why a PE sleeps in a primitive.
pub(crate) struct Blocked {
    pub(crate) call: Call,
    pub(crate) awaited: Awaited,
}

#[derive(Clone)]
pub(crate) enum Awaited {
    Pe(usize),
    AnyPe,
    /// A message from that PE, or from any. A tag of 0 is not mentioned.
    Message {
        from: Option<usize>,
        tag: u32,
    },
    /// Room in the queue to a PE, which has reached `limit` bytes.
    Room {
        pe: usize,
        limit: usize,
    },
    /// Those members of a team that have not arrived. The allocation identifies the team.
    Team(Arc<[usize]>),
}

/// A [`Blocked`] in words, which can travel between processes.
pub(crate) struct Wait {
    /// If it waits for a team, `text` leaves out for whom.
    pub(crate) team: Option<Arc<[usize]>>,
    pub(crate) text: String,
}

impl Blocked {
    /// `None` if the PE has returned.
    pub(crate) fn describe(&self) -> Option<Wait> {
        let Self { call, awaited } = self;
        let wait_for = |pe: Option<usize>| {
            format!("for {} in {call}", pe.map_or("any PE".to_owned(), |pe| list(&[pe])))
        };
        let (team, text) = match *awaited {
            Awaited::Pe(pe) => (None, wait_for(Some(pe))),
            Awaited::AnyPe => (None, wait_for(None)),
            Awaited::Message { from, tag: 0 } => (None, wait_for(from)),
            Awaited::Message { from, tag } => (None, format!("{}, with tag {tag}", wait_for(from))),
            Awaited::Room { pe, limit } => {
                let wait = wait_for(Some(pe));
                (None, format!("{wait}, having reached the buffer limit of {limit} bytes"))
            }
            Awaited::Team(ref members) => (Some(members.clone()), format!("in {call}")),
        };
        (!call.operation.is(&Operation::RETURN)).then_some(Wait { team, text })
    }
}

/// Says who waits for whom, given each PE's wait, or `None` if it has returned.
pub(crate) fn report(pes: &[Option<Wait>]) -> String {
    let mut waits: Vec<(String, Vec<usize>)> = Vec::new();
    let mut returned = Vec::new();
    for (pe, wait) in pes.iter().enumerate() {
        let Some(Wait { team, text }) = wait else {
            returned.push(pe);
            continue;
        };
        let wait = match team {
            Some(members) => format!("for {} {text}", list(&absent(members, pes))),
            None => text.clone(),
        };
        match waits.iter_mut().find(|(known, _)| *known == wait) {
            Some((_, waiters)) => waiters.push(pe),
            None => waits.push((wait, vec![pe])),
        }
    }

    let mut text = String::from("deadlock: no PE can go on");
    for (wait, waiters) in &waits {
        let verb = if waiters.len() == 1 { "waits" } else { "wait" };
        let _ = write!(text, "\n  {} {verb} {wait}", list(waiters));
    }
    text + &describe_returned(&returned)
}

fn describe_returned(pes: &[usize]) -> String {
    match pes {
        [] => String::new(),
        [pe] => format!("\n  PE {pe} has returned"),
        _ => format!("\n  {} have returned", list(pes)),
    }
}

/// The members that are not waiting for their team.
fn absent(members: &Arc<[usize]>, pes: &[Option<Wait>]) -> Vec<usize> {
    let team_of = |pe: usize| pes[pe].as_ref()?.team.as_ref();
    let has_arrived = |pe| team_of(pe).is_some_and(|team| Arc::ptr_eq(team, members));
    members.iter().copied().filter(|&pe| !has_arrived(pe)).collect()
}

/// Names PEs given in rising order, and abbreviates long runs: `PE 0, PE 2 and PE 4 to PE 63`.
fn list(pes: &[usize]) -> String {
    const LONGEST_SPELT_OUT: usize = 8;
    let mut names = Vec::new();
    for run in pes.chunk_by(|a, b| a + 1 == *b) {
        match run {
            [first, .., last] if run.len() > LONGEST_SPELT_OUT => {
                names.push(format!("PE {first} to PE {last}"));
            }
            _ => names.extend(run.iter().map(|pe| format!("PE {pe}"))),
        }
    }
    match names.split_last() {
        Some((last, [])) => last.clone(),
        Some((last, others)) => format!("{} and {last}", others.join(", ")),
        None => "no PE".to_owned(),
    }
}
