"""The actors' names. One that serves a run is `kind/run`, and a track's `kind/run/track/ticket`."""

RUNNER = "runner"
INBOX = "inbox"
CHECKER = "checker"
COURIER = "courier"
SELF_REVIEW = "self_review"
LOCAL_CI = "local_ci"
SCOUT = "scout"
ERRANDS = frozenset({COURIER, SELF_REVIEW, LOCAL_CI, SCOUT})
"""No run waits for these."""
LOCAL_CI_SCOPE = "local-ci"
"""Names its environment, and stands where a run's id would for its terms, results and logs."""


def guard_of(run: str) -> str:
    return f"guard/{run}"


def predictor_of(run: str) -> str:
    return f"predictor/{run}"


def train_of(run: str) -> str:
    return f"merge_train/{run}"


def finishing_train_of(run: str) -> str:
    return f"merge_train/{finishing_scope(run)}"


def finishing_scope(run: str) -> str:
    """Finishing has its own environment, so that it does not wake a run that was stopped."""
    return f"{run}/finish"
