"""The commands that need no broker."""

from pathlib import Path
from typing import Annotated

from typer import Option

from streamproc.cli.display import open_dump, steps
from streamproc.cli.options import Horizon, HotSize, Seed, Tuned, Windows
from streamproc.formats.request import Request
from streamproc.models import catalog


def demo(seed: Seed = 0) -> None:
    """Simulate a network, train on its past, replay it, and print the alerts."""
    from streamproc.cli.demo import run

    run(seed)


def simulate(
    out: Annotated[Path, Option(help="The dump to write: .parquet, .jsonl or .csv.")],
    users: int = 5000,
    edges: Annotated[int | None, Option(help="Follows.", show_default="20 for each user")] = None,
    cascades: Annotated[int, Option(help="Posts, most of which get no repost.")] = 40_000,
    days: float = 7,
    seed: Seed = 0,
) -> None:
    """Write a synthetic dump."""
    from streamproc import simulation
    from streamproc.formats.dump import write_dump

    with steps() as step:
        step("Simulating")
        follows = users * min(20, users // 4) if edges is None else edges
        events = simulation.simulate(users, follows, cascades, seed, days)
        write_dump(events, out)
    print(f"Wrote {len(events):,} events to {out}")


def train(
    dump: Request,
    out: Annotated[Path, Option(help="The model folder to write.")],
    model: Annotated[str, Option(help=f"One of {', '.join(catalog.TRAINABLE)}.")] = catalog.DEFAULT,
    windows: Windows = None,
    horizon: Horizon = None,
    hot_size: HotSize = None,
    tuned: Tuned = None,
    seed: Seed = 0,
) -> None:
    """Learn a model from a dump."""
    from streamproc import training
    from streamproc.files import check_writable
    from streamproc.models import folder
    from streamproc.models.tuned import load
    from streamproc.settings import EVEN_ODDS, Settings

    settings = Settings.read(windows=windows, horizon=horizon, hot_size=hot_size)
    tuning = load(tuned) if tuned else None
    check_writable(out)
    events = open_dump(dump)
    with steps() as step:
        trained = training.train(events, model, settings, step, seed, tuning)
    folder.save(out, trained.card, trained.model)
    print(f"Trained {model} on {trained.cascades:,} cascades, and wrote it to {out}")
    card, roughly = trained.card, "about" if settings.alert_probability >= EVEN_ODDS else "at least"
    print(f"Hot size: {card.hot_size:,}. Expect {roughly} {card.alerts_per_day:,.1f} alerts a day.")


def replay(
    dump: Request,
    out: Annotated[Path, Option(help="The folder for forecasts, alerts, outcomes and dead letters.")],
    model: Annotated[
        str | None, Option(help=f"A model folder, or one of {', '.join(catalog.READY)}.")
    ] = None,
    windows: Windows = None,
    horizon: Horizon = None,
    hot_size: HotSize = None,
) -> None:
    """Run the service's stages over a dump."""
    from streamproc.models import serving
    from streamproc.replay import replay
    from streamproc.settings import Settings

    settings = Settings.read(model=model, windows=windows, horizon=horizon, hot_size=hot_size)
    events = open_dump(dump)
    forecaster = serving.choose(settings)
    with steps() as step:
        counts = replay(events, forecaster, out, step("Replaying"))
    print(f"Wrote to {out}:", ", ".join(f"{n:,} {name.replace('_', ' ')}" for name, n in counts.items() if n))
