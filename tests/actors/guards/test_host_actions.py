import pytest

from duscode.actors.guards.host_actions import pushes_or_merges
from duscode.actors.guards.permissions import Step, command_approval, tool_approval

UNASKED = Step("auto", "Dus", "call")


@pytest.mark.parametrize(
    ("command", "refused"),
    [
        ("git push --force origin HEAD:main", True),
        ("make test && /usr/bin/git -C . -c a=b push", True),
        ('git -C "my folder" --git-dir .git -c user.name="A B" \\\n  push', True),
        ("git subtree push --prefix dist origin main", True),
        ("sh -c 'git push'", True),
        ("gh pr merge 3 --admin", True),
        ("glab mr merge", True),
        ("grep -rn 'git push' docs", False),
        ("git stash push", False),
        ("git log --grep push", False),
        ("gh pr view", False),
    ],
)
def test_an_agent_may_not_push_or_merge(command, refused):
    assert pushes_or_merges(command) == refused


@pytest.mark.parametrize(
    ("command", "asks"),
    [
        ("gh api -X PUT repos/o/r/branches/main/protection --input rules.json", True),
        ("glab api -X POST projects/1/protected_branches", True),
        ("curl -d @rule.json $HOST/api/v1/repos/o/r/branch_protections", True),
        ("pytest tests/test_branch_protection.py", False),
    ],
)
def test_a_branchs_rules_are_asked_about_in_every_mode_with_nothing_to_save(command, asks):
    question = command_approval(UNASKED, command, checks=[command], network=False, sandboxed=False)

    assert bool(question) == asks
    assert not asks or (question.rule, len(question.choices)) == (None, 2)


def test_so_is_a_tool_for_them():
    assert tool_approval(UNASKED, "github_update_branch_protection", "{}").rule is None
    assert not tool_approval(UNASKED, "github_get_issue", "{}")
