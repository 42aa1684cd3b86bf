"""A backend for the real `keyring` that needs no desktop. `use_keyring` gives it to a story."""

import os
from pathlib import Path

from keyring.backend import KeyringBackend


def use_keyring(environment, folder):
    folder.mkdir()
    environment |= {"PYTHONPATH": str(Path(__file__).parent), "KEYRING_FOLDER": str(folder)}
    environment["PYTHON_KEYRING_BACKEND"] = "file_keyring.Keyring"


class Keyring(KeyringBackend):
    priority = 1

    def get_password(self, service, username):
        path = _entry(service, username)
        return path.read_text() if path.exists() else None

    def set_password(self, service, username, password):
        _entry(service, username).write_text(password)

    def delete_password(self, service, username):
        _entry(service, username).unlink()


def _entry(service, username):
    return Path(os.environ["KEYRING_FOLDER"], f"{service} {username}")
