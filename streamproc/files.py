"""Output that appears whole or not at all."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from streamproc.errors import Mistake


def check_writable(folder: Path) -> Path:
    """Returns the folder, or its nearest ancestor that exists."""
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not nearest.is_dir():
        raise Mistake(f"{nearest} is a file, where a folder was expected")
    if not os.access(nearest, os.W_OK):
        raise Mistake(f"{nearest} can't be written to")
    return nearest


@contextmanager
def staged_file(path: Path) -> Iterator[Path]:
    """A scratch path that becomes `path` when the block succeeds."""
    if path.is_dir():
        raise Mistake(f"{path} is a folder, where a file was expected")
    with staged_folder(path.parent) as stage:
        yield stage / path.name


@contextmanager
def staged_folder(folder: Path) -> Iterator[Path]:
    """A scratch folder whose entries move into `folder` when the block succeeds. Others there are kept."""
    with TemporaryDirectory(prefix=".streamproc-", dir=check_writable(folder)) as stage:
        yield Path(stage)
        folder.mkdir(parents=True, exist_ok=True)
        for entry in Path(stage).iterdir():
            if entry.is_dir():
                shutil.rmtree(folder / entry.name, ignore_errors=True)
            entry.replace(folder / entry.name)
