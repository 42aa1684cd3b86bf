"""The plainest engine: the owner's own command, run in place of an agent."""

from collections.abc import Callable

import msgspec

from duscode.actors.agent.assignment import GaveUp, Replied
from duscode.actors.agent.rounds.job_actor import JobActor
from duscode.actors.agent.rounds.round_files import RoundFiles
from duscode.actors.drivers.copies.copy import CopyError
from duscode.actors.drivers.shell.job import Killed
from duscode.actors.drivers.shell.shell import Ran, Shell
from duscode.actors.drivers.store.records import write_whole
from duscode.protocol.wording import one_line

_REPORT_CHARACTERS = 2000


def run_command(
    actor: JobActor, files: RoundFiles, shell: Shell, brief: str, prepare: Callable[[], None]
) -> Replied | GaveUp:
    """A command that ended is not run again. One that was cut off starts its round afresh."""
    track = actor.job.track
    assert track.plan.command
    record = actor.track_log.path.with_name(f"{track.name}.round-{track.round}.json")
    if record.exists():
        if ended := record.read_bytes():
            return _ending(msgspec.json.decode(ended, type=Ran))
        files.go_back_to_start()
    record.touch()
    prepare()
    actor.show(one_line(actor.masker.mask(track.plan.command), 80))
    ran = shell.run_anywhere(
        track.plan.command,
        log=actor.track_log.path,
        timeout=actor.terms.settings.check_timeout_seconds,
        stdin=brief.encode(),
        variables={
            "DUS_TRACK": track.name,
            "DUS_ROUND": str(track.round),
            "DUS_ATTEMPT": str(actor.attempt),
        },
        owners=True,
        on_activity=actor.show,
    )
    if ran.was_killed:
        raise Killed("its command was killed, as happens when memory runs out")
    if ran.problem:
        raise CopyError(f"a command could not start: {ran.problem}")
    if ran.sandbox_hint:
        actor.notice("blocked", ran.sandbox_hint)
    write_whole(record, msgspec.json.encode(ran))
    return _ending(ran)


def _ending(ran: Ran) -> Replied | GaveUp:
    output = ran.output[-_REPORT_CHARACTERS:].strip()
    if ran.exit_code == 0:
        return Replied(output)
    how = "timed out (checkTimeoutSeconds)" if ran.timed_out else f"ended with exit {ran.exit_code}"
    last = one_line(output.rpartition("\n")[2], 120)
    said = f" ({last})" if last else ""
    hint = f". {ran.sandbox_hint}" if ran.sandbox_hint else ""
    return GaveUp(f"its command {how}{said}{hint}\n\n{output}")
