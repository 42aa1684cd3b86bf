"""A git whose trees are sets of pieces. A piece is one round's work: `track:round:trait`."""

from typing import NamedTuple

from duscode.actors.drivers.git.branches import InTheWay, Moved
from duscode.actors.merge_train.candidate import Candidate
from duscode.protocol.checks import Revision
from duscode.protocol.runs import Rebase, Setback


class Piece(NamedTuple):
    track: str
    round: str
    trait: str

    def __str__(self):
        return ":".join(self)


def pieces(tree):
    return {Piece(*word.split(":")) for word in tree.split()}


def tree_of(some):
    return " ".join(sorted(map(str, some)))


class Repository:
    """Also the train's ground. What it does outlives a crash."""

    def __init__(self, world):
        self._world = world
        self.refs, self.commits, self.parents = {}, {}, {}

    def commit(self, tree, *parents):
        """As with git's timestamps, making the same commit again gives another id."""
        name = f"c{len(self.commits)}"
        self.commits[name], self.parents[name] = Revision(name, tree), parents
        return self.commits[name]

    def ancestors(self, commit):
        found, left = set(), [commit]
        while left:
            if (name := left.pop()) not in found:
                found.add(name)
                left += self.parents[name]
        return found

    def owner_commits(self, branch):
        tip, piece = self.refs[branch], Piece("owner", str(len(self.commits)), "good")
        self.refs[branch] = self.commit(tree_of(pieces(tip.tree) | {piece}), tip.commit)

    def tip(self, lineup):
        return self.refs[lineup.target]

    def build(self, lineup, parent, entry):
        ours, theirs = pieces(parent.tree), pieces(self.commits[entry.commit].tree)
        rebase = Rebase(parent, tree_of(ours | theirs))
        own = {piece.trait for piece in theirs if piece.track == entry.track}
        if "conflicts" in own and ours - theirs:
            conflict = Setback("conflict", "it has a conflict", rebase=rebase)
            return Candidate(entry, parent, rebase, None, conflict)
        merge = self.commit(rebase.tree, parent.commit, entry.commit)
        return Candidate(entry, parent, rebase, merge)

    def land(self, lineup, candidate, evidence):
        tip = self.refs[lineup.target]
        if tip != candidate.parent:
            return None if candidate.revision.commit in self.ancestors(tip.commit) else Moved()
        if self._world.mishap("in_the_way"):
            return InTheWay("your changes are in the way")
        self._world.watch.landing(lineup, candidate, evidence)
        self.refs[lineup.target] = candidate.revision
        return None
