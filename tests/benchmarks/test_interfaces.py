from sigedge.benchmarks.interfaces import JOBS, time_job


def test_a_job_runs_through_every_interface_and_back():
    job = JOBS["30-db"]
    there, back = time_job(job, job.simulate(2), "small").values()
    assert [name for name in there if "threads" not in name] == ["API", "command", "daemon"]
    assert list(back) == list(there)[:4]


def test_an_unknown_job_is_named(cli):
    assert "no job 'fast'" in cli("experiment", "interfaces", "fast", fails=True)
