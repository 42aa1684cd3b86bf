import json

import pytest

from duscode.actors.predictor.wording import predictions_in, question
from duscode.protocol.queue.messages import Prediction
from duscode.protocol.queue.requests import Request


@pytest.mark.parametrize(
    "reply", ["", "Done.", "] [", "[1, null, {}]", "[" * 100_000 + "]"], ids=len
)
def test_a_reply_with_no_prediction_gives_none(reply):
    assert predictions_in(reply) == ()


def test_sound_rows_are_kept_and_doubtful_files_count_as_any():
    rows = [
        {"request": "1", "files": ["./src/a.py", "src/a.py"], "migration": True, "more": 1},
        {"request": 2, "files": "a.py"},
        {"request": 3, "files": ["a.py", "../b.py"]},
        {"request": 4, "files": ["a.py", "."]},
    ]
    assert predictions_in(f"Here:\n```json\n{json.dumps(rows)}\n```") == (
        Prediction(1, ("src/a.py",), migration=True),
        Prediction(3, ("**",)),
        Prediction(4, ("**",)),
    )


def test_a_large_project_is_listed_by_its_folders():
    requests = [Request("One", "", 1), Request("Two\nlines", "", 2)]
    asked = question(requests, [2], [f"src/{n % 2}/{n}.py" for n in range(5000)])
    assert "src/0/ (2500 files)\nsrc/1/ (2500 files)\n" in asked
    assert "1. One\n2. (predict) Two lines\n" in asked
