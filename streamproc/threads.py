"""How many threads the numeric libraries start."""

import os


def use_one_thread() -> None:
    """Batches are too small to share out, and idle threads spin. This must come before NumPy's import."""
    for variable in "OMP_NUM_THREADS", "POLARS_MAX_THREADS":
        os.environ.setdefault(variable, "1")
