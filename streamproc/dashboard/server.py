"""Serves the page. The browser asks for it again every few seconds, and swaps in what has changed."""

import asyncio
import time
from collections.abc import Collection
from hashlib import sha256
from ipaddress import ip_address
from pathlib import Path

import jinja2
from aiohttp import web
from aiohttp.typedefs import Handler

from streamproc.dashboard import charts
from streamproc.dashboard.feeds import Feed
from streamproc.dashboard.freshness import REPLAY
from streamproc.dashboard.view import view
from streamproc.delivery.wording import clock, outlook, span

HERE = Path(__file__).parent
AGES_S = {"1h": 3600, "6h": 21_600, "24h": 86_400, "7d": 604_800}
USUAL_AGE = "6h"
LONGEST_QUERY = 200
HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}

templates = jinja2.Environment(
    loader=jinja2.FileSystemLoader(HERE / "templates"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
templates.filters |= {
    "clock": clock,
    "span": span,
    "outlook": outlook,
    "curve": charts.curve,
    "scatter": charts.scatter,
    "count": "{:,.0f}".format,
    "percent": "{:.0%}".format,
    "key": lambda name: sha256(name.encode()).hexdigest()[:12],
}


def application(feed: Feed, names: Collection[str] = ()) -> web.Application:
    """`names` are the host names that it answers to, besides addresses and `localhost`."""
    allowed = {"localhost", *map(str.lower, names)}

    @web.middleware
    async def guard(request: web.Request, handler: Handler) -> web.StreamResponse:
        if not _is_ours(request, allowed):
            raise web.HTTPForbidden(text="To use this host name, start the dashboard with --allow-host NAME.")
        response = await handler(request)
        response.headers.update(HEADERS)
        return response

    async def page(request: web.Request) -> web.Response:
        query, within = request.query.get("q", "")[:LONGEST_QUERY], request.query.get("within", "")
        html = await asyncio.to_thread(_render, feed, query, within if within in AGES_S else USUAL_AGE)
        return web.Response(text=html, content_type="text/html")

    app = web.Application(middlewares=[guard])
    app.add_routes([web.get("/", page), web.static("/static", HERE / "static")])
    return app


def _render(feed: Feed, query: str, within: str) -> str:
    clock_s, freshness = (
        (feed.pulse.clock_s, feed.pulse.freshness(time.time())) if feed.pulse else (None, REPLAY)
    )
    shown = view(feed.board.posts(), clock_s, query, AGES_S[within])
    return templates.get_template("page.html").render(
        shown._asdict(), freshness=freshness, query=query, within=within, ages=AGES_S
    )


def _is_ours(request: web.Request, allowed: set[str]) -> bool:
    """Any site can point a name of its own at loopback, and so read the page. It can't with an address."""
    try:
        host = request.url.host or ""
        return host in allowed or bool(ip_address(host))
    except ValueError:
        return False
