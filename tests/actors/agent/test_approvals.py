from tests.support.model_server import call

EDIT = call("edit_file", path="src/app.py", old="-", new="+")


def test_ask_mode_shows_the_diff_and_the_command_but_not_reads_or_checks(studio):
    studio.desk.answers = ["allow", "deny Use make."]

    results = studio.results(
        call("read_file", path="README.md"),
        call("run_command", command="echo checked"),
        EDIT,
        call("run_command", command="echo checked; touch more"),
        mode="ask",
    )

    edit, command = studio.desk.cards
    assert edit.question == "adder wants to change src/app.py."
    assert "-    return a - b\n+    return a + b" in edit.detail
    assert [choice.id for choice in edit.choices] == ["allow", "run", "always", "deny"]
    assert command.detail == "echo checked; touch more"
    assert "a + b" in studio.file("src/app.py").read_text()
    assert "The owner says: Use make." in results[3]
    assert not studio.file("more").exists()


def test_a_yes_covers_one_call_even_if_the_model_repeats_its_id(studio):
    studio.desk.answers = ["allow", "deny"]
    append = call("run_command", command="echo x >> count")
    append.id = "same"

    studio.run(append, append, "Done.", mode="ask")

    assert studio.file("count").read_text() == "x\n"


def test_a_file_that_changed_under_the_card_is_not_overwritten(studio):
    def meddle():
        studio.file("src/app.py").write_text("theirs")
        return "allow"

    studio.desk.answers = [meddle]

    assert "changed while the owner was asked" in studio.results(EDIT, mode="ask")[0]
    assert studio.file("src/app.py").read_text() == "theirs"


def test_auto_mode_asks_only_for_the_network(studio):
    studio.desk.answers = ["deny"]

    studio.results(EDIT, call("run_command", command="touch fetched", network=True))

    assert "with the network" in studio.desk.cards[0].question
    assert not studio.file("fetched").exists()
