"""The package as users install it: a wheel, in an environment of its own, outside the checkout."""

import subprocess
import sys
from pathlib import Path

from streamproc import api
from tools.deployment import BIN

ROOT = Path(__file__).parents[2]


def test_the_wheel_runs_the_demo_and_the_worker(deployment, rehearsal, tmp_path):
    def uv(*arguments):
        subprocess.run([BIN / "uv", "--quiet", *arguments], check=True)

    uv("build", "--wheel", "--python", sys.executable, "--out-dir", tmp_path, ROOT)
    uv("venv", "--python", sys.executable, tmp_path / "venv")
    deployment.bin = tmp_path / "venv" / "bin"
    uv(
        "pip",
        "install",
        "--python",
        deployment.bin / "python",
        "-c",
        ROOT / "constraints.txt",
        *tmp_path.glob("*.whl"),
    )

    shown = deployment.run("demo").stdout
    assert "Final" in shown
    assert shown.count(" to ") > 3
    assert (
        'pip install "streamproc[evaluate]"'
        in deployment.run("evaluate", rehearsal.dump, "--out", "x", check=False).stderr
    )
    deployment.run("publish", rehearsal.dump)
    deployment.start_worker()
    rehearsal.check(deployment)
    heard = api.subscribe(follow=False, broker=deployment.settings.broker, prefix=deployment.settings.prefix)
    assert [alert.alert_id for alert in heard] == [
        alert["alert_id"] for alert in deployment.read("hot-topic-alerts")
    ]
