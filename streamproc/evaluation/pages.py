"""Self-contained HTML pages with Plotly charts. Users' text goes only through the template's escaping."""

from pathlib import Path

import jinja2
from markupsafe import Markup
from plotly.graph_objects import Figure
from plotly.offline import get_plotlyjs

templates = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).parent / "templates"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
)


def write_page(path: Path, template: str, **values: object) -> None:
    page = templates.get_template(template).render(plotly=Markup(get_plotlyjs()), draw=_draw, **values)
    path.write_text(page, encoding="utf-8")


def _draw(figure: Figure) -> Markup:
    figure.update_layout(template="plotly_white", margin={"l": 60, "r": 20, "t": 30, "b": 50})
    figure.update_layout(legend_tracegroupgap=0)
    height = f"{figure.layout.height or 380}px"
    config = {"displayModeBar": False, "responsive": True}
    return Markup(figure.to_html(config, full_html=False, include_plotlyjs=False, default_height=height))
