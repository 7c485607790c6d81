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
    /// Something that only that PE's job can do.
    Pe(usize),
    /// Something that the PE does even after its job has returned.
    Reply(usize),
    /// As `Pe`, from any PE.
    AnyPe,
    /// As `Reply`, from any PE.
    Progress,
    /// Room in the queue to a PE, which has reached `limit` bytes.
    Room { pe: usize, limit: usize },
    /// Those members of a team that have not arrived. The allocation identifies the team.
    Team(Arc<[usize]>),
}

/// Says who waits for whom, given each PE's call, or `None` if it has returned.
pub(super) fn report(pes: &[Option<&Blocked>]) -> String {
    let mut waits: Vec<(String, Vec<usize>)> = Vec::new();
    let mut returned = Vec::new();
    for (pe, blocked) in pes.iter().enumerate() {
        let Some(blocked) =
            blocked.filter(|blocked| !blocked.call.operation.is(&Operation::RETURN))
        else {
            returned.push(pe);
            continue;
        };
        let wait = describe(blocked, pes);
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

/// The report of an MPI rank, which knows only its own wait. That is never `Awaited::Team`.
pub(crate) fn report_local(pe: usize, blocked: &Blocked, returned: &[usize]) -> String {
    let (wait, returned) = (describe(blocked, &[]), describe_returned(returned));
    format!("deadlock: PE {pe} cannot go on\n  PE {pe} waits {wait}{returned}")
}

fn describe(blocked: &Blocked, pes: &[Option<&Blocked>]) -> String {
    let mut wait = format!("for {} in {}", awaited(blocked, pes), blocked.call);
    if let Awaited::Room { limit, .. } = blocked.awaited {
        let _ = write!(wait, ", having reached the buffer limit of {limit} bytes");
    }
    wait
}

fn describe_returned(pes: &[usize]) -> String {
    match pes {
        [] => String::new(),
        [pe] => format!("\n  PE {pe} has returned"),
        _ => format!("\n  {} have returned", list(pes)),
    }
}

fn awaited(blocked: &Blocked, pes: &[Option<&Blocked>]) -> String {
    match &blocked.awaited {
        Awaited::Pe(pe) | Awaited::Reply(pe) | Awaited::Room { pe, .. } => list(&[*pe]),
        Awaited::AnyPe | Awaited::Progress => "any PE".to_owned(),
        Awaited::Team(members) => {
            let has_arrived = |pe: usize| {
                let awaited = pes[pe].map(|other| &other.awaited);
                matches!(awaited, Some(Awaited::Team(team)) if Arc::ptr_eq(team, members))
            };
            list(&members.iter().copied().filter(|&pe| !has_arrived(pe)).collect::<Vec<_>>())
        }
    }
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
