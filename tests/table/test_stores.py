"""Every address names a server that these tests start, and carries dummy credentials or none."""

import hashlib
import subprocess
import sys
from pathlib import Path

import boto3
import pytest
from moto.server import ThreadedMotoServer
from support import run_cli
from table_support import assert_same, opened, orders

from colsel_lint.errors import InputError
from colsel_lint.table.addresses import public_address
from colsel_lint.table.open import open_table

FRAME = orders(900)
SECRET = "dummy-secret"


@pytest.fixture(scope="module")
def s3():
    """Gives the address of a key in the test bucket."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        patch.setenv("AWS_ACCESS_KEY_ID", "dummy-key")
        patch.setenv("AWS_SECRET_ACCESS_KEY", SECRET)
        patch.setenv("AWS_DEFAULT_REGION", "us-east-1")
        patch.setenv("no_proxy", "127.0.0.1")
        server = ThreadedMotoServer("127.0.0.1", port=0, verbose=False)
        server.start()
        host = f"127.0.0.1:{server.get_host_and_port()[1]}"
        store = boto3.client(
            "s3", endpoint_url=f"http://{host}", aws_access_key_id="dummy-key", aws_secret_access_key=SECRET
        )
        store.create_bucket(Bucket="tables")
        for key, body in {
            "all orders.csv": FRAME.to_csv(index=False).encode(),
            "orders/0.parquet": FRAME[:400].to_parquet(),
            "orders/1.parquet": FRAME[400:].to_parquet(),
            "cut.parquet": FRAME.to_parquet()[:-99],
        }.items():
            store.put_object(Bucket="tables", Key=key, Body=body)
        query = f"endpoint_override={host}&scheme=http&region=us-east-1"
        yield lambda key, user=f"dummy-key:{SECRET}@": f"s3://{user}tables/{key}?{query}"
        server.stop()


@pytest.mark.parametrize("key", ["all orders.csv", "orders", "orders/", "orders/*.parquet", "**/[01].parquet"])
def test_files_folders_and_globs(s3, key):
    table = open_table(s3(key), shown=s3(key))
    assert_same(table, opened(FRAME))
    assert table.path == f"s3://tables/{key}"
    assert all(read.path.startswith("s3://tables/") for read in table.inputs())
    assert SECRET not in repr((table, table.inputs()))


def test_streaming_with_credentials_from_the_environment(s3, stream):
    stream()
    table = opened(s3("all orders.csv", user=""))
    assert table.streamed
    assert table.inputs()[0].sha256 == hashlib.sha256(FRAME.to_csv(index=False).encode()).hexdigest()
    assert_same(opened(s3("orders", user="")), table)


@pytest.mark.parametrize(("key", "message"), [("absent.csv", "no such file"), ("cut.parquet", "cut off")])
def test_messages_hold_no_secret(s3, key, message):
    with pytest.raises(InputError, match=f"^s3://tables/{key}: .*{message}") as caught:
        open_table(s3(key), shown=s3(key))
    assert SECRET not in str(caught.value)


@pytest.mark.parametrize("key", ["orders", "absent.csv"])
def test_outputs_hold_no_secret(s3, folder, key):
    (folder / "colsel.toml").write_text(f'data = "{s3(key)}"\n')
    for arguments in ([s3(key)], [], ["--data", s3(key)]):
        run = run_cli("check", *arguments, "--format", "json")
        assert f"s3://tables/{key}" in run.stdout + run.stderr
        assert SECRET not in run.stdout + run.stderr


@pytest.mark.parametrize(
    ("address", "shown"),
    [
        ("s3://key:se/cr+et@bucket/a.csv", "s3://bucket/a.csv"),
        ("gs://anonymous@bucket/a.csv?token=x", "gs://bucket/a.csv"),
        ("s3://bucket/me@home.csv", "s3://bucket/me@home.csv"),
        ("data/a?b=c.csv", "data/a?b=c.csv"),
    ],
)
def test_public_addresses(address, shown):
    assert public_address(address) == shown


@pytest.fixture(scope="module")
def gs(tmp_path_factory):
    FRAME.to_parquet(path := tmp_path_factory.mktemp("bucket") / "orders.parquet")
    command = [sys.executable, Path(__file__).with_name("storage_server.py"), path]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
        query = f"endpoint_override=127.0.0.1:{int(server.stdout.readline())}&scheme=http&retry_limit_seconds=5"
        yield lambda key: f"gs://anonymous@tables/{key}?{query}"
        server.terminate()


def test_google_storage(gs, stream):
    assert_same(opened(gs("orders.parquet")), opened(FRAME))
    stream()
    assert_same(opened(gs("orders.parquet")), opened(FRAME))
    with pytest.raises(InputError, match="permission"):
        opened(gs("private.parquet"))
