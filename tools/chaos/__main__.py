import argparse
import json
import shutil
import sys
from pathlib import Path
from tempfile import mkdtemp

from streamproc.logs import log_for_people
from tools import chaos
from tools.chaos.run import run

parser = argparse.ArgumentParser(description=chaos.__doc__)
parser.add_argument("--events", type=int, default=1_000_000)
parser.add_argument("--faults", type=int, default=100)
parser.add_argument("--seed", type=int, default=0)
parser.add_argument("--model", default="peg-plus")
log_for_people()
folder = Path(mkdtemp(prefix="streamproc-chaos-"))
print(f"Logs and state are in {folder}, and stay there if the run fails.", flush=True)
report = run(folder, **vars(parser.parse_args()))
faults = {topic: [len(found), *found[:3]] for topic, found in report["differences"].items()}
print(json.dumps(report | {"differences": faults}, indent=2))
if faults or report["unplanned_exits"]:
    sys.exit(1)
shutil.rmtree(folder)
