import json

import pytest

from streamproc.formats.dump import read_dump
from streamproc.messages.wire import serialize
from tests.bluesky.jetstream import EVENTS, LIFE, frame
from tests.formats.views import events


@pytest.mark.parametrize("version", [1, 2])
def test_a_recording_in_files_of_any_order(tmp_path, version):
    frames = [frame(version, seq) for seq in range(1, len(LIFE) + 1)]
    (tmp_path / "b").write_text("\n".join(frames[:5]))
    (tmp_path / "a").write_text("\n".join(frames[5:]))
    dump = read_dump(tmp_path)
    assert [json.loads(serialize(event)) for event in events(dump)] == EVENTS
    assert [letter.source for letter in dump.rejected] == [{"file": str(tmp_path / "a"), "line": 8}]
    assert "deletes of reposts and follows never seen (1)" in dump.notes[0]
