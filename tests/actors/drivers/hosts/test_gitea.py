"""Where the real Gitea misleads."""

from msgspec.structs import replace

from tests.support.hosts.hosted import hosted
from tests.support.hosts.hub import TOKEN_VARIABLE


def test_a_link_or_a_description_decides_nothing(story):
    with hosted("gitea", story) as hub:
        host, status = hub.open(), {"context": "outside", "state": "failure"}
        hub.add_ci(test="false")
        hub.run_jobs("main")
        (job,) = host.jobs(hub.tip())
        (run,) = hub.call("GET", f"/actions/runs?head_sha={hub.tip()}")["workflow_runs"]

        # A link holds a run's number, which can be the id of another commit's run.
        assert not host.rerun([replace(job, id=f"{'1' * 40}/1", run=str(run["id"]))])
        assert hub.count("rerun") == 0

        # Forgejo names a run's number differently, and lists its jobs bare.
        (real,) = hub.call("GET", f"/actions/runs/{run['id']}/jobs")["jobs"]
        as_forgejo = {"id": 9000, "index_in_repo": int(job.run), "commit_sha": hub.tip()}
        hub.fail(r"actions/runs\?", 200, {"workflow_runs": [as_forgejo]})
        hub.fail("actions/runs/9000/jobs", 200, [{"id": real["id"]}])
        assert b"$ false" in b"".join(host.log(job))
        assert hub.count(f"actions/jobs/{real['id']}/logs") == 1

        status |= {"description": "Has been skipped", "target_url": job.url}
        hub.call("POST", f"/statuses/{hub.tip()}", status)
        assert [job.state for job in host.jobs(hub.tip())] == ["failed", "failed"]


def test_a_writer_who_is_not_the_owner_gets_the_log(story):
    with hosted("gitea", story) as other:  # So that the number of the run below is not its id.
        other.add_ci(test="true")
        other.job("main", "test", "queued")
    story.git("remote", "remove", "origin")
    story.git("reset", "-q", "--hard", "HEAD^")
    with hosted("gitea", story) as hub:
        hub.add_ci(test="echo it broke; false")
        hub.run_jobs("main")
        tip, story.env[TOKEN_VARIABLE] = hub.tip(), hub.server.tokens["reviewer"]
        host = hub.open()
        (job,) = host.jobs(tip)
        for private in (False, True):
            hub.call("PATCH", "", {"private": private})
            assert b"it broke" in b"".join(host.log(job))
            assert hub.count("actions/tasks") == private
