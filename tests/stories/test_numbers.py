"""Placeholder numbers, and numbers that two tracks both took."""

from tests.support.story import row, track, writing

LOG = "# Decisions\n\n## D-013: Use SQLite\n\nIt is there.\n"


def deciding(name):
    word = f"D-{name.upper()}"
    entry = f"printf '\\n## {word}: Add {name}\\n\\nWe want {name}.\\n' >> DECISIONS.md"
    return track(name, f"{entry}; echo 'See {word}.' > {name}.txt")


def test_decisions_get_numbers_above_the_fetched_branch_and_other_sessions(story):
    story.settings(checks={"test": "true"})
    base = story.commit({"DECISIONS.md": LOG})
    story.commit({"DECISIONS.md": f"{LOG}\n## D-020: Use tabs\n"})
    story.git("update-ref", "refs/remotes/origin/main", "HEAD")
    story.git("reset", "-q", "--hard", base)

    first = story.run(deciding("export"), deciding("tags"), shared_files=["DECISIONS.md"]).json
    second = story.run(deciding("search"), shared_files=["DECISIONS.md"]).json

    headings = [line for line in story.show(first, "DECISIONS.md").split("\n") if "## " in line]
    assert headings == ["## D-013: Use SQLite", "## D-021: Add export", "## D-022: Add tags"]
    assert story.show(first, "tags.txt") == "See D-022."
    assert story.show(second, "search.txt") == "See D-023."
    assert "D-SEARCH is now D-023" in story.dus("report").out


def test_migrations_of_one_name_both_land_in_order_and_are_checked_as_numbered(story):
    story.commit({"migrations/001_start.up.sql": "create table item ();\n"})
    story.settings(checks={"test": "! ls migrations/*.up.sql | cut -d_ -f1 | uniq -d | grep ."})

    def migrating(name):
        files = {
            "migrations/002_change.up.sql": f"create table {name} ();\n",
            "migrations/002_change.down.sql": f"drop table {name};\n",
            f"migrations/003_fill_{name}.up.sql": f"-- After 002_change\ninsert into {name};\n",
        }
        return track(name, writing(files))

    report = story.run(migrating("a"), migrating("b"), shared_files=["migrations"]).json

    assert story.git("ls-tree", "--name-only", f"{report['branch']}:migrations").split() == [
        "001_start.up.sql",
        "002_change.down.sql",
        "002_change.up.sql",
        "003_fill_a.up.sql",
        "004_change_b.down.sql",
        "004_change_b.up.sql",
        "005_fill_b.up.sql",
    ]
    assert story.show(report, "migrations/002_change.up.sql") == "create table a ();"
    assert "After 004_change_b" in story.show(report, "migrations/005_fill_b.up.sql")
    assert row(report, "b")["scorecard"]["problems"] == []

    story.dus("answer", story.dus("finish", "--json", expect=3).json["cards"][0]["id"], "merge")
    assert story.git("diff", "main", report["branch"]) == ""
