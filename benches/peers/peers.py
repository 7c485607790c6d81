"""The peers that Python drives. Each line of input is a count of runs, and the answer is their seconds."""

import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np


def accelerations(count: int) -> Callable[[], object]:
    """With an array for each coordinate, and no branch, which is numba's fastest form."""
    import numba

    def kernel(x: Any, y: Any, z: Any, mass: Any, out: Any) -> None:
        for i in numba.prange(len(x)):
            ax = ay = az = 0.0
            for j in range(len(x)):
                dx, dy, dz = x[j] - x[i], y[j] - y[i], z[j] - z[i]
                square = dx * dx + dy * dy + dz * dz + 1e-30
                scale = mass[j] / (square * np.sqrt(square))
                ax += dx * scale
                ay += dy * scale
                az += dz * scale
            out[i, 0], out[i, 1], out[i, 2] = ax, ay, az

    compiled = numba.njit(parallel=True, fastmath=True, error_model="numpy")(kernel)
    arguments = [*np.random.default_rng(1).random((4, count)), np.zeros((count, 3))]
    return lambda: compiled(*arguments)


def acoustic(side: int, steps: int) -> Callable[[], object]:
    """With the block shape that Devito's autotuner chooses, and without the cost of its Python."""
    from devito import Eq, Function, Grid, Operator, TimeFunction, configuration

    configuration["log-level"] = "ERROR"
    grid = Grid(shape=(side,) * 3, extent=(side - 1.0,) * 3, dtype=np.float32)
    speed = Function(name="speed", grid=grid)
    u = TimeFunction(name="u", grid=grid, space_order=8, time_order=2)
    speed.data[:] = 0.04
    u.data[:] = np.random.default_rng(1).random(u.data.shape)
    operator = Operator(Eq(u.forward, 2 * u - u.backward + speed * u.laplace))
    operator.apply(time_M=steps, autotune=("basic", "preemptive"))
    blocks = operator._state["autotuning"][-1]["tuned"]
    arguments = operator.arguments(time_m=1, time_M=steps, **blocks)
    return lambda: operator.cfunction(*(arguments[own.name] for own in operator.parameters))


if __name__ == "__main__":
    peers: dict[str, Callable[..., Callable[[], object]]] = {"numba": accelerations, "Devito": acoustic}
    run = peers[sys.argv[1]](*map(int, sys.argv[2:]))
    run()
    print("ready", flush=True)
    for line in sys.stdin:
        start = time.perf_counter()
        for _ in range(int(line)):
            run()
        print(time.perf_counter() - start, flush=True)
