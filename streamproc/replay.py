"""The service's stages over a dump, in one process."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path

import msgspec

from streamproc.files import staged_folder
from streamproc.formats.dump import Dump
from streamproc.messages.columns import of_events
from streamproc.messages.signals import Signal
from streamproc.metrics import Metric
from streamproc.models.interface import Progress
from streamproc.models.serving import Forecaster
from streamproc.rules import Rules
from streamproc.stages.alerts import Alerts
from streamproc.stages.cascades import Cascades
from streamproc.stages.intake import Intake
from streamproc.stages.predictor import Predictor
from streamproc.stages.reports import Desk
from streamproc.stages.stage import Context, Output, Topic
from streamproc.state.store import Store

FILES = {
    Topic.FORECASTS: "forecasts.jsonl",
    Topic.ALERTS: "alerts.jsonl",
    Topic.OUTCOMES: "outcomes.jsonl",
    Topic.RETRACTIONS: "retractions.jsonl",
    Topic.DEAD_LETTERS: "dead-letters.jsonl",
}


def run_stages(
    dump: Dump, rules: Rules, desk: Callable[[Context], Desk], counts: Counter[Metric], progress: Progress
) -> Iterator[Output]:
    context = Context(rules, Store(), counts)
    intake, cascades, predictor = Intake(context), Cascades(context), Predictor(context, desk(context))

    def pass_on(routed: list[Output]) -> list[Output]:
        jobs = cascades.process(output.value for output in routed)
        outputs = predictor.process(output.value for output in jobs)
        context.store.discard_changes()
        return outputs

    done = 0
    for events in dump.frames():
        yield from pass_on(intake.route(events, newest=events["time"][-1]))
        done += len(events)
        progress(done / len(dump))
    end = of_events(intake.signal(Signal("end", dump.end), dump.end))
    yield from pass_on(intake.route(end, newest=dump.end))
    while predictor.watermark <= dump.end:
        yield from pass_on([])


def serve(
    dump: Dump, forecaster: Forecaster, counts: Counter[Metric], progress: Progress
) -> Iterator[Output]:
    """All that the worker would publish."""
    name, model, rules, _ = forecaster
    counts[Metric.REJECTED] += len(dump.rejected)
    yield from (Output(Topic.DEAD_LETTERS, msgspec.json.encode(letter)) for letter in dump.rejected)
    yield from run_stages(dump, rules, lambda context: Alerts(context, name, model), counts, progress)


def replay(dump: Dump, forecaster: Forecaster, out: Path, progress: Progress) -> Counter[Metric]:
    """Write a JSON Lines file for each of the output topics."""
    counts: Counter[Metric] = Counter()
    with staged_folder(out) as stage, ExitStack() as stack:
        files = {topic: stack.enter_context((stage / name).open("wb")) for topic, name in FILES.items()}
        for output in serve(dump, forecaster, counts, progress):
            files[output.topic].write(output.value + b"\n")
    return counts
