use cenju::mpi::collective::SystemOperation;
use cenju::mpi::traits::{Communicator, CommunicatorCollectives};

use crate::{is_on_ranks, run};

#[test]
fn a_communicator_has_the_members_of_its_group() {
    run(|pe| {
        let (everyone, group) = (Vec::from_iter(0..pe.count()), pe.split(pe.id() % 2));
        let communicators =
            [(pe.communicator(), &*everyone), (group.communicator(), group.members())];
        for (communicator, members) in communicators {
            assert_eq!(communicator.is_some(), is_on_ranks());
            let Some(communicator) = communicator else { continue };
            assert_eq!(members[communicator.rank() as usize], pe.id());
            let mut sum = 0;
            communicator.all_reduce_into(&pe.id(), &mut sum, SystemOperation::sum());
            assert_eq!(sum, members.iter().sum::<usize>());
        }
    });
}
