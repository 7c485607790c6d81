//! The exchange of halos between neighbours on a grid.

use bytemuck::Pod;

use super::Node;
use crate::call::Call;
use crate::error::Result;
use crate::strided::{Source, Target};
use crate::transport::header::{Filter, Tag};

/// One dimension of a PE's block of cells.
#[derive(Clone, Copy)]
pub(crate) struct Axis {
    /// The PE's own cells, and those of the halo at each end.
    pub(crate) interior: usize,
    pub(crate) halo: usize,
    /// Below and above.
    pub(crate) neighbours: [Option<usize>; 2],
}

impl Axis {
    fn extent(self) -> Option<usize> {
        self.halo.checked_mul(2)?.checked_add(self.interior)
    }
}

impl Node {
    /// `cells` is in row-major order. The axes take turns, and each face includes the halos of the
    /// other axes, so the corners arrive with no messages of their own.
    pub(crate) fn exchange_halos<T: Pod>(
        &self,
        tag: Tag,
        cells: &mut [T],
        axes: &[Axis],
        call: Call,
    ) -> Result {
        self.may_block(call)?;
        self.check_axes(cells.len(), axes, call)?;
        let mut face = Vec::new();
        // The cells from one index to the next along an axis, and from one of its runs to the next.
        let mut step = cells.len();
        for &Axis { interior, halo, neighbours: [below, above] } in axes {
            let run = step;
            step = run.checked_div(interior + 2 * halo).unwrap_or(0);
            if halo == 0 {
                continue;
            }
            let layers = |first: usize| first * step..(first + halo) * step;
            for (to, first) in [(below, halo), (above, interior)] {
                let Some(to) = to else { continue };
                face.clear();
                cells.chunks(run.max(1)).for_each(|run| face.extend(&run[layers(first)]));
                self.send_async(to, tag, Source::whole(&face), call)?;
            }
            // If one PE is both neighbours, its lower face comes first, and belongs above.
            for (from, first) in [(above, halo + interior), (below, 0)] {
                let Some(from) = from else { continue };
                self.recv(Filter::exactly(from, tag), Target::whole_mut(&mut face), call)?;
                let pieces = face.chunks((halo * step).max(1));
                for (run, piece) in cells.chunks_mut(run.max(1)).zip(pieces) {
                    run[layers(first)].copy_from_slice(piece);
                }
            }
        }
        Ok(())
    }

    #[inline]
    fn check_axes(&self, cells: usize, axes: &[Axis], call: Call) -> Result {
        if axes.iter().try_fold(1_usize, |all, axis| all.checked_mul(axis.extent()?)) != Some(cells)
        {
            let (interior, halo): (Vec<_>, Vec<_>) =
                axes.iter().map(|axis| (axis.interior, axis.halo)).unzip();
            let cause = format_args!(
                "an interior of {interior:?} with a halo of {halo:?} does not have {cells} cells"
            );
            return Err(self.misuse(call, cause));
        }
        for (index, &Axis { interior, halo, neighbours }) in axes.iter().enumerate() {
            if halo > interior && neighbours != [None; 2] {
                let cause = format_args!(
                    "along axis {index} the halo of {halo} is wider than the interior of {interior}"
                );
                return Err(self.misuse(call, cause));
            }
        }
        Ok(())
    }
}
