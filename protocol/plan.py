"""A plan: the tracks that a request is split into."""

from msgspec import Struct


class TrackPlan(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    name: str
    builds: str
    files: tuple[str, ...]
    title: str = ""
    done: str = ""
    try_it: str = ""
    waits_for: tuple[str, ...] = ()
    one_at_a_time: bool = False
    command: str | None = None
    """Run this in place of an agent."""


class Plan(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    tracks: tuple[TrackPlan, ...]
    title: str = ""
    shared_files: tuple[str, ...] = ()
    steps: tuple[str, ...] = ()
    """The plan in plain words."""
