//! The core of a PE. Its operations return `Result`; unwinding is left to the facade.

use std::cell::Cell;
use std::fmt;

use crate::barrier::{BarrierKind, Member, Team};
use crate::call::Call;
use crate::error::{Error, Stopped};
use crate::sync::{Arc, Mutex};
use crate::value::Value;
use crate::wait::{Hall, Waiter};

/// What the PEs of one machine share.
pub(crate) struct Fabric {
    pub(crate) hall: Arc<Hall>,
    pub(crate) world: Team,
    barrier: BarrierKind,
    /// The machines whose jobs are waiting for the current run, if a PE called it.
    pub(crate) callers: Mutex<Vec<Arc<Fabric>>>,
    /// Where each master leaves the team of its newest group for the other members.
    shelves: Box<[Mutex<Option<Arc<Team>>>]>,
}

impl Fabric {
    pub(crate) fn new(pes: usize, barrier: BarrierKind, crowded: bool) -> Self {
        Self {
            hall: Arc::new(Hall::new(pes, crowded)),
            world: Team::new((0..pes).collect(), 0, barrier, crowded),
            barrier,
            callers: Mutex::default(),
            shelves: (0..pes).map(|_| Mutex::default()).collect(),
        }
    }

    pub(crate) fn team(&self, members: Arc<[usize]>, master: usize) -> Team {
        Team::new(members, master, self.barrier, self.hall.is_crowded())
    }
}

/// One PE's own state. It lasts as long as the machine.
pub(crate) struct Node {
    pub(crate) waiter: Waiter,
    pub(crate) fabric: Arc<Fabric>,
    /// Names the user's callback that the PE is in, if that callback must not block.
    callback: Cell<Option<&'static str>>,
}

impl Node {
    pub(crate) fn new(id: usize, fabric: Arc<Fabric>) -> Self {
        Self { waiter: Waiter::new(id, fabric.hall.clone()), fabric, callback: Cell::new(None) }
    }

    #[inline]
    pub(crate) fn id(&self) -> usize {
        self.waiter.pe()
    }

    #[inline]
    pub(crate) fn count(&self) -> usize {
        self.fabric.world.members().len()
    }

    #[inline]
    pub(crate) fn world(&self) -> Member<'_> {
        Member { team: &self.fabric.world, rank: self.id(), waiter: &self.waiter }
    }

    #[inline]
    pub(crate) fn barrier(&self, member: Member<'_>, call: Call) -> Result<(), Stopped> {
        self.may_block(call)?;
        member.barrier(call)
    }

    #[inline]
    pub(crate) fn all_reduce<T: Value>(
        &self,
        member: Member<'_>,
        value: &T,
        combine: impl FnMut(T, T) -> T,
        call: Call,
    ) -> Result<T, Stopped> {
        self.may_block(call)?;
        let offers = member.exchange(value, call)?;
        let _inside = self.enter_callback("the combining function of a reduction");
        Ok(offers.all().skip(1).fold(offers.of(0), combine))
    }

    /// Forms the team of the PEs that name `master`, and gives this PE's rank in it.
    pub(crate) fn group(&self, master: usize, call: Call) -> Result<(Arc<Team>, usize), Stopped> {
        self.may_block(call)?;
        self.check_pe(master, call)?;
        let masters = self.world().exchange(&master, call)?;
        let members: Arc<[usize]> =
            (0..self.count()).filter(|&pe| masters.of::<usize>(pe) == master).collect();
        let rank = members.partition_point(|&pe| pe < self.id());
        let master_rank = members.binary_search(&master).unwrap_or(0);
        let shelf = &self.fabric.shelves[members[master_rank]];
        if rank == master_rank {
            // The exchange above shows that everyone has taken the shelf's previous team.
            *shelf.lock() = Some(Arc::new(self.fabric.team(members, master_rank)));
        }
        self.world().barrier(call)?;
        let team = shelf.lock().clone().expect("the master filled its shelf before the barrier");
        Ok((team, rank))
    }

    #[inline]
    fn may_block(&self, call: Call) -> Result<(), Stopped> {
        match self.callback.get() {
            None => Ok(()),
            Some(callback) => Err(self.misuse(call, format_args!("{callback} must not block"))),
        }
    }

    #[inline]
    fn check_pe(&self, pe: usize, call: Call) -> Result<(), Stopped> {
        if pe < self.count() {
            return Ok(());
        }
        let last = self.count() - 1;
        Err(self.misuse(call, format_args!("there is no PE {pe}: the last is PE {last}")))
    }

    #[cold]
    fn misuse(&self, call: Call, cause: impl fmt::Display) -> Stopped {
        self.waiter.fail(Error::misuse(self.id(), call, cause))
    }

    #[inline]
    fn enter_callback(&self, name: &'static str) -> InCallback<'_> {
        InCallback { node: self, outer: self.callback.replace(Some(name)) }
    }
}

struct InCallback<'a> {
    node: &'a Node,
    outer: Option<&'static str>,
}

impl Drop for InCallback<'_> {
    #[inline]
    fn drop(&mut self) {
        self.node.callback.set(self.outer);
    }
}
