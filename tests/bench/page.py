"""Each view of `dus web`, from request to last byte, beside its own style sheet."""

import urllib.request
from urllib.parse import urlsplit

from tests.bench.timing import Row, seconds
from tests.bench.worked import Sizes, worked_project
from tests.support.browser import serve

GROWS_WITH = {
    "/": "tracks",
    "/cards": "tracks",
    "/queue": "tracks",
    "/runs": "tracks",
    "/runs/RUN/report": "tracks",
    "/runs/RUN/timeline": "events",
    "/runs/RUN/tracks/big": "log_lines",
    "/runs/RUN/tracks/big/diff": "diff_lines",
}


def rows(scale):
    sizes = Sizes().times(scale)
    with worked_project(sizes) as story:
        address = urlsplit(serve(story)[0])
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

        def timed(path):
            url = address._replace(path=path.replace("RUN", story.run_id)).geturl()
            return seconds(lambda: opener.open(url).read(), 9)

        floor = timed("/static/page.css")
        for path, size in GROWS_WITH.items():
            yield Row(f"`{path}`", "page", sizes.of(size), timed(path), "a static file", floor)
