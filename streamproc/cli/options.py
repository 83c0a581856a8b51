"""The arguments that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Option

Windows = Annotated[str | None, Option(help="The ages at which to forecast, such as 10m,90m.")]
Horizon = Annotated[str | None, Option(help="The age at which a cascade's size is final, such as 24h.")]
HotSize = Annotated[int | None, Option(help="The final size from which a cascade is hot.")]
Tuned = Annotated[Path | None, Option(help="The settings.json of `tune`, for the paper's PEG models.")]
Seed = Annotated[int, Option(min=0, help="The same seed gives the same result.")]
