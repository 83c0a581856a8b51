import json

import pytest

from streamproc.formats.dump import read_dump
from streamproc.formats.request import Request


@pytest.fixture
def read(tmp_path):
    """Reads files that hold text, bytes, or a list of JSON values."""

    def read(*contents, **choices):
        paths = [tmp_path / f"file{number}" for number in range(len(contents))]
        for path, content in zip(paths, contents, strict=True):
            if isinstance(content, list):
                content = "".join(
                    f"{line if isinstance(line, str) else json.dumps(line)}\n" for line in content
                )
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_dump(Request(paths, **choices))

    return read
