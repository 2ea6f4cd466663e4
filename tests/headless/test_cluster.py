"""A real scheduler, with worker processes on loopback."""

import filecmp
import os
import signal
import threading
import time

import numpy as np
import pytest
from distributed import Client, LocalCluster
from helpers import phantom

from sparsight.io.models import save_model
from sparsight.io.scans import write_scan
from sparsight.io.slides import write_slide
from sparsight.slides.phantom import make_tile


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    """The workers start in another folder than the commands, and with a cache of their own."""
    options = {"host": "127.0.0.1", "dashboard_address": None, "env": {"SPARSIGHT_CACHE_GB": "0"}}
    options["env"]["SPARSIGHT_CACHE"] = str(tmp_path_factory.mktemp("worker cache"))
    with LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster, Client(cluster) as connected:
        yield connected


def tasks_done(client):
    return client.run_on_scheduler(lambda dask_scheduler: dask_scheduler.n_tasks)


def same_files(first, second):
    names = sorted(path.name for path in first.glob("[!.]*"))
    return len(names) if filecmp.cmpfiles(first, second, names, shallow=False)[0] == names else 0


def test_the_tiles_of_one_slide_are_tasks_and_give_the_local_result(
    tmp_path, monkeypatch, command, client, slide_model
):
    monkeypatch.chdir(tmp_path)
    save_model("m.sparsight", slide_model)
    write_slide("a.ome.tif", np.tile(make_tile("solid", size=256)[0], (1, 26, 1)), 0.5)
    before = tasks_done(client)
    for out, options in (("remote", ["--scheduler", client.scheduler.address]), ("local", [])):
        monkeypatch.setenv("SPARSIGHT_CACHE", str(tmp_path / f"{out} cache"))
        command("slide", "detect", "a.ome.tif", "-o", out, *options)
        command(
            "slide", "classify", "a.ome.tif", "--model", "m.sparsight", "-o", f"{out}/r.csv", "--cells", out, *options
        )
    assert tasks_done(client) - before > 15
    assert same_files(tmp_path / "local", tmp_path / "remote") == 3


def test_killing_a_worker_loses_nothing(tmp_path, monkeypatch, command, client, ct_model):
    monkeypatch.chdir(tmp_path)
    save_model("m.sparsight", ct_model)
    scans = [f"{number}.nii.gz" for number in range(8)]
    for number, name in enumerate(scans):
        write_scan(name, phantom(number % 2).scan)
    victim, results_at_kill = next(iter(client.run(os.getpid).values())), []

    def kill_once_under_way():
        deadline = time.monotonic() + 120
        while not any(tmp_path.glob("remote/*_labels*")) and time.monotonic() < deadline:
            time.sleep(0.01)
        os.kill(victim, signal.SIGKILL)
        results_at_kill.extend(tmp_path.glob("remote/*_labels*"))

    killer = threading.Thread(target=kill_once_under_way)
    killer.start()
    words = ("ct", "segment", *scans, "lost.nii", "--model", "m.sparsight")
    said = command(*words, "-o", "remote", "--scheduler", client.scheduler.address, fails=True)
    killer.join()
    command(*words, "-o", "local", fails=True)
    assert 0 < len(results_at_kill) < len(scans)
    assert "lost.nii: there is no such file" in said
    assert same_files(tmp_path / "local", tmp_path / "remote") == len(scans) + 1


def test_a_bad_address_is_one_message(tmp_path, command):
    assert "no Dask scheduler" in command(
        "slide", "detect", "a.png", "-o", tmp_path, "--scheduler", "nonsense://", fails=True
    )
