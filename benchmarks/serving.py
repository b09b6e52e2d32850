"""One-row requests a second that `hanka serve` answers, with the client on the same machine.

python benchmarks/serving.py FILE TARGET
"""

import argparse
import asyncio
import json
import re
import subprocess
import sys
import tempfile
import time
from itertools import cycle, islice

import hanka

REQUESTS = 5_000
HEAD = b"POST /predict HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"


async def client(port, bodies):
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    answered = 0
    for body in bodies:
        writer.write(HEAD + b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        head = await reader.readuntil(b"\r\n\r\n")
        await reader.readexactly(int(re.search(rb"content-length: (\d+)", head)[1]))
        answered += head.startswith(b"HTTP/1.1 200")
    writer.close()
    return answered


async def load(port, bodies, connections):
    return sum(
        await asyncio.gather(*(client(port, bodies[i::connections]) for i in range(connections)))
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("file")
    parser.add_argument("target")
    args = parser.parse_args()
    table = hanka.read(args.file)
    rows = json.loads(table.drop(args.target).write_json())
    bodies = [json.dumps(row).encode() for row in islice(cycle(rows), REQUESTS)]
    with tempfile.TemporaryDirectory() as scratch:
        hanka.fit(table, args.target, compact=True).save(model := f"{scratch}/m.hanka")
        run = [sys.executable, "-m", "hanka", "serve", model, "--port", "0", "--json"]
        with subprocess.Popen(run, stdout=subprocess.PIPE) as server:
            port = int(json.loads(server.stdout.readline())["url"].rpartition(":")[2])
            for connections in (1, 16):
                started = time.perf_counter()
                answered = asyncio.run(load(port, bodies, connections))
                rate = REQUESTS / (time.perf_counter() - started)
                print(f"{connections} at a time: {rate:,.0f} a second, {REQUESTS - answered} lost")
            server.terminate()


if __name__ == "__main__":
    main()
