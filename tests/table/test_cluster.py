import os
import socket
from operator import add

import dask.dataframe as dd
import numpy as np
import pytest
from distributed import Client, LocalCluster
from table_support import assert_same, findings, opened, orders, planted

from colsel_lint.errors import InputError
from colsel_lint.table import cluster
from colsel_lint.table.options import Join
from colsel_lint.table.table import Table

FRAME = orders(2_000)


@pytest.fixture(scope="module")
def client():
    settings = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(**settings, silence_logs=50) as local, Client(local, set_as_default=False) as client:
        yield client


@pytest.fixture
def path(tmp_path, stream):
    stream()
    FRAME.to_parquet(tmp_path / "table.parquet", row_group_size=200)
    return tmp_path / "table.parquet"


def test_files_are_read_by_the_workers(client, path):
    FRAME.to_csv(path.with_suffix(".csv"), index=False)
    for source in (path, path.with_suffix(".csv")):
        table = opened(source, scheduler=client)
        assert_same(table, opened(FRAME))
        assert os.getpid() not in table.fold(lambda batch: {os.getpid()}, set.union, [])


def test_sums_round_as_they_do_without_a_cluster(client, path):
    here, there = opened(path), opened(path, scheduler=client.scheduler.address)
    assert len({table.fold(lambda batch: batch["weight"].sum(), add, ["weight"]) for table in (here, there)}) == 1
    np.testing.assert_array_equal(there.sample.matrix(list(FRAME)), here.sample.matrix(list(FRAME)))


def test_a_dask_frame_with_a_join(client, tmp_path, stream):
    FRAME[["order", "paid"]].to_csv(tmp_path / "labels.csv", index=False)
    frame = dd.from_pandas(FRAME.drop(columns="paid"), npartitions=5)
    table = opened(frame[frame.order >= "A-00500"], scheduler=client, join=Join(tmp_path / "labels.csv", "order"))
    assert_same(table, opened(FRAME[500:]))


def test_a_dask_frame_needs_no_cluster(stream):
    assert_same(opened(dd.from_pandas(FRAME, npartitions=3)), opened(FRAME))


def test_a_dask_frame_gives_the_same_findings(client, stream):
    expected = findings(planted())
    assert len(expected) > 3
    with client.as_current():
        assert findings(dd.from_pandas(planted(), npartitions=3)) == expected


def test_the_findings_stay_the_same_when_a_worker_stops_midway(client, tmp_path, stream, monkeypatch):
    expected = findings(planted())
    stream()
    planted().to_parquet(tmp_path / "table.parquet", row_group_size=700)
    stopped, fold = tmp_path / "stopped", Table.fold

    def fold_and_stop(table, function, merge, columns):
        def stop_once(batch):
            if batch.rows[0] > 1_000 and not stopped.exists():
                stopped.touch()
                os._exit(1)
            return function(batch)

        assert table.passes.on_dask
        return fold(table, stop_once, merge, columns)

    monkeypatch.setattr(Table, "fold", fold_and_stop)
    assert findings(tmp_path / "table.parquet", scheduler=client.scheduler.address) == expected
    assert stopped.exists()


def test_a_message_from_a_worker_arrives_whole(client, path):
    table = opened(path, scheduler=client)
    path.write_bytes(b"PAR1")
    with pytest.raises(InputError, match=r"^table.parquet: the file changed"):
        table.column("price")


def test_a_scheduler_that_does_not_answer(path, monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.2)
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        with pytest.raises(InputError, match="no Dask scheduler answers"):
            opened(path, scheduler=f"tcp://127.0.0.1:{reserved.getsockname()[1]}")
