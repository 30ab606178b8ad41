import base64
import random

import pytest

from soundstage.core.large_text import LARGE, holds_any
from soundstage.recording.diff import key
from soundstage.recording.explain_miss import explain
from soundstage.recording.file import Exchange, Recording, read_recording
from soundstage.recording.scrub import Scrubber
from soundstage.system.redaction import Redactor

IMAGE = "data:image/png;base64," + base64.b64encode(random.Random(0).randbytes(3 * LARGE)).decode()
ROWS = "a row that stays the same\n" * (LARGE // 10)


@pytest.mark.parametrize("secret", ["sk-" + "Ab1" * 9, "ghp_" + "a1" * 18, "AKIA" + "B2" * 8, 'own "sécret"'])
def test_a_secret_is_hidden_in_a_large_text_that_is_like_one_seen_before(secret):
    scrubber = Scrubber(Redactor(['own "sécret"']), {})
    clean, leaking = ({"content": [f"{ROWS}{each} {IMAGE}"]} for each in ("x" * len(secret), secret))
    assert scrubber.value(clean) == clean

    for _ in range(2):
        (text,) = scrubber.value(leaking)["content"]
        assert text.removeprefix(ROWS).removesuffix(IMAGE).startswith("[REDACTED:key-")
        assert secret not in text


def test_a_secret_that_is_learned_later_is_hidden_in_a_text_already_scanned():
    scrubber, value = Scrubber(Redactor(), {}), [f"{ROWS} session-12345"]
    assert scrubber.value(value) == value

    scrubber.redactor.add("session-12345", "SESSION")

    assert scrubber.value(value) == [f"{ROWS} [REDACTED:SESSION]"]


def test_every_character_of_a_large_text_counts_in_a_match():
    assert key({"text": f"{ROWS}a{ROWS}", "n": 1}) == key({"n": 1.0, "text": f"{ROWS}a{ROWS}"})
    assert key({"text": f"{ROWS}a{ROWS}"}) != key({"text": f"{ROWS}b{ROWS}"})


def test_a_miss_in_a_large_text_shows_the_change_and_its_rule():
    miss = explain("model", *({"text": f"{ROWS}due 2026-01-0{day} or so\n{ROWS}"} for day in (1, 2)))

    assert miss.difference == ("- due 2026-01-01 or so", "+ due 2026-01-02 or so")
    assert miss.ignore == (r"\d{4}-\d\d-\d\d",)


def test_an_image_is_stored_on_one_line_and_read_back(tmp_path):
    exchanges = [Exchange({"method": "POST", "path": "/", "json": {"url": IMAGE}}, {"status": 200})]
    (path := tmp_path / "model.json").write_text(Recording([], 1, exchanges).as_text())

    assert f'"url": "{IMAGE}"' in path.read_text()
    assert read_recording(path).exchanges == exchanges


@pytest.mark.parametrize("before", [0, LARGE - 9, LARGE - 4, LARGE - 1, LARGE, 2 * LARGE - 1])
def test_a_part_of_a_large_text_is_found_wherever_it_lies(before):
    text = "x" * before + "a-secret" + "x" * (2 * LARGE - before)
    assert holds_any(text, ["no", "a-secret"])
    assert holds_any(text.encode(), [b"a-secret"])
    assert not holds_any(text, ["secret-a"])
    assert not holds_any(text, [])
