import pytest

from duscode.actors.guards.command_limits import NEVER_COPIES, limit_on


@pytest.mark.parametrize(
    "command",
    [
        "cp -r . backup",
        'mkdir -p .duscode/tmp/r\ncp -p -R "$PWD"/* .duscode/tmp/r/ 2>/dev/null; ls',
        "rsync -a --exclude .git ./ old/",
        "git clone --depth 1 /home/shop second",
        "cd src && cp -a .. ../again",
        "git worktree add -b x tmp/base main",
    ],
)
def test_a_whole_copy_inside_the_project_is_refused(command):
    assert limit_on(command, "/copies/a", "/home/shop") == NEVER_COPIES


@pytest.mark.parametrize(
    "command",
    [
        'cp -r . "$TMPDIR/x"',
        "cp -r . /tmp/x && git worktree add ../y main",
        "cp -r src backup",
        "cp -r template/. .",
        "cd dist && cp -r . ../site",
        "cd $TMPDIR && git clone /home/shop x",
        "git clone https://example.com/lib.git vendor/lib",
        "echo 'cp -r . backup'",
        "cat > doc.md <<E\ncp -r . backup\nE",
        "cp -r '' \"unclosed",
    ],
)
def test_other_copies_are_not(command):
    assert limit_on(command, "/copies/a", "/home/shop") is None
