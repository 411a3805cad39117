import os

import pytest

from genoml_fast import parallel


@pytest.fixture
def machine(monkeypatch, tmp_path):
    """Sixteen cores, in the cgroup /job/task."""
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(16), raising=False)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    monkeypatch.setattr(parallel, "CGROUPS", tmp_path)
    monkeypatch.setattr(parallel, "_OWN_CGROUPS", tmp_path / "own")
    (tmp_path / "own").write_text("0::/job/task\n")
    (tmp_path / "job/task").mkdir(parents=True)
    (tmp_path / "job/task/cpu.max").write_text("max 100000\n")
    return tmp_path


def test_default_respects_every_limit(machine, monkeypatch):
    assert [parallel.thread_count(n) for n in (None, -1, -2, 3, 99)] == [16, 16, 15, 3, 99]
    (machine / "job/cpu.max").write_text("750000 100000\n")
    assert parallel.thread_count(None) == 8
    (machine / "cpu").mkdir()
    (machine / "cpu/cpu.cfs_quota_us").write_text("600000\n")
    (machine / "cpu/cpu.cfs_period_us").write_text("100000\n")
    assert parallel.thread_count(None) == 6
    monkeypatch.setenv("OMP_NUM_THREADS", "4,2")
    assert parallel.thread_count(None) == 4
