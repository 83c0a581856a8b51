"""Results in words, for a terminal, a chat or a page."""

from datetime import UTC, datetime

from streamproc.messages.results import Alert, Estimate


def harmless(text: str) -> str:
    """One line, with no escape codes and no changes of direction."""
    return "".join(letter if letter.isprintable() else " " for letter in text)


def clock(time_s: float) -> str:
    return f"{datetime.fromtimestamp(time_s, UTC):%Y-%m-%d %H:%M:%S}"


def span(seconds: float) -> str:
    """
    >>> span(45), span(5400), span(9000), span(900_000)
    ('45s', '90m', '2.5h', '10d')
    """
    if seconds < 60:
        return f"{seconds:.0f}s"
    if seconds < 7200:
        return f"{seconds / 60:.0f}m"
    return f"{seconds / 3600:.2g}h" if seconds < 172_800 else f"{seconds / 86_400:,.0f}d"


def outlook(estimate: Estimate) -> str:
    if estimate.predicted_size is None:
        observed = isinstance(estimate, Alert) and estimate.trigger == "observed"
        return "already hot" if observed else "unbounded"
    return f"{estimate.predicted_size:,.0f} ({estimate.low:,.0f} to {estimate.high:,.0f})"


def headline(alert: Alert) -> str:
    forecast = f"{alert.hot_probability:.0%} hot, heading for " if alert.trigger == "forecast" else ""
    size = f"{alert.observed_size:,} reposts at {span(alert.window_s)}"
    return harmless(f"{alert.cascade_id}: {size}, {forecast}{outlook(alert)}")
