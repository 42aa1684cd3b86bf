import pytest

from duscode.actors.guards.masking import MASK
from duscode.actors.guards.permissions import Step, command_approval, edit_approval

ASK = Step("ask", "adder", "adder:1")


def command(text, step=ASK, *, network=False, sandboxed=True):
    return command_approval(step, text, checks=["make test"], network=network, sandboxed=sandboxed)


@pytest.mark.parametrize("rest", ["; rm x", " && rm x", " | sh", "\nrm x", " $(rm x)", " > x"])
def test_neither_a_rule_nor_a_check_covers_a_longer_command(rest):
    assert command("make test") is None
    assert command(f"make test{rest}") is not None
    assert command(f"ls{rest}").rule != command("ls").rule


def test_a_rule_from_the_sandbox_does_not_hold_outside_it():
    assert command("ls").rule != command("ls", sandboxed=False).rule


def test_the_network_and_a_command_that_is_partly_hidden_cannot_be_saved():
    auto = ASK._replace(mode="auto")

    for card in (command("make test", auto, network=True), command(f"login {MASK}")):
        assert card.rule is None
        assert [choice.id for choice in card.choices] == ["allow", "deny"]


def test_edits_outside_the_scope_have_a_rule_for_each_path():
    def rule(path, in_scope):
        return edit_approval(ASK, path, "+x", in_scope=in_scope).rule

    assert rule("a", True) == rule("b", True)
    assert len({rule("a", True), rule("a", False), rule("b", False)}) == 3


def test_a_key_names_one_call_and_what_was_shown():
    cards = command("ls"), command("ls -l"), command("ls", ASK._replace(call="adder:2"))

    assert len({card.key for card in (*cards, command("ls", network=True))}) == 4
    assert command("ls") == cards[0]


def test_required_reviews_ask_in_every_mode_and_the_card_names_the_network():
    text = "glab api -X POST projects/1/approvals -f approvals_required=2"
    for step in (ASK, ASK._replace(mode="auto"), ASK._replace(approved=True)):
        assert command(text, step).rule is None
    assert "network" in command(text, network=True).question
