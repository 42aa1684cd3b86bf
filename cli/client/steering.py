"""What a client does to a run that exists: brings its terms up to date, resumes it, answers it."""

import contextlib
import time
from pathlib import Path

from msgspec.structs import replace

from duscode.cli.terminal import open_terminal
from duscode.cli.workspace import Workspace
from duscode.protocol.bus.addresses import INBOX, RUNNER, finishing_scope
from duscode.protocol.bus.children import Revoke
from duscode.protocol.bus.frames import Commit
from duscode.protocol.conversation import Conversation
from duscode.protocol.errors import DuscodeError, UsageError
from duscode.protocol.inbox.cards import OPEN_CARDS, Answer, Card, OpenCard, answer_key
from duscode.protocol.inbox.notices import Suggestion, TakeUp
from duscode.protocol.messages import Amend, Reply, Resume, Stop
from duscode.protocol.report import open_cards
from duscode.protocol.runs import Run, Track, terms_key, track_key
from duscode.protocol.sessions import Entry
from duscode.protocol.settings import Mode
from duscode.protocol.shipping.shipment import HOSTS_SCOPE, LOGIN_CARD
from duscode.protocol.terms import Terms

_STOP_SECONDS = 15


def working_scopes(run: Run) -> list[str]:
    """The parts of a run that should be at work, and so need an environment."""
    finishing = run.finishing and (run.finishing.state == "under_way" or run.finishing.closing)
    scopes = [] if run.ended or run.stopped else [run.id]
    return [*scopes, finishing_scope(run.id)] if finishing else scopes


def current_terms(
    workspace: Workspace,
    run: Run,
    mode: Mode | None = None,
    budget: float | None = None,
    *,
    finishing: bool = False,
) -> Terms:
    """The run's terms under today's settings. One that still has its environment keeps that."""
    before, live = workspace.terms(run.id), workspace.live()
    if mode and not run.session and (mode == "plan") != (before.mode == "plan"):
        raise UsageError("A run cannot move into or out of Plan mode. Start a new one.")
    mode, budget = mode or before.mode, before.budget_usd if budget is None else budget
    admission = workspace.admission.for_run(run.base.commit, before)
    settings = admission.settings
    if budget == before.settings.run_budget_usd == before.budget_usd:
        budget = settings.run_budget_usd
    if live and run.id in live.lent:
        return admission.amended(before, run.base.commit, mode, budget)
    tracks = workspace.history.scan(track_key(run.id), Track)
    needs_model = bool(before.models and not finishing) and not all(t.is_over for t in tracks)
    return admission.terms(run.base.commit, mode, budget, needs_model=needs_model, before=before)


def resume(
    workspace: Workspace,
    run: Run,
    terms: Terms,
    seconds: float | None,
    *,
    detached: bool,
    behind: tuple[str, ...] = (),
) -> None:
    workspace.connect()
    _drop_refused_login(workspace, run.id)
    before = workspace.history.load(terms_key(run.id), Terms)
    if before and before.budget_usd != terms.budget_usd:
        _forget_raised_budget(workspace, run.id)
    deadline, terminal = seconds and time.time() + seconds, open_terminal()
    order = Resume(run.id, terms, deadline, detached, not terminal, terminal, behind)
    workspace.deliver(RUNNER, order)
    wake(workspace, run.id)


def _forget_raised_budget(workspace: Workspace, run: str) -> None:
    """A budget that the owner names stands, whatever a card has raised the last one to."""
    from duscode.actors.drivers.store.ledger import Ledger, run_account  # Slow to import.

    with contextlib.closing(Ledger(Path(workspace.places.user_state))) as ledger:
        ledger.forget_raise(run_account(workspace.places, run))


def wake(workspace: Workspace, run: str) -> None:
    """Lend this command's environment to the parts of the run that should be at work."""
    scopes = working_scopes(facts := workspace.run(run))
    for scope in [*scopes, *([HOSTS_SCOPE] if facts.ship and run in scopes else [])]:
        workspace.lend(scope)
    # A stop that came between the look and the loan had nothing to revoke.
    if stopped := set(scopes).difference(working_scopes(workspace.run(run))):
        workspace.send(Commit(orders=[Revoke(scope) for scope in stopped]))


def stop(workspace: Workspace, run: str, reason: str) -> None:
    """Returns once none of the run's processes is left."""
    workspace.connect()
    workspace.deliver(RUNNER, Stop(run, reason))
    deadline = time.monotonic() + _STOP_SECONDS
    while (live := workspace.live()) and any(p.scope == run and p.pid for p in live.processes):
        if time.monotonic() > deadline or not workspace.run(run).stopped:
            raise DuscodeError(f"Run {run} is still at work. `dus down` ends everything.")
        time.sleep(0.01)


def wait_for_end(workspace: Workspace, prefix: str) -> None:
    """Returns once no actor whose name starts so has a process."""
    deadline = time.monotonic() + _STOP_SECONDS
    while (live := workspace.live()) and time.monotonic() < deadline:
        if not any(p.name.startswith(prefix) for p in live.processes):
            return
        time.sleep(0.01)


def answer_card(workspace: Workspace, card: Card, answer: Answer) -> None:
    """The owner may have changed a setting to mend what the card is about, so those go first."""
    answer, run = _masked(workspace, answer), workspace.run(card.run) if card.run else None
    if answer.choice == "revise" and answer.text.strip() and run and run.session:
        Conversation(workspace.places, run.session).add(Entry("owner", answer.text))
    carries_on = run and answer.choice != "stop"
    terms = (
        current_terms(workspace, run, finishing=card.kind == "merge")
        if run and carries_on
        else None
    )
    workspace.connect()
    # An approval is for what it showed. New terms would withdraw its card before the answer.
    if run and terms and card.kind not in ("approval", "budget", "provider", "merge", "workers"):
        workspace.deliver(RUNNER, Amend(run.id, terms))
    if run and card.kind == LOGIN_CARD:
        _drop_refused_login(workspace, run.id)
    entry = workspace.history.load(OPEN_CARDS + card.id, OpenCard)
    workspace.deliver(INBOX, Reply(answer))
    for each in filter(None, entry.runs if entry else [card.run]):
        workspace.settle(RUNNER)
        wake(workspace, each)


def require_counted(workspace: Workspace, card: Card, answer: Answer) -> None:
    counted = workspace.history.load(answer_key(card.run, card.id), Answer)
    if answer.choice != "stop" and (not counted or counted.choice != answer.choice):
        raise DuscodeError(f"Card {card.id} was settled another way just now. See `dus status`.")


def take_up(workspace: Workspace, suggestion: Suggestion, answer: Answer) -> None:
    """Returns once the answer has had its effect, if it is the inbox that acts on it."""
    from duscode.actors.knowledge import offers  # Slow to import.
    from duscode.actors.knowledge.library import Library

    offers.check(Library(workspace.places, workspace.inherited), suggestion, answer)
    workspace.connect()
    workspace.deliver(INBOX, TakeUp(_masked(workspace, answer)))
    if suggestion.reply_to == INBOX:
        workspace.settle(INBOX)


def _masked(workspace: Workspace, answer: Answer) -> Answer:
    return replace(answer, text=answer.text and workspace.admission.mask(answer.text))


def _drop_refused_login(workspace: Workspace, run: str) -> None:
    """The run's environment holds a token that the host refuses, so it takes this command's."""
    if any(entry.card.kind == LOGIN_CARD for entry in open_cards(workspace.history, run)):
        workspace.send(Commit(orders=[Revoke(run)]))
