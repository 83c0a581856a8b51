"""The stream that the benchmarks run on, and the commands that they time on the way."""

import resource
import time
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import polars as pl

from tools.deployment import Deployment

SIZES = {"users": 100_000, "edges": 1_000_000, "cascades": 550_000}
TRAINING_EVENTS = 200_000
DAY_S = 86_400


@dataclass
class Workload:
    """A simulation of these sizes, unless a Parquet dump is given."""

    folder: Path
    sizes: dict[str, int]
    seed: int
    given_dump: Path | None = None
    given_model: str | None = None
    results: dict[str, float] = field(default_factory=dict)

    def time(self, name: str, *command: object, deployment: Deployment | None = None) -> float:
        """Run a `streamproc` command. Returns its CPU seconds."""
        wall_s, cpu_s = time.monotonic(), _children_cpu_s()
        (deployment or Deployment("unused:1", self.folder)).run(*command)
        self.results |= {
            f"{name}_wall_s": time.monotonic() - wall_s,
            f"{name}_cpu_s": _children_cpu_s() - cpu_s,
        }
        return self.results[f"{name}_cpu_s"]

    def write(self, name: str, events: pl.DataFrame) -> Path:
        events.write_parquet(path := self.folder / f"{name}.parquet")
        return path

    @cached_property
    def events(self) -> pl.DataFrame:
        """The follows come a day early, so that they can be loaded before the timing starts."""
        path = self.given_dump or self.folder / "simulated.parquet"
        if not self.given_dump:
            flags = [f"--{name}={size}" for name, size in self.sizes.items()]
            self.time("simulate_large", "simulate", "--out", path, "--seed", self.seed, *flags)
        early = pl.col("time") - DAY_S * (pl.col("type") == "follow")
        return pl.read_parquet(path).with_columns(time=early).sort("time", maintain_order=True)

    @cached_property
    def follows(self) -> pl.DataFrame:
        return self.events.filter(type="follow")

    @cached_property
    def stream(self) -> pl.DataFrame:
        return self.events.filter(pl.col("type") != "follow")

    @cached_property
    def dump(self) -> Path:
        return self.write("dump", self.events)

    @cached_property
    def model(self) -> Path | str:
        if self.given_model:
            return self.given_model
        cut_s = max(self.stream.head(TRAINING_EVENTS)["time"].max(), self.stream["time"][0] + 1.5 * DAY_S)
        past = self.write("past", self.events.filter(pl.col("time") < cut_s))
        self.time("train_large", "train", past, "--out", self.folder / "model")
        return self.folder / "model"

    @cached_property
    def replayed(self) -> Path:
        cpu_s = self.time(
            "replay_large", "replay", self.dump, "--model", self.model, "--out", self.folder / "replayed"
        )
        self.results["replay_per_cpu_s"] = len(self.events) / cpu_s
        return self.folder / "replayed"


def _children_cpu_s() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
