import pytest

from streamproc.text import words


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("BREAKING: #Floods hit @someone https://example.com/a-b", ["breaking", "floods", "hit"]),
        ("Привет, мир! Straße", ["привет", "мир", "strasse"]),
        ("北京今天天气不错", ["北京", "今天天气", "不错"]),
        ("東京でコーヒーを", ["東京", "コーヒー"]),
        ("नमस्ते दुनिया", ["नमस्ते", "दुनिया"]),
        ("ไทย", ["ไท", "ทย"]),
        ("🙂 !", []),
    ],
)
def test_words(text, expected):
    assert words(text) == expected
