"""The acoustic wave of solvers.rs in Devito, on MPI ranks. It prints the seconds of its fastest form."""

import sys
import time

import numpy as np
from devito import Buffer, Eq, Function, Grid, Operator, TimeFunction, configuration


def seconds(side: int, steps: int, halos: str) -> float:
    """Of a run with the block shape that Devito's autotuner has chosen."""
    configuration["mpi"] = halos
    grid = Grid(shape=(side,) * 3, extent=(side - 1.0,) * 3, dtype=np.float32)
    speed = Function(name="speed", grid=grid)
    u = TimeFunction(name="u", grid=grid, space_order=8, time_order=2, save=Buffer(2))
    speed.data[:] = 0.04
    u.data_with_halo._local[:] = np.random.default_rng(1).random(u.data_with_halo._local.shape)
    operator = Operator(Eq(u.forward, 2 * u - u.backward + speed * u.laplace))
    operator.apply(time_M=steps, autotune=("basic", "runtime"))
    blocks = operator._state["autotuning"][-1]["tuned"]
    arguments = operator.arguments(time_m=1, time_M=steps, **blocks)
    values = [arguments[parameter.name] for parameter in operator.parameters]
    grid.distributor.comm.barrier()
    start = time.perf_counter()
    operator.cfunction(*values)
    return float(max(grid.distributor.comm.allgather(time.perf_counter() - start)))


if __name__ == "__main__":
    configuration["log-level"] = "ERROR"
    side, steps = map(int, sys.argv[1:])
    best = min(seconds(side, steps, halos) for halos in ["basic", "diag2", "full"])
    if Grid(shape=(8, 8)).distributor.myrank == 0:
        print(best)
