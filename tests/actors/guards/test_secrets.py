import pytest

from duscode.actors.guards.change import FileChange
from duscode.actors.guards.secrets import added_secrets, find_secrets, has_random_word
from tests.support.made_up_secrets import github_token, noise, private_key

PASSWORD = noise(12, 5) + "7"


def no_scanner(text):
    return []


@pytest.mark.parametrize(
    ("path", "form"),
    [
        ("app.py", 'password = "{}"'),
        ("app.py", "connect(db_password='{}')"),
        ("app.go", 'password := "{}"'),
        ("settings.json", '{{"password": "{}"}}'),
        (".env", "DB_PASSWORD={}"),
        ("compose.yaml", "  password: {}"),
        ("tests/test_app.py", 'API_KEY = "{0}{0}"'),
    ],
)
def test_a_literal_password_is_found(path, form):
    [secret] = find_secrets("first\n" + form.format(PASSWORD), (), no_scanner, path)
    assert secret.line == 2
    assert PASSWORD not in repr(secret)


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("app.py", 'password = os.environ["PASSWORD"]'),
        ("app.py", "password = sha256_of_input2"),
        ("app.py", 'password = "changeme123"'),
        ("app.py", 'password = "password1"'),
        ("app.py", 'PASSWORD = "current-password"'),
        ("app.py", 'token = "hunter2hunter2"'),
        ("tests/test_login.py", 'password = "hunter2hunter2hunter2"'),
        ("README.md", 'password = "hunter2hunter2"'),
        ("app.py", 'token = "https://login.internal/v2/token"'),
        ("ci.yml", "password: ${{ secrets.PASSWORD }}"),
        ("tests/test_login.py", f'password = "{PASSWORD}"'),
        ("tests/test_login.py", "Authorization: Basic dXNlcm5hbWU6cGFzc3dvcmQ="),
    ],
)
def test_names_placeholders_and_short_examples_are_not(path, text):
    assert find_secrets(text, (), no_scanner, path) == []


@pytest.mark.parametrize(
    ("path", "form"), [("app.py", 'password = "{}"'), ("compose.yaml", "  DB_PASSWORD: {}")]
)
def test_a_password_made_of_words_is_found_in_code_and_settings(path, form):
    [secret] = find_secrets(form.format("hunter2hunter2"), (), no_scanner, path)
    assert (secret.kind, secret.value) == ("password", "hunter2hunter2")


def test_a_private_key_is_one_secret():
    assert [s.kind for s in find_secrets(private_key(), (), no_scanner)] == ["private key"]


def test_only_added_lines_count():
    old = f"a = '{github_token(1)}'\n" + "".join(f"line {n}\n" for n in range(20))
    change = FileChange("a.py", old, f"import os\n{old}b = '{github_token(2)}'\n", "a.py")
    assert [secret.line for secret in added_secrets(change, (), no_scanner)] == [23]


@pytest.mark.parametrize("alphabet", ["0123456789abcdef", "abcdefghijklmnopqrstuvwxyz0123456789"])
def test_random_words_reach_the_scanner_and_names_do_not(alphabet):
    assert all(has_random_word(noise(20, seed, alphabet)) for seed in range(500))
    assert not has_random_word("class HTTPConnectionPool2: DEFAULT_TIMEOUT = parseInt32(utf8_text)")
