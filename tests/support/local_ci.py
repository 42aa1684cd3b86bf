"""Local CI in one process: its real lifecycle, scout, checker, drivers and git.

A check fails for each `.txt` file that holds the word `bad`, as a test of that name, and as a whole
where two hold `clash`. While `held`, no check ends.
"""

import itertools
from types import SimpleNamespace

from duscode.actors.drivers.git import Git
from duscode.actors.inbox.notice_board import NoticeBoard, ToNoticeBoard
from duscode.actors.local_ci import actor, scouting
from duscode.cli.pages import local_ci as local_ci_pages
from duscode.protocol import messages as m
from duscode.protocol.bus.addresses import CHECKER, INBOX, LOCAL_CI, LOCAL_CI_SCOPE
from duscode.protocol.bus.children import Spawn
from duscode.protocol.checks import CheckOutcome, CheckResult
from duscode.protocol.inbox.cards import Answer
from duscode.protocol.inbox.notices import notices
from duscode.protocol.report import open_cards
from duscode.protocol.settings import LocalCi
from duscode.protocol.shipping import local_ci as ci
from duscode.protocol.shipping.hosting import HEAD_STATUS, MERGE_RESULT_STATUS
from tests.support.shipyard import Shipyard, in_process
from tests.support.simulation import parts
from tests.support.simulation.kernel import Part

HEAD, MERGED = HEAD_STATUS, MERGE_RESULT_STATUS
_MOST_TURNS = 5000


def ours(host, commit, fact="state"):
    """Our statuses as the host shows them, where an error reads as `failed`."""
    found = {job.name: getattr(job, fact) for job in host.jobs(commit) if job.ours}
    return {name: "queued" if said == "running" else said for name, said in found.items()}


class Inbox(parts.Inbox):
    accepts = parts.Inbox.accepts | ToNoticeBoard

    def handle(self, message):
        if isinstance(message, ToNoticeBoard):
            NoticeBoard(self.turn).handle(message)
        else:
            super().handle(message)


class Scout(in_process(actor.Scout)):
    def __init__(self, box, name):
        super().__init__(box, name)
        self._scouting = scouting.Scouting(box.places, box.environment, box.clock, box.sleep)


class CheckJob(Part):
    accepts = m.RunChecks

    def handle(self, job):
        box, tree = self.world, job.revision.tree

        def holding(word):
            found = Git(box.places.git_dir).run("grep", "-lw", word, tree, allow=(0, 1))
            return tuple(row.partition(":")[2] for row in found.out.decode().splitlines())

        box.checked.append(job.revision.commit)
        tests, clash = holding("bad"), len(holding("clash")) > 1
        log = box.places.run_folder(job.run) / "checks" / str(next(box.ids)) / "1-test.log"
        log.parent.mkdir(parents=True)
        log.write_text("Its output.\n")
        facts = {"failed_tests": tests, "by_test": bool(tests) and not clash, "log": str(log)}
        facts["node"] = box.node
        code = int(bool(tests) or clash)
        outcomes = tuple(
            CheckOutcome(*each, code, tree, **facts) for each in job.suite.checks.items()
        )
        result = CheckResult(tree, job.suite, () if box.problem else outcomes, box.problem)
        self.turn.tell(CHECKER, m.ChecksRan(job.run, job.scope, self.name, result))


class BuildBox(Shipyard):
    def __init__(self, hub, monkeypatch):
        super().__init__(hub.story, hub, monkeypatch)
        self.host = hub.open()
        self.held, self.problem, self.strain = False, "", None
        self.ids, self.node = itertools.count(), ""
        load = SimpleNamespace(strain=lambda _: self.strain)
        monkeypatch.setattr(scouting, "LoadWatch", lambda _: load)
        self.kernel.obey(Spawn(ci.LOCAL_CI_SPEC))

    def turn_on(self, **keys):
        self.story.settings(localCi={"enabled": True, "pullRequests": True, **keys})
        self.tell(ci.Rouse())

    def run_now(self, **how):
        self.tell(ci.PassNow(str(next(self.ids)), **how))

    def next_pass(self):
        looks = self.state.looks
        self.wait(3600, until=lambda: self.state.looks > looks)

    def tell(self, message):
        self.kernel.post(LOCAL_CI, message)
        self.settle()

    def reply(self, card, choice):
        self.kernel.post(INBOX, m.Reply(Answer(card.id, choice)))
        self.settle()

    def release(self):
        self.held = False
        self.settle()

    def pull(self, branch, files, *, fork=False, draft=False):
        """Opens a pull request, and returns its head."""
        head = self.hub.push(branch, files, fork=fork)
        self.hub.open_pull(branch, fork=fork, draft=draft)
        return head

    def same_again(self, branch, head):
        """Another pull request with that very head, which is much quicker than a push."""
        self.hub.git("update-ref", f"refs/heads/{branch}", head)
        self.hub.tips[branch] = head
        self.hub.open_pull(branch)

    def statuses(self, commit):
        return ours(self.host, commit)

    def words(self, commit):
        return ours(self.host, commit, "words")

    def settle(self):
        for _ in range(_MOST_TURNS):
            self._lend()
            self.kernel.lent.add(LOCAL_CI_SCOPE)
            ready = [
                c for c in self.kernel.runnable() if not (self.held and c.spec.kind == "check")
            ]
            if not ready:
                return
            turn = (ready[0].spec.name, ready[0].mail[0])
            crash = self.crashes and turn not in self._crashed
            self._crashed.add(turn)
            self.kernel.run(ready[0], 1, crash=crash)
        raise AssertionError("It never comes to rest.")

    @property
    def report(self):
        return None

    @property
    def state(self):
        return self.kernel.load(ci.LOCAL_CI_KEY, ci.LocalCiState)

    @property
    def entries(self):
        return sorted(self.kernel.scan(ci.ENTRIES, ci.Entry), key=lambda entry: entry.number)

    @property
    def results(self):
        """By pull request, and under None the default branch's."""
        standing = local_ci_pages.standing(self.kernel, LocalCi(), running=True)
        return {row.pull_request: row.result for row in standing.results}

    @property
    def cards(self):
        return [entry.card for entry in open_cards(self.kernel)]

    @property
    def notices(self):
        return [posted.notice.text for posted in notices(self.kernel)]

    def _part(self, spec):
        own = {
            "local_ci": in_process(actor.LocalCi),
            "scout": Scout,
            "check": CheckJob,
            "inbox": Inbox,
        }
        return own[spec.kind](self, spec.name) if spec.kind in own else super()._part(spec)
