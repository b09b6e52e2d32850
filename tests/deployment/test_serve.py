"""The server, as a real process on loopback."""

import json
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection

import numpy as np
import polars as pl
import pytest
from tables import awkward

from hanka.serving.records import RecordEncoder

pytestmark = [
    pytest.mark.xdist_group("deployment"),
    pytest.mark.filterwarnings("ignore::hanka.HankaWarning"),
]
ROWS = awkward("class", 40, seed=1).drop("区分")
RECORDS = json.loads(ROWS.write_json())


@pytest.fixture(scope="module")
def server(compact, tmp_path_factory):
    compact.save(path := tmp_path_factory.mktemp("served") / "m.hanka")
    run = [
        sys.executable,
        "-m",
        "hanka",
        "serve",
        path,
        "--port",
        "0",
        "--max-bytes",
        "50000",
        "--json",
    ]
    with subprocess.Popen(
        run, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as process:
        host, port = json.loads(process.stdout.readline())["url"].removeprefix("http://").split(":")
        process.address = host, int(port)
        yield process
        process.kill()


def ask(server, body=None, path="/predict", kind="application/json", **headers):
    body = json.dumps(body) if isinstance(body, list | dict) else body
    with closing(HTTPConnection(*server.address, timeout=30)) as link:
        link.request(
            "GET" if body is None else "POST", path, body, {"Content-Type": kind, **headers}
        )
        answer = link.getresponse()
        text = answer.read().decode()
    return answer.status, json.loads(text) if "json" in answer.getheader("Content-Type") else text


def assert_same(found, expected):
    assert found.columns == expected.columns
    assert found["区分"].equals(expected["区分"])
    assert found["p(中)"].to_numpy() == pytest.approx(expected["p(中)"].to_numpy(), abs=1e-5)


def test_json_and_csv_get_what_predict_gives(server, compact):
    expected = compact.predict_table(ROWS)
    assert server.address[0] == "127.0.0.1"
    assert_same(pl.DataFrame(ask(server, RECORDS)[1]["predictions"]), expected)
    assert_same(
        pl.read_csv(ask(server, ROWS.write_csv().encode(), kind="text/csv")[1].encode()), expected
    )
    with ThreadPoolExecutor(8) as pool:
        answers = pool.map(lambda record: ask(server, record)[1]["predictions"][0], RECORDS)
    assert_same(pl.DataFrame(list(answers)), expected)
    [row] = ask(server, RECORDS[0], "/predict?coverage=0.8&keep=age")[1]["predictions"]
    assert {"age", "set"} <= set(row)
    assert "unseen value" in ask(server, RECORDS[1] | {"city": "Nara"})[1]["notes"][0]


def test_plain_records_are_read_as_a_table_would_be(compact):
    quick = RecordEncoder(compact.schema)
    [(_, slow)] = compact.read(ROWS, {})
    plain = list(map(quick.plain, RECORDS))
    rows = np.flatnonzero(list(map(bool, plain)))
    assert len(rows) > 30
    found = quick.read([plain[i] for i in rows])[1]
    assert np.array_equal(found.values, slow.values[rows], equal_nan=True)


def test_health_and_the_schema(server):
    assert ask(server, path="/health") == (200, {"status": "ok"})
    schemas = ask(server, path="/openapi.json")[1]["components"]["schemas"]
    assert schemas["Row"]["required"] == ROWS.columns
    assert "中" in schemas["Prediction"]["properties"]["区分"]["enum"]


@pytest.mark.parametrize(
    ("body", "more", "status", "said"),
    [
        ([RECORDS[0], RECORDS[1] | {"age": "old"}], {}, 422, "numbers, but row 2 has 'old'"),
        (RECORDS[1] | {"joined": "2020-13-45"}, {}, 422, "'joined' holds dates, but row 1"),
        (RECORDS[1] | {"age": {"a": [1]}}, {}, 422, "'age'"),
        ({"age": 3}, {}, 422, "lacks"),
        (b'"m.hanka"', {}, 422, "object of its cells"),
        (b"{", {}, 400, "not JSON"),
        (b"[" * 40_000, {}, 400, "not JSON"),
        (b"\x00\xff\xfe", {"kind": "text/csv"}, 422, ""),
        (b"x", {"kind": "image/png"}, 415, "Content-Type"),
        (b" " * 50_001, {}, 413, "50,000 bytes"),
        (iter([b" " * 30_000] * 2), {}, 413, "50,000 bytes"),
        (RECORDS[0], {"path": "/predict?coverage=much"}, 422, "coverage"),
    ],
    ids=range(12),
)  # fmt: skip
def test_a_bad_request_is_refused_and_the_next_is_answered(server, body, more, status, said):
    found, answer = ask(server, body, **more)
    assert (found, said in answer["error"]) == (status, True)
    assert ask(server, RECORDS[0])[0] == 200


def test_another_host_name_is_refused_on_loopback(server):
    assert ask(server, RECORDS[0], Host="elsewhere.invalid")[0] == 400


def test_sigterm_lets_the_request_in_hand_finish(server):
    body = json.dumps(RECORDS[0]).encode()
    with socket.create_connection(server.address) as link:
        link.sendall(
            b"POST /predict HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n" % len(body)
        )
        ask(server, path="/health")
        server.send_signal(signal.SIGTERM)
        link.sendall(body)
        assert link.recv(100).startswith(b"HTTP/1.1 200")
    assert (server.wait(30), server.stderr.read()) == (0, "")
