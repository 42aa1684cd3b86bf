"""`dus config login`, and what `dus doctor` says of the host."""

import json
import re
import shlex
import subprocess

from tests.support.hosts.file_keyring import use_keyring
from tests.support.hosts.hosted import hosted
from tests.support.hosts.hub import TOKEN_VARIABLE
from tests.support.terminal import Terminal


def piped(story, text, *words):
    command, where = [story.program, "config", *words], {"cwd": story.home, "env": story.env}
    done = subprocess.run(command, input=text, text=True, capture_output=True, **where)
    return done.returncode, done.stdout + done.stderr


def test_a_token_goes_to_the_keyring_and_nowhere_else(story):
    with hosted("bitbucket", story) as hub:
        name, (email, token) = hub.url.partition("//")[2], hub.token.split(":")
        story.settings(hosts={name: {"kind": "bitbucket", "url": hub.url}})
        del story.env[TOKEN_VARIABLE]
        use_keyring(story.env, keyring := story.folder / "keyring")

        code, said = piped(story, f"{email}:mistyped\n", "login", name)
        assert (code, "was not saved" in said, list(keyring.iterdir())) == (1, True, [])
        assert piped(story, f"\ufeff{email}\r\n{token}\r\n", "login", f"{hub.url}/")[0] == 0
        (entry,) = keyring.iterdir()
        assert entry.read_text() == hub.token
        assert "Removed" in piped(story, "", "logout", name)[1]
        assert not entry.exists()

        with Terminal(story, "config", "login") as terminal:
            for prompt, answer in (("Atlassian email", email), ("not shown", token)):
                terminal.expect(prompt)
                terminal.type(f"{answer}\n")
            assert terminal.end() == 0
            assert (token in terminal.text, entry.read_text()) == (False, hub.token)

        hub.admin = False
        found = story.dus("doctor", "--json", expect=None).json
        (host,) = (each for each in found if each["name"] == "host")
        assert (host["status"], hub.path in host["message"]) == ("warning", True)
        assert host["details"][:2] == ["token: from the keyring", "account: owner"]
        assert "only to admins" in host["details"][2]
        files = (path for path in story.home.rglob("*") if path.is_file())
        assert not [path for path in files if token.encode() in path.read_bytes()]


def test_with_no_keyring_the_way_forward_keeps_the_other_hosts(story):
    hosts = {n: {"kind": "gitea", "url": f"http://{n}"} for n in ("127.0.0.1:1", "127.0.0.1:2")}
    story.settings(hosts=hosts)
    story.env["PYTHON_KEYRING_BACKEND"] = "keyring.backends.fail.Keyring"

    code, said = piped(story, "made-up-token", "login", "127.0.0.1:1")
    assert (code, "no unlocked keyring" in said) == (1, True)
    words = shlex.split(re.search("`dus config (set .*)`", said)[1])
    hosts["127.0.0.1:1"]["tokenEnv"] = "TOKEN_127_0_0_1_1"
    assert (words[:2], json.loads(words[2])) == (["set", "hosts"], hosts)

    code, said = piped(story, "", "login", "127.0.0.1:1", "made-up-token")
    assert (code, "made-up-token" in said) == (2, False)
