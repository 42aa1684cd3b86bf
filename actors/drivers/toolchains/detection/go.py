"""Set-up and checks for a Go module or workspace."""

import re

from duscode.actors.drivers.toolchains.detection.practice import Practice
from duscode.actors.drivers.toolchains.project import Project, Proposal, argument

MANIFESTS = ("go.work", "go.mod")


def propose(project: Project, practice: Practice, folder: str) -> Proposal | None:
    manifest = project.first(folder, *MANIFESTS)
    # `./...` stops at a nested module, so each is tested apart, unless a workspace takes it in.
    if not manifest or (folder and f"./{folder}" in _used(project, "go.work")):
        return None
    nested = folder and project.first("", *MANIFESTS)
    if nested and not any(path.endswith("_test.go") for path in project.below(folder)):
        return None
    proposal = Proposal("go", folder)
    if not project.has_tool("go"):
        return proposal.lacks("go", manifest, "get it from https://go.dev/dl")
    modules = _used(project, manifest) if manifest.endswith("work") else []
    packages = " ".join(argument(f"{each}/...") for each in modules or ["."])
    if modules or re.search(r"^(require|toolchain)\b", project.text(manifest), re.M):
        proposal.install("go mod download", f"{manifest} names other modules")
    uses = practice.uses(folder, "go", "test")
    flags = [f for f in ("-race", "-short") if uses and all(f in use.arguments for use in uses)]
    # Without -v, go names no test that passed or was skipped.
    command = " ".join(["go test -v", *flags, packages])
    proposal.check("test", command, f"{uses[0].source} runs it" if uses else f"{manifest} exists")
    config = project.first(folder, *(f".golangci.{end}" for end in ("yml", "yaml", "toml", "json")))
    if config and project.has_tool("golangci-lint"):
        proposal.check("lint", "golangci-lint run", f"{config} configures it")
    elif config:
        proposal.lacks("golangci-lint", config, "get it from https://golangci-lint.run")
    if "lint" not in proposal.checks and (uses := practice.uses(folder, "go", "vet")):
        proposal.check("lint", f"go vet {packages}", f"{uses[0].source} runs it")
    return proposal


def _used(project: Project, workspace: str) -> list[str]:
    found = re.findall(r"^(?:use)?[ \t]+(\.\S*)", project.text(workspace), re.M)
    return [module.rstrip("/") for module in found]
