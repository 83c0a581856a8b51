"""A synthetic social network, for demos, tests and benchmarks."""

from streamproc.simulation.dump import simulate

__all__ = ["simulate"]
