"""The question that the predictor asks, and what can be used of the reply."""

import contextlib
import posixpath
from collections import Counter
from collections.abc import Sequence
from typing import Any

import msgspec
from msgspec.structs import replace

from duscode.actors.agent.templates import render
from duscode.protocol.plan_checks import is_sound_pattern
from duscode.protocol.queue.messages import Prediction
from duscode.protocol.queue.requests import ANY_FILE, Request
from duscode.protocol.scope import normalise
from duscode.protocol.wording import one_line

_MOST_LISTED = 1500
_MOST_FILES = 50
_LONGEST_REQUEST = 2000


def question(requests: Sequence[Request], asked: Sequence[int], paths: Sequence[str]) -> str:
    texts = [(request, one_line(request.text, _LONGEST_REQUEST)) for request in requests]
    return render("prediction_request.md", requests=texts, asked=asked, listing=_listing(paths))


def predictions_in(reply: str) -> tuple[Prediction, ...]:
    """Those that are whole and sound, from a JSON list with any words around it."""
    rows: list[Any] = []
    with contextlib.suppress(ValueError, RecursionError):
        rows = msgspec.json.decode(reply[reply.index("[") : reply.rindex("]") + 1], type=list)
    return tuple(filter(None, map(_usable, rows)))


def _usable(row: object) -> Prediction | None:
    try:
        prediction = msgspec.convert(row, Prediction, strict=False)
    except ValueError:
        return None
    files = tuple(dict.fromkeys(map(normalise, prediction.files)))
    sound = len(files) <= _MOST_FILES and all(map(is_sound_pattern, files))
    return replace(prediction, files=files if sound and not {".", "**"} & {*files} else ANY_FILE)


def _listing(paths: Sequence[str]) -> list[str]:
    """Every file, or for a large project its largest folders."""
    if len(paths) <= _MOST_LISTED:
        return list(paths)
    folders = Counter(map(posixpath.dirname, paths)).most_common(_MOST_LISTED)
    return [f"{folder or '.'}/ ({count} files)" for folder, count in sorted(folders)]
