"""Time a process and take its peak memory, which would otherwise start from that of its parent."""

import json
import subprocess
import sys
from dataclasses import dataclass

_MEASURE = """
import json, resource, subprocess, sys, time
start = time.perf_counter()
done = subprocess.run(sys.argv[1:], stdout=subprocess.PIPE, text=True)
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
print(json.dumps([time.perf_counter() - start, peak / 1024, done.stdout]))
sys.exit(done.returncode)
"""


@dataclass(frozen=True)
class Measured:
    seconds: float
    peak_mb: float
    printed: str


def python(*arguments, cwd=None):
    run = [sys.executable, "-c", _MEASURE, sys.executable, *map(str, arguments)]
    done = subprocess.run(run, cwd=cwd, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{arguments} failed:\n{done.stderr}")
    return Measured(*json.loads(done.stdout))


def command(*arguments, cwd=None):
    return python("-m", "hanka", *arguments, cwd=cwd)
