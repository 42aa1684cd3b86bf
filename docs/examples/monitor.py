"""A monitor of one's own: prints each track that lands, and remembers where it got to.

    python monitor.py PROJECT BOOKMARK

Stop it and start it again with the same bookmark file, and it carries on after the last line.
"""

import contextlib
import sys
from pathlib import Path

from duscode.protocol.bus.monitor import Monitor

project, bookmark = sys.argv[1], Path(sys.argv[2])
since = int(bookmark.read_text() or 0) if bookmark.exists() else 0

with (
    contextlib.suppress(KeyboardInterrupt),
    Monitor(project, since=since, topic="track.merged") as events,
):
    for event in events:
        print(f"{event.track} landed in {event.run}", flush=True)
        bookmark.write_text(str(event.seq))
