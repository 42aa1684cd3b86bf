"""A reviewer's process: one review, with no memory of any before it."""

from duscode.actors.agent.assignment import GaveUp, Halted, Reviewed
from duscode.actors.agent.diffs import shortened
from duscode.actors.agent.rounds import briefs
from duscode.actors.agent.rounds.job_actor import JobActor
from duscode.actors.drivers.copies.pool import clean_copy
from duscode.actors.drivers.git import Git
from duscode.actors.drivers.models.tiers import NO_MODEL
from duscode.actors.knowledge.library import Library
from duscode.actors.reviewer.learning import learn
from duscode.protocol import messages as m
from duscode.protocol.findings import Review
from duscode.protocol.runs import Snapshot

LONGEST_DIFF = 150_000


class Reviewer(JobActor):
    def do(self) -> m.OfTrack:
        track, models = self.job.track, self.terms.models
        assert track.snapshot
        if not models:
            return m.Unable(*self.ticket, NO_MODEL)
        prompt = briefs.for_review(self.job, self._diff(track.snapshot))
        conversation = f"review-{track.round}.{track.turns}-{track.reviews_tried}"
        with clean_copy(self.places, track.snapshot.change.commit) as copy:
            ending = self.converse("reviewer", models.reviewer, conversation, prompt, copy, None)
        match ending:
            case Reviewed(findings):
                if self.terms.settings.lessons:
                    library = Library(self.places, self.environment)
                    learn(self.turn, library, self.job.run, track.name, ending)
                return m.Reviewed(*self.ticket, Review(models.reviewer, findings))
            case Halted(reason):
                return m.Halted(*self.ticket, reason)
        reason = ending.reason if isinstance(ending, GaveUp) else "it gave no findings"
        return m.Unable(*self.ticket, f"its reviewer did not finish: {self.masker.mask(reason)}")

    def _diff(self, snapshot: Snapshot) -> str:
        git, trees = Git(self.places.git_dir), (snapshot.base.tree, snapshot.change.tree)
        diff = git.text("diff-tree", "-r", "-M", "-p", *trees)
        if len(diff) <= LONGEST_DIFF:
            return diff
        summary = git.text("diff-tree", "-r", "-M", "--stat=200", "--stat-count=500", *trees)
        note = "[The diff is too long to show whole. Read the rest of these files with your tools.]"
        return f"{shortened(diff, LONGEST_DIFF)}\n{note}\n{summary}"
