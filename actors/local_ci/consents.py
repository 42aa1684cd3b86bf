"""The cards that come before others' code runs. Each holds up only what it is about."""

from msgspec.structs import replace

from duscode.actors.local_ci import agenda
from duscode.actors.verification.statuses import changed_checks_card
from duscode.protocol import messages as m
from duscode.protocol.bus.addresses import INBOX, LOCAL_CI
from duscode.protocol.inbox.cards import Answer, Choice, Question, card_id
from duscode.protocol.shipping.local_ci import Consent, LocalCiState, Survey, Target
from duscode.protocol.turn import Turn
from duscode.protocol.wording import listed

MOST_OPEN_CARDS = 20
_UNCONFINED = "no-sandbox"
_OWN_CHECKS = "/checks"
_ALLOW = "allow"
_FAILED = Choice("skip", "Leave it failed")


class Consents:
    def __init__(self, turn: Turn, state: LocalCiState) -> None:
        self._turn = turn
        self._state = state

    def allows(self, target: Target) -> bool:
        consent = self._state.consents.get(target.key)
        return bool(consent and consent.about == target.commit and consent.given)

    def holds_back(self, target: Target) -> bool:
        return target.key in self._state.consents and not self.allows(target)

    def ask_about(self, target: Target, survey: Survey) -> None:
        """Past the limit it waits, with no card, until another is closed."""
        card = len(self._state.open_cards) < MOST_OPEN_CARDS and self._ask(
            _stranger(target, survey)
        )
        self._state.consents[target.key] = Consent(
            target.commit, card or "", None if card else False
        )

    def counts(self, target: Target, altered: list[str]) -> bool:
        """Whether its pass counts though it changes the checks. The first call asks."""
        consents, key = self._state.consents, target.key + _OWN_CHECKS
        if key not in consents or consents[key].about != target.commit:
            assert target.number
            card = changed_checks_card(target.number, target.commit, altered, target.url, _FAILED)
            consents[key] = Consent(target.commit, self._ask(card))
        return bool(consents[key].given)

    def lacks_a_sandbox(self, survey: Survey) -> bool:
        """True until the owner allows checks without one."""
        if survey.terms.confinement != "unavailable":
            return False
        if _UNCONFINED not in self._state.consents:
            self._state.consents[_UNCONFINED] = Consent("", self._ask(_unconfined(survey)))
        return not self._state.consents[_UNCONFINED].given

    def take(self, answer: Answer) -> bool:
        """Whether it is a yes that still applies."""
        consents = self._state.consents
        if not (key := next((k for k in consents if consents[k].card == answer.card), None)):
            return False
        consent = consents[key]
        consent.given = answer.choice == _ALLOW
        if consent.given and key.endswith(_OWN_CHECKS):
            agenda.reopen(self._state, lambda settled: settled.commit == consent.about)
        return consent.given

    def keep_to(self, survey: Survey) -> None:
        """A new head voids a card, and an answer."""
        live = {pull.key: pull.commit for pull in survey.pulls}
        live |= {_UNCONFINED: ""} if survey.terms.confinement == "unavailable" else {}
        has_room = len(self._state.open_cards) < MOST_OPEN_CARDS
        for key, consent in list(self._state.consents.items()):
            if live.get(key.removesuffix(_OWN_CHECKS)) != consent.about or (
                has_room and not consent.card
            ):
                self._drop(key)

    def forget(self, given: bool | None) -> None:
        """With None the open cards, and with False the refusals."""
        for key, consent in list(self._state.consents.items()):
            if consent.given is given:
                self._drop(key)

    def _drop(self, key: str) -> None:
        if (consent := self._state.consents.pop(key)).given is None:
            self._turn.tell(INBOX, m.Withdraw(consent.card, LOCAL_CI))

    def _ask(self, question: Question) -> str:
        key = f"{LOCAL_CI}/{self._state.next_ticket()}"  # The inbox would repeat an earlier answer.
        self._turn.tell(INBOX, m.Ask(replace(question, key=key), LOCAL_CI, None))
        return card_id(None, key)


def _stranger(target: Target, survey: Survey) -> Question:
    assert target.author
    terms, rules = survey.terms, survey.terms.settings.sandbox_rules
    source = "a fork" if target.fork else "someone without write access"
    where = "in the sandbox" if terms.confinement == "sandbox" else "with no sandbox, as you"
    steps = {"set-up, with the network": survey.suite.setup, **survey.suite.checks}
    lines = [
        f"Title: {target.title}",
        f"By: {target.author.login}",
        f"Read the change first: {target.url}",
        f"It would run on this machine, {where}:",
        *(f"  {name}: {command}" for name, command in steps.items() if command),
    ]
    if rules and rules.pass_env:
        lines.append(f"It could read {listed(rules.pass_env)} (sandbox.passEnv).")
    return Question(
        "",
        "untrusted_code",
        f"Pull request {target.number} comes from {source}. May Local CI run its commit "
        f"{target.commit}?",
        (Choice("skip", "Do not run it"), Choice(_ALLOW, "Run this commit, and no later one")),
        "\n".join(lines),
    )


def _unconfined(survey: Survey) -> Question:
    return Question(
        "",
        "no_sandbox",
        "Local CI has no working sandbox. Whatever anyone pushes would run as you, within reach "
        "of your files and your token. Run it all the same?",
        (
            Choice("wait", "No; Local CI starts once the sandbox works"),
            Choice(_ALLOW, "Run this project's checks without a sandbox"),
        ),
        survey.terms.sandbox_problem,
    )
