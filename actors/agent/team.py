"""An agent's line to the rest of its run: the notes for it, and for Dus its ad-hoc workers."""

from duscode.protocol import messages as m
from duscode.protocol.addresses import RUNNER
from duscode.protocol.plan import TrackPlan
from duscode.protocol.runs import Track, track_key
from duscode.supervisor.actor import Actor


class Team:
    """What it sends bears repeating, so a call that was cut off can simply be made again."""

    def __init__(self, actor: Actor, run: str, track: str) -> None:
        self._actor = actor
        self._run = run
        self._track = track
        self._spawned: dict[str, TrackPlan] = {}
        self.notes_read = 0
        """How many notes this turn has read, as its engine last said."""

    def notes_after(self, read: int) -> list[str]:
        track = self._actor.turn.load(track_key(self._run, self._track), Track)
        return track.notes[read:] if track else []

    def workers(self) -> dict[str, TrackPlan]:
        tracks = self._actor.turn.scan(track_key(self._run), Track)
        return {track.name: track.plan for track in tracks if track.ad_hoc} | self._spawned

    def spawn(self, plan: TrackPlan, *, frontier: bool) -> None:
        self._spawned[plan.name] = plan
        self._send(m.SpawnWorker(self._run, plan, frontier))

    def message(self, worker: str, key: str, text: str) -> None:
        self._send(m.MessageWorker(self._run, worker, key, text))

    def _send(self, message: m.OfRun) -> None:
        self._actor.turn.tell(RUNNER, message)
        self._actor.commit_so_far()
