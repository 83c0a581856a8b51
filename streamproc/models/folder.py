"""A trained model on disk: `model.json`, and the model's own files beside it."""

from hashlib import sha256
from pathlib import Path

import msgspec

from streamproc.errors import Mistake
from streamproc.files import staged_folder
from streamproc.models import catalog
from streamproc.models.interface import Model

FORMAT_VERSION = 1
CARD = "model.json"


class Card(msgspec.Struct, frozen=True):
    """What a trained model brings."""

    name: str
    windows_ms: tuple[int, ...]
    horizon_ms: int
    hot_size: int
    alerts_per_day: float = 0.0  # every hot cascade alerts, and a good model adds few others


class Manifest(msgspec.Struct):
    format_version: int
    card: Card
    sha256: dict[str, str]


def save(folder: Path, card: Card, model: Model) -> None:
    with staged_folder(folder) as stage:
        model.save(stage)
        files = sorted(path for path in stage.rglob("*") if path.is_file())
        manifest = Manifest(
            FORMAT_VERSION, card, {path.relative_to(stage).as_posix(): _digest(path) for path in files}
        )
        (stage / CARD).write_bytes(msgspec.json.format(msgspec.json.encode(manifest)))


def load(folder: Path, device: str) -> tuple[Card, Model]:
    if not (folder / CARD).is_file():
        raise Mistake(f"{folder} is no model folder: it has no {CARD}")
    try:
        fields = msgspec.json.decode((folder / CARD).read_bytes(), type=dict[str, object])
        if (version := fields.get("format_version")) != FORMAT_VERSION:
            raise Mistake(f"{folder} has model format {version}, and this release reads {FORMAT_VERSION}")
        manifest = msgspec.convert(fields, Manifest)
    except ValueError as error:
        raise Mistake(f"the model is damaged: {folder / CARD}: {error}") from None
    for name, digest in manifest.sha256.items():
        if not (folder / name).is_file() or _digest(folder / name) != digest:
            raise Mistake(f"the model is damaged: {folder / name} is missing or has changed since training")
    card = manifest.card
    return card, catalog.trainable(card.name).load(card.name, folder, device)


def _digest(path: Path) -> str:
    return sha256(path.read_bytes()).hexdigest()
