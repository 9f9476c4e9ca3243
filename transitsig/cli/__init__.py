"""The `transitsig` command. Nothing here imports NumPy before a command starts its work."""

import gc
import os
import sys

from transitsig.cli.group import run

_BLAS_THREADS = ("OMP", "OPENBLAS", "MKL", "BLIS", "NUMEXPR")


def main() -> None:
    # The search runs its own threads. Left alone, BLAS starts one for each core as it is imported.
    os.environ.update({f"{library}_NUM_THREADS": "1" for library in _BLAS_THREADS})
    os.environ["VECLIB_MAXIMUM_THREADS"] = "1"
    # Imports make half a million lasting objects, which the collector would walk again and again.
    gc.set_threshold(500_000)
    status = run(sys.argv[1:])
    gc.freeze()
    sys.exit(status)
