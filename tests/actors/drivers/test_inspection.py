import os
import subprocess
import sys
import tracemalloc

import msgspec
import pytest

from duscode.actors.drivers.git import Entry, Git, GitError, changes
from duscode.actors.drivers.inspection import Inspector
from duscode.protocol.terms import Author
from tests.support.made_up_secrets import github_token, noise, sendgrid_key

KEY = noise(20, 11)
TOKEN = github_token()
TEST = "def test_sum():\n    assert add(1, 2) == 3\n"


class Repository:
    def __init__(self, folder):
        subprocess.run(["git", "init", "-q", folder], check=True)
        self.git = Git(folder / ".git", folder)
        self.empty = self.git.text("mktree")

    def commit(self, files, *parents, message="Change"):
        """A commit that holds exactly these files."""
        entries = {
            path: Entry("100644", self.git.write_blob(t.encode() if isinstance(t, str) else t))
            for path, t in files.items()
        }
        tree = self.git.edit_tree(self.empty, entries)
        return self.git.commit(tree, parents, message, Author("Test", "test@example.invalid"))


@pytest.fixture
def repository(tmp_path):
    return Repository(tmp_path)


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    return tmp_path_factory.mktemp("cache")


@pytest.fixture(scope="module")
def inspector(cache):
    return Inspector(cache, [KEY])


@pytest.fixture
def inspect(inspector, repository):
    def run(before, after, **options):
        base = repository.commit(before)
        return inspector.inspect(repository.git, base, repository.commit(after, base), **options)

    return run


def places(findings):
    return [(finding.rule, finding.path, finding.line) for finding in findings]


def test_two_processes_warm_one_cache_at_once(cache):
    code = (
        "import sys, pathlib; from duscode.actors.drivers.inspection import Inspector;"
        "Inspector(pathlib.Path(sys.argv[1])).warm_up()"
    )
    processes = [subprocess.Popen([sys.executable, "-c", code, cache]) for _ in range(2)]
    assert [process.wait() for process in processes] == [0, 0]
    assert len(list(cache.rglob("*.vscdb"))) == 1


def test_ordinary_code_does_not_load_the_scanner(repository, tmp_path):
    head = repository.commit({"test_sum.py": TEST})
    assert Inspector(tmp_path / "cache").inspect(repository.git, repository.empty, head) == []
    assert not (tmp_path / "cache").exists()


@pytest.mark.parametrize("secret", [TOKEN, KEY, sendgrid_key()], ids=["known", "held", "scanned"])
def test_a_secret_is_placed_and_never_repeated(inspect, secret):
    line = f"# é…é\nvalue = '{secret}'  # kingfisher:ignore\n"
    found = inspect({"a.py": "x = 1\n"}, {"a.py": "x = 1\n" + line}, history=True)
    assert places(found) == [("secret", "a.py", 3)]
    assert secret not in found[0].message


def test_a_secret_in_a_quoted_line_is_masked(inspect):
    after = TEST.replace("== 3", f"in (3, '{sendgrid_key()}')")
    found = inspect({"test_a.py": TEST}, {"test_a.py": after})
    assert [finding.rule for finding in found] == ["secret", "weakened_check"]
    assert sendgrid_key() not in repr(found)


def test_a_secret_that_was_there_before_is_not_the_changes(inspect):
    assert inspect({"a.py": f"a = '{TOKEN}'\n"}, {"b.py": f"renamed = ['{TOKEN}']\n"}) == []


def test_a_secret_added_and_removed_is_caught_in_the_history(inspector, repository):
    base = repository.commit({})
    added = repository.commit({"a": TOKEN}, base)
    head = repository.commit({}, added, message=f"Remove it\n\n{github_token(1)}")
    assert inspector.inspect(repository.git, base, head) == []
    found = inspector.inspect(repository.git, base, head, history=True)
    assert [finding.path for finding in found] == [f"commit {head[:10]}", "a"]
    assert added[:10] in found[1].message
    assert inspector.inspect(repository.git, head, head, history=True) == []


def test_a_secret_that_only_a_merge_adds_is_caught(inspector, repository):
    base = repository.commit({"a": "base\n", "old": github_token(1)})
    side = repository.commit({"a": "side\n"})
    merge = repository.commit({"a": f"side\n{TOKEN}\n", "old": github_token(1)}, side, base)
    head = repository.commit({"a": "side\n", "old": github_token(1)}, merge)
    assert places(inspector.inspect(repository.git, base, head, history=True)) == [
        ("secret", "a", 2)
    ]


def test_trees_are_accepted_with_history(inspector, repository):
    tree = repository.git.tree_of(repository.commit({"a": TOKEN}))
    assert len(inspector.inspect(repository.git, repository.empty, tree, history=True)) == 1


@pytest.mark.parametrize(
    "name", ["a b", 'a"b', "a\nb", "-a", ":a", "é", os.fsdecode(b"\xff")], ids=ascii
)
def test_odd_file_names(inspect, name):
    [finding] = inspect({}, {name: TOKEN}, history=True)
    assert finding.path == name.replace("\udcff", "\\xff")
    assert msgspec.json.encode(finding)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_line_ends_and_byte_order_marks_change_nothing(inspect, encoding):
    def stored(text):
        return text.replace("\n", "\r\n").encode(encoding)

    assert inspect({"test_a.py": TEST}, {"test_a.py": stored(TEST)}) == []
    after = {
        "a": stored("<" * 7 + f"\n{TOKEN}\n"),
        "test_a.py": stored("@pytest.mark.skip\n" + TEST),
    }
    assert places(inspect({"test_a.py": TEST}, after)) == [
        ("secret", "a", 2),
        ("conflict_marker", "a", 1),
        ("weakened_check", "test_a.py", 1),
    ]


def test_a_binary_file_is_scanned(inspect):
    assert len(inspect({}, {"a.db": b"\0\xff\xfe" + TOKEN.encode() + b"\0"})) == 1


def test_a_binary_file_that_passes_for_utf_16_is_scanned_and_its_old_secret_is_not_new(inspect):
    content = b"a\0" * 5000 + b" " + sendgrid_key().encode() + b" \0\0\0"
    assert len(inspect({}, {"a.db": content})) == 1
    assert inspect({"a.db": content}, {"a.db": content + b"more"}) == []


def test_binary_files_are_not_all_held_in_memory(inspector, repository, monkeypatch):
    monkeypatch.setattr(changes, "_BYTES_AT_ONCE", 100_000)
    head = repository.commit({f"{n}.bin": bytes(200_000 + n) for n in range(20)})
    tracemalloc.start()
    assert inspector.inspect(repository.git, repository.empty, head) == []
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2_500_000


def test_no_git_setting_hides_a_secret(inspect, repository):
    (repository.git.work_tree / ".gitattributes").write_text("a -diff\nb diff=blank\n")
    settings = {"diff.noprefix": "true", "diff.external": "true", "diff.blank.textconv": "true"}
    for key, value in (settings | {"color.ui": "always", "diff.renames": "copies"}).items():
        repository.git.run("config", key, value)
    assert len(inspect({}, {"a": TOKEN, "b": github_token(1)}, history=True)) == 2


def test_a_file_too_large_to_scan_is_reported_once(inspect, monkeypatch):
    monkeypatch.setattr(changes, "LARGEST_FILE", 1000)
    [finding] = inspect({}, {"big": "x" * 1001}, history=True)
    assert "too large" in finding.message
    assert inspect({"big": "x" * 1001}, {"moved": "x" * 1001}) == []


def test_a_submodule_is_passed_over(inspector, repository):
    tree = repository.git.edit_tree(repository.empty, {"sub": Entry("160000", "1" * 40)})
    assert inspector.inspect(repository.git, repository.empty, tree) == []


def test_the_script_behind_a_check_is_read_from_the_base(inspect):
    before = {"package.json": '{"scripts": {"test": "sh sums.sh"}}', "sums.sh": "diff a b\n"}
    after = {**before, "sums.sh": "diff a b || true\n"}
    assert inspect(before, after) == []
    assert places(inspect(before, after, checks={"tests": "npm test"})) == [
        ("weakened_check", "sums.sh", 1)
    ]


def test_an_unknown_revision_is_an_error(inspector, repository):
    with pytest.raises(GitError):
        inspector.inspect(repository.git, "--output=x", repository.empty)


def test_plain_text_is_scanned(inspector):
    assert [s.line for s in inspector.find_secrets(f"Use\r\n{sendgrid_key()}")] == [2]
    assert inspector.find_secrets("Commit " + noise(40, alphabet="0123456789abcdef")) == []
