"""What a client looks at before it starts a run."""

import msgspec

from duscode.cli.workspace import Workspace
from duscode.protocol.plan import Plan
from duscode.protocol.runs import Run, named_run_key
from duscode.protocol.terms import Terms
from duscode.protocol.wording import one_line


def run_with_key(workspace: Workspace, key: str | None) -> Run | None:
    holder = workspace.history.load(named_run_key(key), str) if key else None
    return workspace.run(holder) if holder else None


def is_still_open(workspace: Workspace, run: Run) -> bool:
    """As a pull request would be: unfinished, or holding work that the default branch lacks."""
    from duscode.actors.drivers.git.branches import holds  # A listing does not load git's library.

    git, target = workspace.admission.git, workspace.admission.default_branch
    if not run.ended:  # Unless it was a run of another repository that once had this path.
        return bool(git.resolve(f"{run.base.commit}^{{commit}}"))
    if run.head == run.base or not git.resolve(f"refs/heads/{run.branch}"):
        return False
    homes = [
        ref for ref in (f"refs/heads/{target}", f"refs/remotes/origin/{target}") if git.resolve(ref)
    ]
    return not any(holds(git, ref, run.head.commit) for ref in homes)


def latest_unmerged(workspace: Workspace) -> Run | None:
    """Of the last few runs with landed work, the newest that the default branch lacks."""
    landed = [run for run in workspace.runs() if run.branch and run.head != run.base]
    return next((run for run in landed[:10] if is_still_open(workspace, run)), None)


def notes_on(terms: Terms, plan: Plan | None) -> list[str]:
    """What the owner should know before trusting the result."""
    recipe, notes = terms.recipe, []
    commands = {**({"set-up": recipe.setup} if recipe.setup_detected else {}), **recipe.checks}
    if terms.settings.checks is None and commands:
        found = "; ".join(f"{name}: `{one_line(text or '')}`" for name, text in commands.items())
        notes.append(f"Detected {found}. `dus doctor` explains why.")
    if not recipe.checks and terms.mode != "plan":
        notes.append(
            "No checks were found, so nothing will be Verified. "
            "Name one with `dus config set checks.test COMMAND`."
        )
    if plan and not terms.models:
        notes.append("No model is set up, so no track is reviewed. `dus setup` chooses one.")
    tiers = msgspec.structs.astuple(terms.models) if terms.models else ()
    for name in dict.fromkeys(filter(None, tiers)):
        provider, _, model = name.partition(":")
        if (own := terms.settings.providers.get(provider)) and model not in own.prices:
            notes.append(f"{name} has no price under `providers`, so its cost may be missing.")
    if terms.confinement != "sandbox":
        why = terms.sandbox_problem or "The `sandbox` setting is off."
        notes.append(f"Commands and checks run with no sandbox. {why}")
    return notes
