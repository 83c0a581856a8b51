"""What the user chose: flags first, then `STREAMPROC_*` variables."""

import re
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, FilePath, SecretStr, ValidationError
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from streamproc.durations import parse_ms
from streamproc.errors import Mistake

EVEN_ODDS = 0.5


def _windows_ms(given: object) -> tuple[int, ...]:
    windows = given if isinstance(given, list | tuple) else str(given).split(",")
    return tuple(sorted({parse_ms(window) for window in windows}))


def _matching(pattern: str, wanted: str) -> AfterValidator:
    def check(text: str) -> str:
        if not re.fullmatch(pattern, text):
            raise ValueError(f"{text!r} is not {wanted}")
        return text

    return AfterValidator(check)


ADDRESS = r"(\[[0-9a-fA-F:]+\]|[\w.-]+):\d{1,5}"
Milliseconds = Annotated[int, BeforeValidator(parse_ms)]


class Settings(BaseSettings):
    """Durations are given as text and held as milliseconds. `None` leaves the choice to the model."""

    model_config = SettingsConfigDict(
        env_prefix="STREAMPROC_", env_ignore_empty=True, validate_default=False, frozen=True
    )

    broker: Annotated[str, _matching(rf"{ADDRESS}(,{ADDRESS})*", "host:port")] = "localhost:9092"
    prefix: Annotated[str, _matching(r"[a-zA-Z0-9._-]{0,200}", "made of letters, digits and ._-")] = ""
    topics: Path = Path(__file__).parent / "kafka" / "topics.yaml"
    data_dir: Path = Path("streamproc-data")
    model: str | None = None
    device: Annotated[str, _matching(r"auto|cpu|cuda(:\d+)?", "auto, cpu, cuda or cuda:N")] = "auto"
    windows: Annotated[tuple[int, ...] | None, NoDecode, BeforeValidator(_windows_ms)] = None
    horizon: Milliseconds | None = None
    min_observed: int = Field(5, ge=1)
    hot_size: int | None = Field(None, ge=1)
    alert_probability: float = Field(EVEN_ODDS, gt=0, le=1)
    grace: Milliseconds = parse_ms("10s")
    user_ttl: Milliseconds = Field(parse_ms("365d"), gt=0)
    skip_lost_input: bool = False
    metrics_host: str = "127.0.0.1"
    metrics_port: int | None = Field(None, ge=1, le=65_535)
    tls: bool | None = None  # on by itself once a certificate or a password is given
    tls_ca: FilePath | None = None
    tls_cert: FilePath | None = None
    tls_key: FilePath | None = None
    sasl_mechanism: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"] = "PLAIN"
    sasl_username: str | None = None
    sasl_password: SecretStr = SecretStr("")

    @classmethod
    def read(cls, **flags: object) -> Self:
        """Flags that are `None` were not given."""
        given = {name: value for name, value in flags.items() if value is not None}
        try:
            return cls(**given)  # type: ignore[arg-type]
        except ValidationError as invalid:
            error = invalid.errors()[0]
            name = str(error["loc"][0])
            place = f"--{name.replace('_', '-')}" if name in given else f"STREAMPROC_{name.upper()}"
            cause = error.get("ctx", {}).get("error") or f"{error['msg']}, not {error['input']!r}"
            raise Mistake(f"{place}: {cause}") from None

    @property
    def brokers(self) -> list[str]:
        return self.broker.split(",")

    @property
    def group(self) -> str:
        return f"{self.prefix}streamproc"
