"""What the shell offers on Tab. It only reads: no supervisor starts, and nothing is printed."""

import contextlib
from argparse import Action, ArgumentParser, Namespace
from collections.abc import Callable, Mapping

import argcomplete
from argcomplete.completers import DirectoriesCompleter, FilesCompleter

Offers = Mapping[str, str]
"""Each word, and what it stands for."""


def complete(parser: ArgumentParser) -> None:
    """Answers the shell, and exits."""
    argcomplete.autocomplete(
        parser,
        always_complete_options=False,
        default_completer=_offer,  # type: ignore[arg-type]
    )


def _offer(*, prefix: str, action: Action, parsed_args: Namespace, **_: object) -> Offers:
    if action.metavar in ("FILE", "DIR"):
        paths = FilesCompleter() if action.metavar == "FILE" else DirectoriesCompleter()
        return dict.fromkeys(paths(prefix=prefix), "")
    from duscode.cli.terminal import safe
    from duscode.protocol.errors import DuscodeError
    from duscode.protocol.wording import one_line

    with contextlib.suppress(DuscodeError, OSError):
        offers = _BY_METAVAR.get(str(action.metavar), lambda _: {})(parsed_args)
        return {word: safe(one_line(about, 60)) for word, about in offers.items()}
    return {}


def _runs(_: Namespace) -> Offers:
    from duscode.cli.workspace import Workspace

    return {run.id: run.title for run in Workspace().runs()}


def _runs_or_verify(given: Namespace) -> Offers:
    first = {} if given.words else {"verify": "check the pull request now"}
    return {**first, **_runs(given)}


def _tracks(given: Namespace) -> Offers:
    from duscode.cli.workspace import Workspace
    from duscode.protocol.runs import Track, track_key

    workspace = Workspace()
    tracks = workspace.history.scan(track_key(workspace.run(given.run).id), Track)
    return {track.name: "" for track in tracks}


def _sessions(_: Namespace) -> Offers:
    from duscode.cli.workspace import Workspace
    from duscode.protocol.sessions import Session, session_key

    return {each.id: each.title for each in Workspace().history.scan(session_key(""), Session)}


def _questions() -> dict[str, tuple[str, Offers]]:
    """The text and the choices of each open card and suggestion."""
    from duscode.cli.workspace import Workspace
    from duscode.protocol.inbox.cards import Card
    from duscode.protocol.inbox.notices import Suggestion, open_suggestions
    from duscode.protocol.report import open_cards

    history = Workspace().history
    asked: list[Card | Suggestion] = [each.card for each in open_cards(history)]
    asked += [each.suggestion for each in open_suggestions(history)]
    return {
        each.id: (
            each.question if isinstance(each, Card) else each.text,
            {choice.id: choice.label for choice in each.choices},
        )
        for each in asked
    }


def _cards(_: Namespace) -> Offers:
    return {name: text for name, (text, _) in _questions().items()}


def _choices(given: Namespace) -> Offers:
    named = (choices for name, (_, choices) in _questions().items() if name.startswith(given.card))
    return next(named, {})


def _keys(_: Namespace) -> Offers:
    from duscode.protocol.settings_keys import NAME, every_key

    return {str(key): "" for key in every_key() if NAME not in key.path}


def _values(given: Namespace) -> Offers:
    from msgspec import inspect

    from duscode.protocol.settings_keys import find_key

    words: list[object] = []
    for kind in key.kinds if (key := find_key(given.key or "")) else ():
        words += kind.values if isinstance(kind, inspect.LiteralType) else ()
        words += ("true", "false") if isinstance(kind, inspect.BoolType) else ()
    return dict.fromkeys(map(str, words), "")


def _branches(_: Namespace) -> Offers:
    from duscode.actors.drivers.git import Git
    from duscode.cli.workspace import Workspace

    names = Git(Workspace().places.git_dir).text("for-each-ref", "--format=%(refname:short)")
    return dict.fromkeys(names.split(), "")


_BY_METAVAR: dict[str, Callable[[Namespace], Offers]] = {
    "RUN": _runs,
    "[verify] RUN": _runs_or_verify,
    "TRACK": _tracks,
    "SESSION": _sessions,
    "CARD": _cards,
    "CHOICE": _choices,
    "KEY": _keys,
    "VALUE": _values,
    "REV": _branches,
}
