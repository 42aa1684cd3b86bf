"""Set-up and checks for a Cargo package or workspace."""

import re

from duscode.actors.drivers.toolchains.detection.practice import Practice, Use
from duscode.actors.drivers.toolchains.project import Project, Proposal

MANIFESTS = ("Cargo.toml",)


def propose(project: Project, practice: Practice, folder: str) -> Proposal | None:
    manifest = project.first(folder, *MANIFESTS)
    if not manifest:
        return None
    proposal = Proposal("rust", folder)
    if not project.has_tool("cargo"):
        return proposal.lacks("cargo", manifest, "get it from https://rustup.rs")
    workspace = " --workspace" if "workspace" in project.toml(manifest) else ""
    if lock := project.first(folder, "Cargo.lock"):
        proposal.install("cargo fetch --locked", f"{lock} exists")
    elif workspace or re.search(r"dependencies[].]", project.text(manifest)):
        proposal.install("cargo fetch && rm -f Cargo.lock", f"{manifest} has no lockfile")
    uses = practice.uses(folder, "cargo", "test")
    command = f"cargo test --offline --no-fail-fast{workspace}{_agreed(uses, '--all-features')}"
    proposal.check("test", command, f"{uses[0].source} runs it" if uses else f"{manifest} exists")

    def add(check: str, command: str, tool: str, component: str, source: str) -> None:
        if project.has_tool(tool):
            proposal.check(check, command, f"{source} runs it")
        else:
            proposal.lacks(tool, source, f"get it with `rustup component add {component}`")

    if uses := practice.uses(folder, "cargo", "clippy"):
        flags = _agreed(uses, "--all-targets", "--all-features")
        denies = any(re.search(r"(-D|--deny)[ =]?warnings", " ".join(u.arguments)) for u in uses)
        command = f"cargo clippy --offline{workspace}{flags}{' -- -D warnings' if denies else ''}"
        add("lint", command, "cargo-clippy", "clippy", uses[0].source)
    if uses := practice.uses(folder, "cargo", "fmt"):
        add("format", "cargo fmt --all --check", "cargo-fmt", "rustfmt", uses[0].source)
    return proposal


def _agreed(uses: list[Use], *flags: str) -> str:
    return "".join(f" {f}" for f in flags if uses and all(f in use.arguments for use in uses))
