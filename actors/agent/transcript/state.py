"""Folds a transcript's lines into the state from which an agent goes on."""

import os
from dataclasses import dataclass, field
from pathlib import Path

import msgspec
from pydantic_ai.messages import (
    ModelMessage,
    ModelMessagesTypeAdapter,
    ModelRequest,
    ModelResponse,
    ToolCallPart,
    ToolReturnPart,
    UserPromptPart,
)

from duscode.actors.agent.assignment import Ending
from duscode.actors.agent.limits.progress import WINDOW, Use, use_of
from duscode.actors.agent.transcript.lines import (
    VERSION,
    Answered,
    Began,
    Briefed,
    Compacted,
    Decided,
    Dozed,
    Ended,
    Faulted,
    Joined,
    OfInstalled,
    Opened,
    Paid,
    Record,
    Reminded,
    Reported,
    Requested,
    Restricted,
    Returned,
    Started,
    Steered,
    Told,
)
from duscode.protocol.errors import DuscodeError, NewerFormat

INTERRUPTED = (
    "Interrupted: Duscode stopped while this was under way, so it may have taken effect in whole, "
    "in part or not at all. It was not run again. Look at the files before you go on."
)
_NOT_RUN = "Not run: the turn ended before this call."
_DECODER: msgspec.json.Decoder[Record] = msgspec.json.Decoder(Record)


@dataclass
class Turn:
    name: str = ""
    steps: int = 0
    seconds: float = 0
    """Time spent in model calls and commands. Waits do not count."""
    reminders: int = 0
    """Reminders since the last tool call."""
    notes: list[str] = field(default_factory=list)
    uses: list[Use] = field(default_factory=list)
    restriction: str = ""
    """The text of the read-only skill that is in use."""
    steering: str = ""
    steered_at: int = 0
    """How many of them came before the owner last sent it another way."""
    model: str = ""
    """The one that the owner chose for the rest of the turn."""
    faults: dict[str, int] = field(default_factory=dict)

    @property
    def uses_since_steering(self) -> list[Use]:
        return self.uses[max(self.steered_at, len(self.uses) - WINDOW) :]


class Transcript:
    """Loading the file and adding to it go through one fold, so a resumed agent is the same."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.messages: list[ModelMessage] = []
        self.prompts: list[str] = []
        """Those of the latest request."""
        self.request = ""
        self.earlier: list[tuple[str, Ending | None]] = []
        """Each request before it, and how that ended."""
        self.endings: dict[str, Ending] = {}
        self.turn = Turn()
        self.open_calls: list[ToolCallPart] = []
        self.started = False
        self.dozed: Dozed | None = None
        self.calls_closed = 0
        self.reply: ModelResponse | None = None
        """The model's latest reply, until it is due to speak again."""
        self.cut_replies = 0
        self.paid: Paid | None = None
        self.result = Returned("")
        """That of the latest call."""
        self.session = ""
        self.session_usd = 0.0
        self.briefed = ""
        self._load()

    def add(self, record: Record, reply: ModelResponse | None = None) -> None:
        """`reply` is the reply that an `Answered` stands for, as it came."""
        flags = os.O_WRONLY | os.O_APPEND | os.O_CREAT
        with open(os.open(self.path, flags, 0o600), "ab") as file:
            file.write(msgspec.json.encode(record) + b"\n")
            file.flush()
            os.fsync(file.fileno())
        self._fold(record, reply)

    def _load(self) -> None:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        content = self.path.read_bytes() if self.path.exists() else b""
        *lines, torn = content.split(b"\n")
        for number, line in enumerate(lines, 1):
            try:
                self._fold(_DECODER.decode(line))
            except (ValueError, IndexError) as error:
                raise DuscodeError(
                    f"Line {number} of the conversation in {self.path} cannot be read: {error}. "
                    "Move the file away, and the agent starts afresh with its files as they are."
                ) from None
        if torn:
            os.truncate(self.path, len(content) - len(torn))
        if not lines:
            self.add(Opened(VERSION))

    def _fold(self, record: Record, reply: ModelResponse | None = None) -> None:
        match record:
            case Opened(version) if version > VERSION:
                raise NewerFormat(self.path)
            case Began(prompt=prompt):
                while self.open_calls:
                    begun = self.started or self.dozed
                    self._close(Returned(INTERRUPTED if begun else _NOT_RUN, failed=True))
                self._begin(record)
                self._tell(UserPromptPart(prompt))
            case Answered(raw, paid):
                self._hear(reply or ModelMessagesTypeAdapter.validate_json(bytes(raw))[0])
                self._count(paid)
            case Started():
                self.started = True
            case Dozed():
                self.started, self.dozed = False, record
            case Returned():
                self._close(record)
            case Reminded(text):
                self.turn.reminders += 1
                self._tell(UserPromptPart(text))
            case Told(notes):
                self.turn.notes += notes
                self._tell(UserPromptPart("\n\n".join(notes)))
            case Steered(text, model):
                self.turn.steering, self.turn.steered_at = text, len(self.turn.uses)
                self.turn.model = model or self.turn.model
                self._tell(UserPromptPart(text))
            case Compacted(text, paid):
                self.messages = []
                self._tell(UserPromptPart(text))
                self._count(paid)
            case Ended(ending):
                self.endings[self.turn.name] = ending
            case Restricted(text):
                self.turn.restriction = text
            case Joined() | Briefed() | Requested() | Decided() | Reported() | Faulted():
                self._fold_installed(record)

    def _begin(self, began: Began) -> None:
        if self.prompts and began.request != self.request:
            self.earlier.append((self.prompts[0], self.endings.get(self.turn.name)))
            self.prompts, self.paid = [], None
        self.request, self.turn = began.request, Turn(began.turn)
        self.prompts.append(began.prompt)

    def _fold_installed(self, record: OfInstalled) -> None:
        match record:
            case Joined(session):
                self.session, self.session_usd = session, self.session_usd if session else 0
            case Briefed(digest):
                self.briefed = digest
            case Requested(name, arguments):
                self._hear(ModelResponse([ToolCallPart(name, arguments, f"c{self.calls_closed}")]))
            case Faulted(fault, times):
                self.turn.faults[fault] = times
            case Decided():
                self.calls_closed += 1
            case Reported(paid, steps, total, use):
                self.turn.uses += [use] if use else []
                self.paid = paid
                self.session_usd = self.session_usd if total is None else total
                self.turn.steps += steps
                self.turn.seconds += paid.seconds

    def _hear(self, reply: ModelMessage) -> None:
        if not isinstance(reply, ModelResponse):
            raise ValueError("it is not a model's reply")
        self.reply, self.open_calls = reply, reply.tool_calls
        self.cut_replies += reply.finish_reason == "length"
        if reply.tool_calls or (reply.text or "").strip():
            self.messages.append(reply)

    def _count(self, paid: Paid | None) -> None:
        self.paid = paid or self.paid
        self.turn.steps += 1
        self.turn.seconds += paid.seconds if paid else 0

    def _close(self, result: Returned) -> None:
        call, turn, self.result = self.open_calls.pop(0), self.turn, result
        if call.tool_name != "check_job":  # Waiting for a job is no circle.
            changed, ran = result.changed, self.started and not result.changed
            made = use_of(
                signature(call), result.text, failed=result.failed, changed=changed, ran=ran
            )
            turn.uses.append(made)
        turn.seconds, turn.reminders = turn.seconds + result.seconds, 0
        self.started, self.dozed, self.calls_closed = False, None, self.calls_closed + 1
        if result.ending:
            self.endings[turn.name] = result.ending
        self._tell(ToolReturnPart(call.tool_name, result.text, call.tool_call_id))

    def _tell(self, part: UserPromptPart | ToolReturnPart) -> None:
        """The results of one reply's calls share a message, as providers require."""
        last = self.messages[-1] if self.messages else None
        if isinstance(last, ModelRequest) and isinstance(part, ToolReturnPart):
            self.messages[-1] = ModelRequest([*last.parts, part])
        else:
            self.messages.append(ModelRequest([part]))
        if not self.open_calls:
            self.reply = None


def signature(call: ToolCallPart) -> str:
    return f"{call.tool_name} {call.args_as_json_str()}"
