"""What reviewers and guards find in a change."""

from typing import Literal

from msgspec import Struct


class Finding(Struct, frozen=True):
    severity: Literal["blocker", "major", "minor"]
    message: str


class Review(Struct, frozen=True):
    model: str
    findings: tuple[Finding, ...]

    @property
    def objections(self) -> tuple[Finding, ...]:
        """The findings that send a track back."""
        return tuple(finding for finding in self.findings if finding.severity != "minor")


class GuardFinding(Struct, frozen=True):
    rule: Literal["secret", "conflict_marker", "weakened_check"]
    path: str
    line: int
    message: str
