"""Secrets that belong to nobody, put together at run time so that no file holds one."""

import random
import string

ALPHABET = string.ascii_letters + string.digits


def noise(length, seed=0, alphabet=ALPHABET):
    return "".join(random.Random(seed).choices(alphabet, k=length))


def github_token(seed=0):
    return "ghp_" + noise(36, seed)


def sendgrid_key():
    """A kind that only the full scanner knows."""
    return f"SG.{noise(22, 1)}.{noise(43, 2)}"


def private_key_rows():
    return [noise(64, seed) for seed in range(5)] + [noise(10, 9) + "=="]


def private_key(line_end="\n"):
    rows = ["-----BEGIN RSA PRIVATE KEY-----", *private_key_rows(), "-----END RSA PRIVATE KEY-----"]
    return line_end.join(rows) + line_end
