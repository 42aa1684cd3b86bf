"""The guards read what agents write, so no text may make them fail."""

from hypothesis import given, settings
from hypothesis import strategies as st

from duscode.actors.guards.change import FileChange
from duscode.actors.guards.command_limits import limit_on
from duscode.actors.guards.conflict_markers import conflict_markers
from duscode.actors.guards.host_actions import command_touches_branch_rules
from duscode.actors.guards.masking import Masker
from duscode.actors.guards.secrets import added_secrets
from tests.support.made_up_secrets import github_token, noise

PIECES = (
    *("git ", "cp -r ", "cd ", "worktree add ", "rsync ", "-C ", "--x ", "push", "gh ", "$PWD"),
    *("/branches/", "password", "api_key", "Bearer ", "://a:", "-----BEGIN PRIVATE KEY-----"),
    *("-----END ", "BEGIN", "sk-ant-", "<" * 7, "=" * 7, ">" * 7, github_token(), noise(44)),
    *" \n\r\t\0\\\"'`;&(=#/-.@a\u0130\u4e00",
)
texts = st.lists(st.sampled_from(PIECES), max_size=25).map("".join)


@given(texts, texts)
@settings(derandomize=True, max_examples=100, deadline=None)
def test_any_text_gets_an_answer_that_points_into_it(old, new):
    limit_on(new, "/copy", "/project")
    command_touches_branch_rules(new)
    change, stream = FileChange("a.env", old, new, "a.env"), Masker().stream()
    found = [*conflict_markers(change), *added_secrets(change, (), lambda _: ())]

    assert all(1 <= each.line <= new.count("\n") + 1 for each in found)
    streamed = stream.feed(old) + stream.feed(new) + stream.close()
    assert streamed.count("\n") == (old + new).count("\n")
    assert github_token(1) not in Masker().mask(f"{old} {github_token(1)} {new}")
