"""The evaluation's plumbing, with a scripted model that mends one of the things asked for."""

import pytest

from tests.bench.evaluation import evaluate
from tests.support.model_server import ModelServer, call
from tests.support.shells import needs_sandbox

LISTS, ONE = "src/humanize/lists.py", "    if len(items) == 1:\n"


@needs_sandbox
def test_only_what_landed_is_scored_and_by_the_upstream_tests():
    def script(request):
        if request.role == "reviewer":
            return call("submit_review", findings=[])
        mend = call(
            "edit_file", path=LISTS, old=ONE, new=f'    if not items:\n        return ""\n{ONE}'
        )
        return "Done." if request.step else mend

    with ModelServer(script) as server:
        result = evaluate("humanize", 1, server.settings(), {})

    assert (result["newly_passing"], result["of"], result["broken"]) == (1, 14, 0)
    assert (result["tracks"], result["cards"]) == (["merged"], [])
    assert result["cost_usd"] == pytest.approx(server.cost(), abs=1e-5)
