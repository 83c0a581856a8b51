"""The report of `streamproc inspect`."""

from collections.abc import Iterator

from streamproc.delivery.wording import clock
from streamproc.durations import spell
from streamproc.formats.dump import Dump
from streamproc.formats.profile import Contents, Curves, contents
from streamproc.messages.events import Kind
from streamproc.rules import Rules

QUANTILES = {"median": 0.5, "90%": 0.9, "99%": 0.99, "largest": 1}
YEAR_MS = 365 * 86_400_000


def report(dump: Dump, rules: Rules) -> Iterator[str]:
    held, curves = contents(dump), Curves(dump, rules)
    days = (dump.end - dump.start) / 86_400_000
    sections = {
        "Format": [", ".join(dump.formats)],
        "Span": [f"{clock(dump.start / 1000)} to {clock(dump.end / 1000)} UTC, {days:,.1f} days"],
        "Events": [
            f"{len(dump):,}: "
            + ", ".join(f"{n:,} {kind.name.lower()}s" for kind, n in sorted(held.kinds.items()))
        ],
        "Present": list(_present(held)),
        "Sizes": list(_sizes(curves, rules)),
        "Problems": list(_problems(dump, curves)) or ["none"],
        "Windows": list(_windows(curves, rules.windows_ms, rules.horizon_ms)),
        "Suggested": list(_suggestion(curves, rules)),
    }
    for title, lines in sections.items():
        yield from (f"{'' if number else title:<11}{line}" for number, line in enumerate(lines))


def _present(held: Contents) -> Iterator[str]:
    def share(part: int, whole: int, of: str) -> str:
        return f"{part / whole:.1%} of {of}" if part else "none"

    posts, reposts, follows = (held.kinds[kind] for kind in (Kind.POST, Kind.REPOST, Kind.FOLLOW))
    yield f"text: {share(held.texts, posts, 'posts')}"
    yield f"parents: {share(held.parents, reposts, 'reposts')}"
    yield f"followers: {share(held.followers, posts + reposts, 'posts and reposts')}"
    yield f"graph: {f'{follows:,} follows' if follows else 'none'}"


def _sizes(curves: Curves, rules: Rules) -> Iterator[str]:
    if not curves:
        yield "no cascade is whole"
        return
    if curves.one_in > 1:
        yield f"from here on, a sample of one cascade in {curves.one_in}"
    sizes = curves.sizes
    yield f"{len(sizes):,} cascades: " + ", ".join(
        f"{name} {sizes.quantile(q):,.0f}" for name, q in QUANTILES.items()
    )
    large = (sizes >= rules.min_observed).sum()
    yield f"{(sizes == 0).sum():,} have no repost, and {large:,} have {rules.min_observed} or more"


def _problems(dump: Dump, curves: Curves) -> Iterator[str]:
    counts = {
        "rejected lines": len(dump.rejected),
        "cascades without their post": dump.postless,
        "cascades that lack some of their reposts": len(dump.partial),
        "reposts dated before their post, which don't count": curves.early,
        "repeated reposts, which count once": curves.repeats,
    }
    yield from (f"{what}: {count:,}" for what, count in counts.items() if count)
    if 0 <= dump.start <= dump.end < YEAR_MS:
        yield "all times lie in 1970: check that they are seconds, on one clock for all cascades"


def _windows(curves: Curves, windows_ms: tuple[int, ...], horizon_ms: int) -> Iterator[str]:
    yield f"the dump covers a horizon of {spell(horizon_ms)} for {curves.covered(horizon_ms):,} cascades"
    for window in windows_ms:
        if (seen := curves.seen(window, horizon_ms)) is not None:
            forecast = curves.forecast(window, horizon_ms)
            yield f"{spell(window):>5} sees {seen:4.0%} of the final size, and gives {forecast:,} forecasts"


def _suggestion(curves: Curves, rules: Rules) -> Iterator[str]:
    if not (suggested := curves.suggest()):
        yield f"nothing: too few cascades reach {rules.min_observed} reposts well before the dump ends"
        return
    windows_ms, horizon_ms = suggested
    yield f"--windows {spell(*windows_ms)} --horizon {spell(horizon_ms)}"
    yield from _windows(curves, windows_ms, horizon_ms)
