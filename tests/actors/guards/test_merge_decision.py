"""No input with a failed or unmet required check, unknown rules or stale evidence can merge."""

from random import Random
from typing import get_args

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from duscode.actors.guards.merge_decision import Case, clear, decide, grounds_of
from duscode.protocol.checks import CheckOutcome, CheckResult, Revision, Suite, Verdict
from duscode.protocol.shipping.hosting import (
    HEAD_STATUS,
    Approvals,
    JobState,
    RequiredCheck,
    Rules,
)
from duscode.protocol.shipping.verification import Verification
from tests.support.sights import FORK, HEAD, MERGED, OUTAGE, SUBJECT, job, pull, sight

SUITE = Suite({"test": "test"}, None, "")
PULL = pull()


def verdict(revision, code=0, suite=SUITE, problem="", known=False):
    tests = {"failed_tests": ("test_a",), "by_test": True} if known else {}
    outcomes = tuple(CheckOutcome(n, n, code, revision.tree, **tests) for n in suite.checks)
    result = CheckResult(revision.tree, suite, outcomes, problem)
    return Verdict(result, result if known else None)


def requiring(*names, **rules):
    return Rules(protected=True, checks=tuple(map(RequiredCheck, names)), **rules)


def case(*jobs, rules=None, verification=None, suite=SUITE, more=False, **facts):
    done = verification or Verification(SUBJECT, SUITE, 1, verdict(HEAD), verdict(MERGED))
    return Case(sight(*jobs, rules=rules or Rules(), **facts), done, suite, more_to_come=more)


def verified(**parts):
    return replace(case().verification, **parts)


NO_CHECKS = Suite({}, None, "")
UNCHECKED = verified(
    of_head=verdict(HEAD, suite=NO_CHECKS), of_merge=verdict(MERGED, suite=NO_CHECKS)
)
KNOWN_FAILURE = verified(of_merge=verdict(MERGED, 1, known=True))
STUCK = job(state="failed", outage=OUTAGE)
CASES = {
    "all passed": (case(job(), rules=requiring("test")), "hosted_passed"),
    "a job runs": (case(job(), job("slow", "running")), "pending"),
    "one quick job, and more may register": (case(job(), more=True), "pending"),
    "an optional job failed": (case(job(), job("x", "failed", may_fail=True)), "checks_failed"),
    "a twin of the required job failed": (
        case(job(), job(state="failed"), rules=requiring("test")),
        "checks_failed",
    ),
    "a result that Dus has no word for": (case(job(state="unknown")), "checks_failed"),
    "skipped by its own condition": (
        case(job("build"), job(state="skipped"), rules=requiring("test")),
        "hosted_passed",
    ),
    "skipped because what it needs never started": (
        case(replace(STUCK, name="build"), job(state="skipped"), rules=requiring("test")),
        "unable_to_run",
    ),
    "a required check never came": (case(job("lint"), rules=requiring("test")), "unable_to_run"),
    "a required job waits for a person": (
        case(job("lint"), job(state="manual"), rules=requiring("test")),
        "unable_to_run",
    ),
    "an outage": (case(STUCK), "local_passed"),
    "an outage beside a pass": (case(STUCK, job("lint")), "local_passed"),
    "an outage of a required check": (case(STUCK, rules=requiring("test")), "unable_to_run"),
    "no hosted CI": (case(), "local_passed"),
    "our status is no hosted CI": (case(job(HEAD_STATUS)), "local_passed"),
    "our status is no pipeline": (
        case(job(HEAD_STATUS), rules=Rules(all_jobs_pass=True)),
        "unable_to_run",
    ),
    "our status is no build": (
        case(job(), job(HEAD_STATUS), rules=Rules(passing_builds=2)),
        "unable_to_run",
    ),
    "our status matches no pattern": (
        case(job(HEAD_STATUS), rules=Rules(checks=(RequiredCheck("*", glob=True),))),
        "unable_to_run",
    ),
    "a pattern with alternatives": (
        case(job("ci / test"), rules=Rules(checks=(RequiredCheck("c* / {lint,test}", glob=True),))),
        "hosted_passed",
    ),
    "our status is required by name": (
        case(job(HEAD_STATUS), rules=requiring(HEAD_STATUS)),
        "local_passed",
    ),
    "a status that says it passed": (case(job(state="failed", words="passed")), "checks_failed"),
    "unknown rules": (case(job(), rules=Rules(unknown="403")), "unable_to_run"),
    "green alone and red merged": (
        case(job(), verification=verified(of_merge=verdict(MERGED, 1))),
        "checks_failed",
    ),
    "a test that fails on the base too": (case(job(), verification=KNOWN_FAILURE), "hosted_passed"),
    "that, with nothing hosted": (case(verification=KNOWN_FAILURE), "checks_failed"),
    "no checks at all": (case(verification=UNCHECKED, suite=NO_CHECKS), "unable_to_run"),
}


@pytest.mark.parametrize("name", CASES)
def test_the_four_states(name):
    facts, expected = CASES[name]
    assert decide(facts).decision == expected
    assert bool(clear(facts, local_counts=True)) == expected.endswith("_passed")
    assert bool(clear(facts, local_counts=False)) == (expected == "hosted_passed")


def any_case(random):
    """Mostly sound, so that each fault is often the only one."""

    def rarely(odd, usual):
        return random.choice(odd) if random.random() < 0.08 else usual

    def any_job(name):
        state = rarely(get_args(JobState), rarely(get_args(JobState), "passed"))
        outage = rarely([OUTAGE], None) if state in ("failed", "queued") else None
        return job(name, state, outage=outage, may_fail=rarely([True], False))

    def any_verdict(revision):
        odd = [None, verdict(FORK), verdict(revision, 1), verdict(revision, problem="no copy")]
        return rarely([*odd, verdict(revision, suite=replace(SUITE, setup="x"))], verdict(revision))

    names = ["lint", "test", "test", HEAD_STATUS]
    rules = requiring(
        *random.sample(names, random.choice((0, 0, 1, 2))),
        unknown=rarely(["403"], None),
        all_jobs_pass=rarely([True], False),
        passing_builds=rarely([1, 2, 3], 0),
        approvals=rarely([1, 2], 0),
        merge_queue=rarely([True], False),
        up_to_date=rarely([True], False),
    )
    moved = [replace(SUBJECT, **{side: Revision("new", "h-tree")}) for side in ("head", "base")]
    done = Verification(rarely(moved, SUBJECT), SUITE, 1, any_verdict(HEAD), any_verdict(MERGED))
    odd_pulls = [
        replace(PULL, head="old"),
        replace(PULL, draft=True),
        replace(PULL, state="merged"),
    ]
    return case(
        *map(any_job, random.sample(names, random.randint(0, 4))),
        rules=rules,
        verification=done,
        more=rarely([True], False),
        pull=rarely(odd_pulls, PULL),
        remote=rarely([replace(SUBJECT, merged=None)], SUBJECT),
        approvals=Approvals(("a",) * random.randint(0, 1), rarely([("b",)], ())),
    )


@settings(derandomize=True, max_examples=40, deadline=None, database=None)
@given(st.integers(0, 2**32))
def test_only_what_is_proven_and_allowed_is_cleared(seed):
    random, cleared = Random(seed), 0
    for _ in range(300):
        facts, counts = any_case(random), random.random() < 0.5
        if not (clearance := clear(facts, local_counts=counts)):
            continue
        cleared += 1
        sight, rules, done = facts.sight, facts.sight.rules, facts.verification
        hosted = [each for each in sight.jobs if not each.ours]
        passed = [each for each in hosted if each.state == "passed"]
        stuck = any(each.outage for each in hosted)

        assert all(each.outage or each.state in ("passed", "skipped", "manual") for each in hosted)
        assert counts or (passed and not stuck)
        for check in rules.checks:
            states = {each.state for each in sight.jobs if each.name == check.name}
            assert states
            assert states <= ({"passed"} if stuck else {"passed", "skipped"})
        assert len(passed) >= max(rules.passing_builds, rules.all_jobs_pass)
        assert not any((rules.unknown, rules.merge_queue, rules.up_to_date, facts.more_to_come))
        assert len(sight.approvals.approved_by) >= rules.approvals
        assert not rules.approvals or not sight.approvals.changes_requested_by
        assert (sight.pull, sight.remote, done.subject) == (PULL, SUBJECT, SUBJECT)
        assert (done.of_head, done.of_merge) == (verdict(HEAD), verdict(MERGED))
        assert (clearance.head, clearance.base, clearance.of_merge.tree) == ("h", "b", "m-tree")
    assert cleared > 10


@pytest.mark.parametrize(
    "change",
    [
        {"jobs": (job(), job("late", "queued"))},
        {"rules": requiring("test")},
        {"remote": replace(SUBJECT, base=FORK)},
        {"pull": replace(PULL, state="merged")},
        {"approvals": Approvals(changes_requested_by=("someone",))},
    ],
)
def test_a_clearance_lapses_with_anything_that_it_rests_on(change):
    facts = case(job())
    grounds = clear(facts, local_counts=False).grounds

    assert grounds == grounds_of(facts.sight)
    assert grounds != grounds_of(replace(facts.sight, **change))
