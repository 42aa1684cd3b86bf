"""Which variables of the owner's environment go where."""

import re
from collections.abc import Mapping

# Inherited from a hook or an alias, these would aim git at the owner's checkout from any folder.
GIT_LOCATION_VARIABLES = (
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_COMMON_DIR",
    "GIT_DIR",
    "GIT_GRAFT_FILE",
    "GIT_IMPLICIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_NAMESPACE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_PREFIX",
    "GIT_SHALLOW_FILE",
    "GIT_WORK_TREE",
)

KEY_LIST = "DUS_WITHHELD"
"""Lists the variables that the settings name as keys. Admission sets it for a whole run."""

_KEY_NAME = re.compile(
    r"(^|_)(API_?KEY|KEY|TOKEN|SECRET|PASSWORD|PASSWD|PASSPHRASE|CREDENTIALS?|PAT)(_ID)?$"
    r"|(^|_)(SECRET|TOKEN)_|PASSWORD$",
    re.IGNORECASE,
)
_WAY_OUT = re.compile(
    r"(https?|all|no)_proxy|SSL_CERT_(FILE|DIR)|(REQUESTS|CURL)_CA_BUNDLE|HOME|PATH|LANG|TZ"
    r"|DBUS_SESSION_BUS_ADDRESS|XDG_RUNTIME_DIR|(WAYLAND_)?DISPLAY",
    re.IGNORECASE,
)


def way_out(environment: Mapping[str, str]) -> dict[str, str]:
    """All that it takes to reach the network and the desktop."""
    return {name: value for name, value in environment.items() if _WAY_OUT.fullmatch(name)}


def keys_in(environment: Mapping[str, str]) -> dict[str, str]:
    """The variables that hold keys: named like one, or listed in `KEY_LIST`."""
    named = environment.get(KEY_LIST, "").split()
    return {
        name: value
        for name, value in environment.items()
        if name in named or _KEY_NAME.search(name)
    }


def without_keys(environment: Mapping[str, str]) -> dict[str, str]:
    keys = keys_in(environment)
    return {name: value for name, value in environment.items() if name not in keys}
