from duscode.actors.agent.rounds.round_files import RoundFiles
from duscode.actors.drivers.copies import ignored
from duscode.actors.drivers.git import Git
from duscode.protocol.messages import Job
from duscode.protocol.plan import TrackPlan
from duscode.protocol.runs import Track
from tests.support.shells import Site, write


def test_an_ignored_file_that_outgrows_the_limit_is_no_longer_called_kept(tmp_path, monkeypatch):
    monkeypatch.setattr(ignored, "MOST_BYTES", 5)
    site = Site(tmp_path, {".gitignore": "*.csv\n"})
    base = Git(site.places.git_dir).revision("HEAD")
    track = Track(TrackPlan("a", "", ("**",)), 0, "command", base=base)
    for made in ({"a.csv": "1", "b.csv": "1"}, {"a.csv": "123456"}):
        files = RoundFiles(Job("run", "", (), track), site.terms())
        write(files.copy.path, made)
        track.snapshot, _ = files.snapshot("Work")
        track.round += 1
    assert (track.snapshot.ignored, track.snapshot.not_kept) == (("b.csv",), ("a.csv",))
