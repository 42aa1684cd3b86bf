"""Takes one step, and turns whatever stops it into a trouble that says the way forward."""

from typing import assert_never

from duscode.actors.drivers.git import branches
from duscode.actors.drivers.hosts.troubles import trouble_of
from duscode.actors.shipper.clerk import (
    committing,
    hooked_change,
    looking,
    merges,
    unpushed,
    writing,
)
from duscode.actors.shipper.clerk.desk import Desk
from duscode.protocol.errors import DuscodeError
from duscode.protocol.settings_files import write_private
from duscode.protocol.shipping import steps


def take(desk: Desk, step: steps.Step) -> steps.Outcome:
    try:
        return _take(desk, step) or steps.Finished()
    except DuscodeError as error:
        return trouble_of(error, desk.mask)


def _take(desk: Desk, step: steps.Step) -> steps.Outcome | None:
    match step:
        case steps.Gather():
            return committing.gather(desk, step)
        case steps.Commit():
            return committing.commit(desk, step)
        case steps.Look():
            return looking.look(desk, step)
        case steps.CatchUp():
            if not desk.git.resolve(ref := f"refs/heads/{desk.branch}"):
                desk.git.run("update-ref", ref, step.new, "")
            elif blocked := branches.follow(desk.terms.places, desk.branch, step.old, step.new):
                return steps.Trouble("git", f"{desk.branch} cannot move: {blocked.reason}")
        case steps.Vet():
            return unpushed.vet(desk, step)
        case steps.RunHooks():
            return hooked_change.run(desk, step)
        case steps.Push():
            writing.push(desk, step)
        case steps.Describe():
            return writing.describe(desk, step)
        case steps.Respond():
            writing.respond(desk, step)
        case steps.Rerun():
            return writing.rerun(desk, step)
        case steps.Nudge():
            committing.nudge(desk, step)
        case steps.PostStatuses():
            writing.post_statuses(desk, step)
        case steps.DraftCi():
            return committing.draft_ci(desk, step)
        case steps.SaveSetting():
            write_private(desk.terms.places, step.key, step.value)
        case steps.Merge():
            return merges.merge(desk, step)
        case steps.Confirm():
            return merges.confirm(desk, step)
        case steps.Diagnose():
            raise TypeError("Logs are the log reader's.")
        case _:
            assert_never(step)
    return None
