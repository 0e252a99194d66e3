"""Measures a whole command.

A child's peak memory starts from its parent's, so this file is also the small parent that runs it.
"""

import os
import resource
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

MAXRSS_BYTES = 1 if sys.platform == "darwin" else 1024


class Usage(NamedTuple):
    seconds: float  # of wall time
    cpu_seconds: float
    megabytes: float


def measure(*command: str | Path, **environment: str) -> Usage:
    parent = [sys.executable, "-I", __file__, *command]
    done = subprocess.run(parent, capture_output=True, encoding="utf-8", env=os.environ | environment)
    if done.returncode:
        raise SystemExit(done.stderr)
    return Usage(*map(float, done.stdout.split()))


if __name__ == "__main__":
    start = time.perf_counter()
    subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
    seconds, used = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
    print(seconds, used.ru_utime + used.ru_stime, used.ru_maxrss * MAXRSS_BYTES / 1e6)
