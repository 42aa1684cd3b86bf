"""Files with odd names, kinds and sizes, from a track's copy to the default branch."""

import os
import shlex
import stat

from tests.support.made_up_secrets import github_token
from tests.support.story import by_round, row, statuses, track

NAMES = (
    *(b"two words ", b'it\'s "quoted"', b"line\nbreak", b"tab\tand\rreturn", b"-rf", b"--help"),
    *(b"*.py", b"[id]?", b":(top)x", b"back\\slash", b"$(touch x)", b"caf\xe9", b"\x1b[31mred"),
    *("na\u00efve \u2028\U0001f600".encode(), b"n" * 255),
)
CLASH = os.fsdecode(b'both/-caf\xe9 "\n*')
# As people really have them.
GIT_SETTINGS = """
[core]
    autocrlf = input
    safecrlf = true
    quotePath = true
    abbrev = 5
[color]
    ui = always
    diff = always
    grep = always
[diff]
    noprefix = true
    external = false
    relative = true
    renames = copies
[commit]
    gpgSign = true
[gpg]
    program = false
[log]
    showSignature = true
[i18n]
    commitEncoding = ISO-8859-1
    logOutputEncoding = UTF-16
[merge]
    ff = false
    conflictStyle = zdiff3
[branch "main"]
    mergeOptions = --squash
[status]
    showUntrackedFiles = no
[worktree]
    useRelativePaths = true
"""
WORK = """
for file in changed/*; do echo more >> "$file"; done
for file in renamed/*; do mv "$file" "moved/${file#renamed/}"; done
for file in deleted/*; do cp "$file" "added/${file#deleted/}"; rm "$file"; done
for file in added/*; do printf '\\0\\377' > "$file"; done
chmod +x changed/-rf; ln -s ../nowhere added/link; rm changed/--help; ln -s /etc changed/--help
rm 'changed/*.py'; mkdir 'changed/*.py'; printf 'one\\r\\n' > 'changed/*.py/crlf'
"""
# One is just too large to scan for secrets, and the other is a single line.
HUGE = "truncate -s 65M big/zeros; head -c 5M /dev/zero | tr '\\0' a > big/line.js"


def files_in(folder):
    """Each file's kind, and its size or target."""
    found = {}
    for path in folder.glob("[!.]*/**/*"):
        facts = path.lstat()
        if not stat.S_ISDIR(facts.st_mode):
            found[str(path.relative_to(folder))] = (stat.filemode(facts.st_mode)[:4], facts.st_size)
    return found


def test_odd_files_land_whole_and_are_shown_safely_under_an_owners_git_settings(story):
    names = [os.fsdecode(name) for name in NAMES]
    folders = ("changed", "renamed", "deleted")
    start = {f"{f}/{name}": f"{f} {number}\n" for f in folders for number, name in enumerate(names)}
    story.commit(start | {CLASH: "base\n"})
    model = story.folder / "model"
    story.git("clone", "-q", ".", model)
    with (story.home / ".gitconfig").open("a") as config:
        config.write(GIT_SETTINGS)
    own_settings = (story.root / ".git/config").read_bytes()
    story.settings(checks={"test": "ls -R"})
    work = f"mkdir added moved; {WORK}"
    stray = "odd.txt\n"

    def clashing(name):
        edit = f'for file in both/*; do echo {name} > "$file"; done'
        sees_both_sides = "grep '^<<<<<<<' both/* && grep +odd"
        return edit if name == "odd" else by_round(edit, f"{sees_both_sides} && {edit}")

    straying = by_round(f"echo > {shlex.quote(stray)}; {work}", f"rm {shlex.quote(stray)}")
    scope = ["odd.txt", *folders, "added/*", "moved/**"]
    tracks = (
        track("odd", f"{straying}; {clashing('odd')}", files=scope, title="Café ☕"),
        track("rival", clashing("rival")),
        track("huge", f"mkdir big; {HUGE}", files=["big"]),
    )
    asked = story.run(*tracks, shared_files=["both"], expect=3)
    assert "too large to scan for secrets, in big/zeros" in asked.json["cards"][0]["question"]
    report = story.answer("secret", "allow")

    assert set(statuses(report).values()) == {"merged"}
    (scope_problem,) = row(report, "odd")["scorecard"]["problems"]
    (conflict,) = row(report, "rival")["scorecard"]["problems"]
    assert "odd.txt\\n" in scope_problem["summary"]
    assert 'both/-caf\\xe9 "\\n*' in conflict["summary"]
    for told in (asked.err, story.dus("report").out, story.dus("log", "rival").out):
        assert "\x1b" not in told

    patch = story.spawn("diff", "odd")
    patch.result()
    story.git("apply", patch.out_file, cwd=model)
    assert "rename to moved/-rf" in story.dus("diff", "odd", "--json").json["diff"]

    story.dus("finish", expect=3)
    story.answer("merge", "merge")
    assert story.git("status", "--porcelain", "-uall") == ""
    assert (story.root / ".git/config").read_bytes() == own_settings
    assert "Café ☕" in story.git("log", "--encoding=UTF-8", "--format=%s", "main")
    landed = files_in(story.root)
    assert (landed.pop("big/zeros")[1], landed.pop("big/line.js")[1]) == (65 << 20, 5 << 20)
    assert (story.root / CLASH).read_text() == "rival\n"
    assert landed | {CLASH: None} == files_in(model) | {CLASH: None}
    assert {f"{folder}/{name}" for folder in ("added", "moved") for name in names} < landed.keys()
    assert [landed[f"changed/{name}"][0] for name in ("-rf", "--help")] == ["-rwx", "lrwx"]

    for name in names:
        (story.root / "moved" / name).write_text(f"{github_token()}\n")
    assert len(story.dus("guard", expect=1).out.split("\n")) == len(names) + 1
    assert len(story.dus("guard", "--json", expect=1).json["findings"]) == len(names)
