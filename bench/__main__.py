import argparse
import gc
import json
from pathlib import Path
from tempfile import TemporaryDirectory

import bench
from bench import commands, extremes, floor, worker
from bench.peers import running
from bench.workload import SIZES, Workload
from streamproc.logs import log_for_people
from tools.broker import Broker

PARTS = "peg", "peers", "worker", "commands"
EXTREMES = {
    "outliers": extremes.measure_outliers,
    "soak": extremes.measure_soak,
    "restore": extremes.measure_restores,
}
PEER_EVENTS = {"quix": 400_000, "faust": 20_000}  # a peer's state is small at the start, which flatters it
RATIOS = {
    "worker_to_quix": ("worker_per_cpu_s", "quix_per_cpu_s"),
    "worker_to_faust": ("worker_per_cpu_s", "faust_per_cpu_s"),
    "replay_to_quix": ("replay_per_cpu_s", "quix_per_cpu_s"),
}

parser = argparse.ArgumentParser(description=bench.__doc__)
parser.add_argument(
    "parts", nargs="*", default=PARTS, help=f"of {', '.join(PARTS)}, scale-out, {', '.join(EXTREMES)}"
)
for name, size in SIZES.items():
    parser.add_argument(f"--{name}", type=int, default=size, help="in the simulation")
parser.add_argument("--seed", type=int, default=0)
parser.add_argument("--dump", type=Path, help="a Parquet dump, in place of the simulation")
parser.add_argument("--model", help="a model, in place of training one")
options = parser.parse_args()
log_for_people()
gc.set_threshold(100_000)

with TemporaryDirectory() as scratch, Path(scratch, "kafka.log").open("wb") as log:
    sizes = {name: getattr(options, name) for name in SIZES}
    workload = Workload(Path(scratch), sizes, options.seed, options.dump, options.model)
    results = workload.results
    if "peg" in options.parts:
        from bench import peg

        results |= peg.measure()
    if "commands" in options.parts:
        commands.measure(workload)
    with Broker(Path(scratch, "kafka"), log=log) as broker:
        if "worker" in options.parts:
            floor.measure(workload, broker.address)
            worker.measure(workload, broker.address)
        for workers in (2, 4) if "scale-out" in options.parts else ():
            worker.measure(workload, broker.address, workers)
        for part in [part for part in EXTREMES if part in options.parts]:
            EXTREMES[part](workload, broker.address)
        for peer, events in PEER_EVENTS.items() if "peers" in options.parts else ():
            results |= running.measure(peer, broker.address, workload.stream.head(events), workload.folder)

ratios = {
    name: results[ours] / results[peer]
    for name, (ours, peer) in RATIOS.items()
    if {ours, peer} <= results.keys()
}
report = json.dumps({name: float(f"{value:.4g}") for name, value in (ratios | results).items()}, indent=2)
Path(__file__).with_name("results.json").write_text(report + "\n")
print(report)
