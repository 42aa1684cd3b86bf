import pytest
from msgspec.structs import replace

from duscode.actors.numbering import assign_numbers
from duscode.protocol.places import Places
from tests.support.trees import Trees


class Project(Trees):
    def __init__(self, folder):
        super().__init__(folder / "project")
        self.places = Places(str(self.root), str(self.git.git_dir), *[str(folder / "user")] * 4)

    def number(self, tip, files, owner="run/a", also_above=()):
        tree = self.git.tree_of(self.commit(tip, files))
        arguments = {"tip": tip, "tree": tree, "owner": owner, "also_above": also_above}
        return assign_numbers(self.git, self.places, **arguments)

    def changes(self, tip, files, **options):
        """The files that differ from the tip once the track is numbered."""
        tree = self.number(tip, files, **options).tree
        paths = self.git.changed_paths(tip, tree)
        return {path: (self.git.read(tree, path) or b"").decode() for path in paths}

    def land(self, tip, files, owner):
        return self.commit_tree(self.number(tip, files, owner).tree, [tip])


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


LOG = "# Decisions\n\n## D-012: Use SQLite\n"
EXPORT = {"DECISIONS.md": LOG + "\n## D-EXPORT: Use CSV\n"}


def test_a_track_with_no_placeholder_takes_two_git_calls(project, monkeypatch):
    tip = project.commit(None, {"DECISIONS.md": LOG})
    tree = project.git.tree_of(project.commit(tip, {"a.py": "", "README.md": "D-BUS\n"}))
    calls = project.count_calls(monkeypatch)
    options = {"tip": tip, "tree": tree, "owner": "a", "also_above": ["main"]}
    numbered = assign_numbers(project.git, project.places, **options)
    assert (numbered.tree, numbered.given, calls) == (tree, (), ["diff-tree", "cat-file"])
    assert not project.places.state.exists()


def test_headings_references_links_and_names_get_the_number(project):
    def track(first, second):
        return {
            "DECISIONS.md": f"{LOG}## {first}: CSV\r\n## {second}: Quote, after {first}.\n",
            "a.py": f"# {first}, not 3D-EXPORT, X-D-EXPORT or D-EXPORTS; see {second}\n",
            f"notes/{first}-sizes.md": f"[why](../DECISIONS.md#{first.lower()}-csv)",
        }

    tip = project.commit(None, {"DECISIONS.md": LOG})
    placeholders = track("D-EXPORT", "D-EXPORT-QUOTES")
    assert project.changes(tip, placeholders) == track("D-013", "D-014")
    assert project.number(tip, placeholders).given == (
        "D-EXPORT is now D-013",
        "D-EXPORT-QUOTES is now D-014",
    )


@pytest.mark.parametrize(
    ("path", "log", "entry", "placeholder", "number"),
    [
        ("docs/log.md", "### ADR-0007 Old\n", "### {} New\n", "ADR-EXPORT", "ADR-0008"),
        ("NOTES.md", "| D-9 | old |\n", "| {} | new |\n", "D-EXPORT", "D-10"),
        ("NOTES.md", "- **RQ-04** old\n", "- **{}** new\n", "RQ-EXPORT", "RQ-05"),
        ("decisions.rst", "D-012: Old\n-----\n", "\n{}: New\n-----\n", "D-EXPORT", "D-013"),
        ("DECISIONS.md", "\ufeff## D-012\r\n", "## {}\r\n", "D-EXPORT", "D-013"),
        ("docs/log.md", "## D-012 Old\n", "### {} New\n", "D-A", "D-013"),
        ("DECISIONS.md", "- D-012: old\n", "## {}: New\n", "D-EXPORT", "D-013"),
        ("DECISIONS.md", "# Decisions\n", "## {}: First\n", "D-EXPORT", "D-001"),
    ],
)
def test_the_projects_own_style_is_followed(project, path, log, entry, placeholder, number):
    changes = project.changes(
        project.commit(None, {path: log}), {path: log + entry.format(placeholder)}
    )
    assert changes == {path: log + entry.format(number)}


@pytest.mark.parametrize(
    "files",
    [
        {"DECISIONS.md": LOG + "Use D-STAR, X-API-KEY and a 3D-MODEL.\n"},
        {"DECISIONS.md": LOG + "## D-BUS is the transport\n## X-API-KEY: why\n## 3D-MODEL\n"},
        {"DECISIONS.md": LOG + "- D-STAR: a radio mode\n"},
        {"DECISIONS.md": LOG + "## D-KNOWN: the tip has this entry\n"},
        {"sql/V1.12345678901234567890__too_long.sql": ""},
        {"DECISIONS.md": LOG + "```\n## D-NAME: an example\n```\n"},
        {"DECISIONS.md": LOG + "## D-NEW: one\n## D-NEW: another\n"},
        {"radio.md": "## D-STAR: set-up\n"},
        {"NEWS.md": "- UTF-8: read it\n- UTF-BOM: skip it\n"},
        {"docs/adr/NNNN-template.md": "# ADR-NNNN: Title\n"},
        {"docs/01-start.md": "", "db/migrations/20260102030405_a.sql": ""},
        {"db/migrations/XXXX_among_timestamps.sql": ""},
        {"tests/fixtures/migrations/XXXX_a.sql": ""},
        {"sql/002_renamed.sql": "", "sql/002_b.sql": None},
        {"sql/001_a.down.sql": ""},
        {"app/migrations/1.2.0.js": "", "app/migrations/1.3.0.js": ""},
        {"sql/010_leaves_a_gap.sql": ""},
    ],
    ids=lambda files: repr(files)[-45:],
)
def test_what_only_looks_like_a_placeholder_is_left_alone(project, files):
    names = ("docs/01-intro.md", "db/migrations/20270101000000_z.sql", "sql/001_a.sql")
    base = {"DECISIONS.md": LOG, "adr/old.md": "# D-KNOWN", "NEWS.md": "- UTF-8: read it\n"}
    tip = project.commit(None, base | dict.fromkeys((*names, "sql/002_b.sql"), "old"))
    numbered = project.number(tip, files)
    assert (numbered.tree, numbered.given) == (project.git.tree_of(project.commit(tip, files)), ())


@pytest.mark.parametrize(
    "mention",
    [
        {"plans/export.toml": 'builds = "Record it as D-EXPORT"\n'},
        {"tools/decide.sh": "echo '## D-EXPORT: Use CSV' >> DECISIONS.md\n"},
        {"ROADMAP.md": "- D-EXPORT: to be decided\n"},
        {"AGENTS.md": "Write D-EXPORT, not a number.\n"},
        {"README.md": "Placeholders look like `D-EXPORT`.\n"},
    ],
)
def test_a_placeholder_that_the_project_asks_for_is_numbered(project, mention):
    tip = project.commit(None, {"DECISIONS.md": LOG} | mention)
    assert project.changes(tip, EXPORT) == {"DECISIONS.md": LOG + "\n## D-013: Use CSV\n"}


def test_an_owner_keeps_its_decision_number_when_another_lands_first(project):
    tip = project.commit(None, {"DECISIONS.md": LOG})
    assert project.number(tip, EXPORT).given == ("D-EXPORT is now D-013",)
    tip = project.land(tip, EXPORT, "other-run/a")
    log = project.text(tip, "DECISIONS.md")
    assert "D-014" in log
    again = project.number(tip, {"DECISIONS.md": log + "## D-EXPORT: Again\n"})
    assert again.given == ("D-EXPORT is now D-013",)


def test_numbers_stay_clear_of_the_default_branch(project):
    tip = project.commit(None, {"DECISIONS.md": LOG, "sql/001_a.sql": ""})
    track = EXPORT | {"sql/002_c.sql": ""}
    assert project.number(tip, track).given == ("D-EXPORT is now D-013",)
    theirs = {"DECISIONS.md": LOG + "## D-013: a\n## D-020: b\n", "sql/007_b.sql": ""}
    numbered = project.number(tip, track, also_above=["missing", project.commit(tip, theirs)])
    assert numbered.given == ("sql/002_c.sql is now 008_c.sql", "D-EXPORT is now D-021")


def test_numbers_in_another_log_are_taken_too(project):
    tip = project.commit(None, {"DECISIONS.md": LOG, "old\n/a:b.rst": "\ufeffD-040: Old\r\n"})
    assert project.number(tip, EXPORT).given == ("D-EXPORT is now D-041",)


def test_a_migration_that_is_already_published_keeps_its_name(project):
    tip = project.commit(None, {"sql/001_a.sql": ""})
    published = {"sql/002_b.sql": ""}
    assert not project.number(tip, published, also_above=[project.commit(tip, published)]).given


@pytest.mark.parametrize(
    ("old", "name", "title", "new_name", "new_title"),
    [
        ("0007-old", "XXXX-csv", "XXXX. CSV", "0008-csv", "8. CSV"),
        ("0007-old", "0007-csv", "7. CSV", "0008-csv", "8. CSV"),
        ("0007-old", "0007-csv", "ADR-0007: CSV", "0008-csv", "ADR-0008: CSV"),
        ("0007-old", "NNNN-csv", "ADR-NNNN: CSV", "0008-csv", "ADR-0008: CSV"),
        ("0007-old", "XXXX-csv", "ADR-EXPORT: CSV", "0008-csv", "ADR-0008: CSV"),
        ("0007-old", "ADR-EXPORT", "ADR-EXPORT: CSV", "ADR-0008", "ADR-0008: CSV"),
        ("ADR-007-old", "ADR-EXPORT-csv", "ADR-EXPORT: CSV", "ADR-008-csv", "ADR-008: CSV"),
        ("adr-007-old", "adr-XXX-csv", "CSV", "adr-008-csv", "CSV"),
    ],
)
def test_a_decision_record_gets_its_folders_next_number(
    project, old, name, title, new_name, new_title
):
    def track(name, title):
        rest = f"## 7. Risks\nReplaces [ADR-0007]({old}.md).\n"
        return {
            f"docs/adr/{name}.md": f"# {title}\n{rest}",
            "README.md": f"[{title}](docs/adr/{name}.md)\n",
        }

    tip = project.commit(None, {f"docs/adr/{old}.md": "", "docs/adr/template.md": "ADR-NNNN"})
    assert project.changes(tip, track(name, title)) == track(new_name, new_title)


@pytest.mark.parametrize(
    ("landed", "added", "expected"),
    [
        ("002_a.sql", "002_b.sql 003_a.sql", "003_b.sql 004_a.sql"),
        ("002_a.sql", "XXXX2_a.sql XXXX1_b.sql", "004_a.sql 003_b.sql"),
        ("02_a.up.sql", "02_b.up.sql 02_b.down.sql", "03_b.up.sql 03_b.down.sql"),
        ("02_a/up.sql", "NNNN_b/up.sql NNNN_b/down.sql", "03_b/up.sql 03_b/down.sql"),
        ("V9__a.sql", "V9__b.sql U9__b.sql V10__c.sql", "V10__b.sql U10__b.sql V11__c.sql"),
        ("V2.1__a.sql", "V1.4__b.sql VXXX__c.sql", "V2.2__b.sql V2.3__c.sql"),
    ],
)
def test_sql_migrations_keep_their_order_above_the_tip(project, landed, added, expected):
    def files(names):
        return {f"db/migration/{name}": f"-- {n}" for n, name in enumerate(names.split())}

    assert project.changes(project.commit(None, files(landed)), files(added)) == files(expected)


def django(*parents, extra=""):
    pairs = "".join(f'        ("{app}", "{name}"),\n' for app, name in parents)
    return (
        f"class Migration(migrations.Migration):\n{extra}"
        f"    dependencies = [\n{pairs}    ]\n\n    operations = []\n"
    )


def shop(name, *parents, extra=""):
    pairs = [("shop", parent) if isinstance(parent, str) else parent for parent in parents]
    return {f"shop/migrations/{name}.py": django(*pairs, extra=extra)}


def test_a_django_migration_stays_above_the_tip_when_the_order_changes(project):
    base = project.commit(None, shop("0001_initial"))
    tags, price = shop("0002_tags", "0001_initial"), shop("0002_price", "0001_initial")
    assert project.changes(base, tags) == tags
    after_tags = project.changes(project.land(base, tags, "run/a"), price, owner="run/b")
    assert after_tags == shop("0003_price", "0002_tags")
    assert project.changes(base, price, owner="run/b") == shop("0003_price", "0001_initial")
    tip = project.land(base, price, "run/b")
    assert project.changes(tip, tags) == shop("0004_tags", "0003_price")
    assert project.number(tip, tags).given == (
        "shop/migrations/0002_tags.py is now 0004_tags.py",
        "shop/migrations/0004_tags.py now follows 0003_price",
    )


def test_placeholder_migrations_are_ordered_by_their_parents(project):
    tip = project.commit(None, shop("0001_initial") | shop("0002_tags", "0001_initial"))
    track = shop("XXXX_z", "0001_initial") | shop("XXXX_a", "XXXX_z")
    assert project.changes(tip, track) == shop("0003_z", "0002_tags") | shop("0004_a", "0003_z")


def test_references_follow_only_the_renamed_apps_migration(project):
    def track(first, second, parent):
        return {
            **shop(first, parent, ("blog", "0002_auto")),
            **shop(second, first),
            "mail/migrations/0001_initial.py": django(("shop", first), ("blog", "0002_auto")),
            "test_a.py": f"load('shop.migrations.{first}', 'blog.migrations.0002_auto')\n",
        }

    landed = shop("0001_initial") | shop("0002_tags", "0001_initial")
    tip = project.commit(None, landed | {"blog/migrations/0002_auto.py": django()})
    changes = project.changes(tip, track("0002_auto", "0003_auto", "0001_initial"))
    assert changes == track("0003_auto", "0004_auto", "0002_tags")


def test_an_apps_own_label_is_used_and_a_missing_parent_is_added(project):
    config = {"shop/apps.py": "class Config(AppConfig):\n    label = 'store'\n"}
    tip = project.commit(None, config | shop("0001_initial"))
    changes = project.changes(tip, shop("0001_price", ("auth", "0001_initial")))
    assert changes == shop("0002_price", ("store", "0001_initial"), ("auth", "0001_initial"))


def test_a_squashed_migration_keeps_its_name_and_then_counts_as_the_leaf(project):
    tip = project.commit(None, shop("0001_initial") | shop("0002_tags", "0001_initial"))
    replaces = '    replaces = [("shop", "0001_initial"), ("shop", "0002_tags")]\n'
    squash = shop("0001_squashed_0002_tags", extra=replaces)
    assert project.changes(tip, squash) == squash
    tip = project.commit(tip, squash | shop("0003_a", "0001_squashed_0002_tags"))
    assert project.changes(tip, shop("0003_b", "0002_tags")) == shop("0004_b", "0003_a")


def alembic(name, revision, parent, extra=""):
    return {
        f"alembic/versions/{name}.py": f'"""\nRevision ID: {revision}\nRevises: {parent}\n"""\n'
        f"revision: str = '{revision}'\ndown_revision: str | None = {parent!r}\n{extra}"
    }


def test_migrations_saved_on_windows_are_pointed_too(project):
    def saved(*files):
        return {p: "\ufeff" + t.replace("\n", "\r\n") for each in files for p, t in each.items()}

    first = saved(shop("0001_initial"), alembic("1a_a", "1a", None))
    tip = project.commit(
        None, first | saved(shop("0002_a", "0001_initial"), alembic("2b", "2b", "1a"))
    )
    changes = project.changes(tip, saved(shop("0002_b", "0001_initial"), alembic("3c", "3c", "1a")))
    assert changes == saved(shop("0003_b", "0002_a"), alembic("3c", "3c", "2b"))


def test_an_alembic_revision_follows_the_one_head(project):
    tip = project.commit(None, alembic("1a_a", "1a", None) | alembic("2b_b", "2b", "1a"))
    later = alembic("0d_d", "0d", "3c")
    changes = project.changes(tip, alembic("3c_c", "3c", "1a") | later)
    assert changes == alembic("3c_c", "3c", "2b") | later


def test_numbered_alembic_ids_are_renumbered_with_their_files(project):
    tip = project.commit(None, alembic("001_a", "001", None) | alembic("002_b", "002", "001"))
    changes = project.changes(tip, alembic("002_c", "002", "001") | alembic("003_d", "003", "002"))
    assert changes == alembic("003_c", "003", "002") | alembic("004_d", "004", "003")


def test_alembic_subfolders_hold_one_history(project):
    tip = project.commit(None, alembic("2026/01/a", "a", None) | alembic("2026/02/b", "b", "a"))
    assert project.changes(tip, alembic("2026/01/c", "c", "a")) == alembic("2026/01/c", "c", "b")


def test_a_parent_in_another_of_alembics_version_locations_stays(project):
    (text,) = alembic("b", "b", "a").values()
    tip = project.commit(None, alembic("a", "a", None) | {"billing/versions/b.py": text})
    assert project.changes(tip, alembic("c", "c", "b")) == alembic("c", "c", "b")
    assert project.changes(tip, alembic("c", "c", "XXXX")) == alembic("c", "c", "a")


def test_alembic_branches_stay_apart(project):
    landed = alembic("a1", "a1", None) | alembic("a2", "a2", "a1") | alembic("b1", "b1", None)
    tip = project.commit(None, landed)
    branch = alembic("c1", "c1", "a1", "branch_labels = ('reports',)\n")
    changes = project.changes(tip, alembic("a3", "a3", "a1") | branch)
    assert changes == alembic("a3", "a3", "a2") | branch


def test_clones_of_one_repository_share_their_numbers(tmp_path):
    def given(name, origin):
        (tmp_path / name).mkdir()
        clone = Project(tmp_path / name)
        clone.places = replace(clone.places, user_state=str(tmp_path / "state"))
        clone.git.run("config", "remote.origin.url", origin)
        return clone.number(clone.commit(None, {"DECISIONS.md": LOG}), EXPORT, owner=name).given

    assert given("a", "git@example.com:Us/app.git") == ("D-EXPORT is now D-013",)
    assert given("b", "https://me@example.com/us/app") == ("D-EXPORT is now D-014",)
    assert given("c", "https://example.com/us/other") == ("D-EXPORT is now D-013",)
