import json

import pytest

from streamproc.errors import Mistake
from streamproc.messages.results import DeadLetter
from tests.results import alert, write_replay

HOSTILE = "a\x1b[2J\x1b]0;title\x07\x9b31m\r\n\u202eb\x7f"


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ([], "abcd"),
        (["-w", "RAIN"], "a"),
        (["-w", "rain", "-w", "training"], "ab"),
        (["-w", "heavy training"], ""),
        (["-w", "#rain heavy"], "a"),
        (["-w", "北京"], "c"),
        (["--min-probability", "0.9"], "bd"),
        (["--min-probability", "0.9", "-w", "rain"], ""),
    ],
)
def test_alerts_are_filtered_by_words_and_probability(run, tmp_path, options, expected):
    texts = {
        "a": ("Heavy rain!", 0.6),
        "b": ("Training day", 0.9),
        "c": ("北京大学下雨", 0.6),
        "d": (None, 1),
    }
    write_replay(tmp_path, *(alert(name, text, hot=hot) for name, (text, hot) in texts.items()))
    lines = run("alerts", "--from", tmp_path, *options).stdout.splitlines()
    assert "".join(json.loads(line)["cascade_id"] for line in lines) == expected


@pytest.mark.parametrize("command", ["alerts", "dead-letters"])
@pytest.mark.parametrize("form", ["--text", "--json"])
def test_escapes_never_reach_the_terminal(run, tmp_path, command, form):
    write_replay(tmp_path, alert(HOSTILE, HOSTILE), DeadLetter.of(HOSTILE.encode(), HOSTILE, file=HOSTILE))
    printed = run(command, "--from", tmp_path, form)
    assert printed.stdout.count("\n") == 1
    assert "title" in printed.stdout
    assert printed.output.replace("\n", "").isprintable()


def test_json_lines_keep_the_text_exactly(run, tmp_path):
    write_replay(tmp_path, alert(text=HOSTILE))
    assert json.loads(run("alerts", "--from", tmp_path).stdout)["text"] == HOSTILE


def test_dead_letters_show_place_reason_and_input_and_are_summed_up(run, tmp_path):
    letters = (DeadLetter.of(b"{%d}" % n, f"`type` is 'x{n}'", file="dump.jsonl", line=n) for n in (1, 2))
    printed = run("dead-letters", "--from", write_replay(tmp_path, *letters), "--text")
    assert printed.stdout.splitlines()[1] == "dump.jsonl:2  `type` is 'x2'  {2}"
    assert printed.stderr.endswith(" 2  `type` is …\n")


def test_mistakes_are_named(run, tmp_path):
    with pytest.raises(Mistake, match=r"has no alerts\.jsonl"):
        run("alerts", "--from", tmp_path)
    (tmp_path / "alerts.jsonl").write_text("{}\n")
    with pytest.raises(Mistake, match=r"alerts\.jsonl:1: .*cascade_id"):
        run("alerts", "--from", tmp_path)
    with pytest.raises(Mistake, match="holds no word"):
        run("alerts", "--from", tmp_path, "-w", "?")
    with pytest.raises(Mistake, match="needs --webhook"):
        run("alerts", "--from", tmp_path, "--slack")
