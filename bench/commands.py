"""Times each command that needs no broker, on a small input and on the workload."""

from bench.workload import Workload


def measure(workload: Workload) -> None:
    folder, small = workload.folder, workload.folder / "small.parquet"
    workload.time("help", "--help")
    workload.time("simulate_small", "simulate", "--out", small, "--users", 1000, "--cascades", 10_000)
    workload.time("train_small", "train", small, "--out", folder / "small-model")
    workload.time(
        "replay_small", "replay", small, "--model", folder / "small-model", "--out", folder / "small"
    )
    workload.time("evaluate_small", "evaluate", small, "--out", folder / "report")
    workload.time("demo", "demo")
    for size, dump in ("small", small), ("large", workload.dump):
        workload.time(f"convert_{size}", "convert", dump, "--out", folder / "converted.csv")
        workload.time(f"inspect_{size}", "inspect", dump)
