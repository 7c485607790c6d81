//! The steps of an all-reduce by recursive doubling.
//!
//! The first members pair off until a power of two is left. Those exchange partial results at
//! distances of 1, 2, 4 and so on, and then pass the total to the ones that dropped out. A partial
//! result always covers neighbouring members, so the operands stay in order. For 6 members the tree
//! is `((0 1) (2 3)) (4 5)`.

/// Its peers are PE numbers. No member sends to another twice.
#[derive(Clone, Copy)]
pub(crate) enum Step {
    /// Sends the member's partial result.
    Send(usize),
    Receive(usize, Operand),
}

/// What a partial result is to the member that receives it.
#[derive(Clone, Copy)]
pub(crate) enum Operand {
    Left,
    Right,
    Total,
}

impl Operand {
    /// The member's next partial result.
    #[inline]
    pub(crate) fn apply<T>(self, own: T, received: T, join: impl FnOnce(T, T) -> T) -> T {
        match self {
            Self::Left => join(received, own),
            Self::Right => join(own, received),
            Self::Total => received,
        }
    }
}

/// What `members[rank]` does, in order.
pub(crate) fn steps(members: &[usize], rank: usize) -> impl Iterator<Item = Step> {
    let levels = members.len().ilog2();
    let pairs = members.len() - (1 << levels);
    let mate = (rank < 2 * pairs).then(|| members[rank ^ 1]);
    let drops_out = mate.is_some() && rank % 2 == 1;
    let (first, last) = if drops_out {
        (mate.map(Step::Send), mate.map(|pe| Step::Receive(pe, Operand::Total)))
    } else {
        (mate.map(|pe| Step::Receive(pe, Operand::Right)), mate.map(Step::Send))
    };
    // Positions number the members that stay.
    let position = if mate.is_some() { rank / 2 } else { rank - pairs };
    let exchanges = (0..if drops_out { 0 } else { levels }).flat_map(move |level| {
        let other = position ^ (1 << level);
        let pe = members[other + other.min(pairs)];
        let operand = if other < position { Operand::Left } else { Operand::Right };
        [Step::Send(pe), Step::Receive(pe, operand)]
    });
    first.into_iter().chain(exchanges).chain(last)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_member_sends_more_than_a_logarithm_of_messages() {
        for size in (1..70).chain([1025, 4095, 4096]) {
            let members = Vec::from_iter(0..size);
            for rank in 0..size {
                let sends = steps(&members, rank).filter(|step| matches!(step, Step::Send(_)));
                assert!(sends.count() as u32 <= size.next_power_of_two().ilog2());
            }
        }
    }
}
