"""Runs a command, and gives the time and memory that it took."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable
from dataclasses import dataclass
from typing import IO

MB = 1_000_000


@dataclass
class Usage:
    wall_s: float
    cpu_s: float
    peak_bytes: int  # Linux never reports less than the calling script holds, so it errs high
    output: str
    errors: str


def measure(
    command: list[str], feed: Iterable[bytes] = (), status: int = 0, stdin: IO[bytes] | None = None
) -> Usage:
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        start = time.perf_counter()
        process = subprocess.Popen(
            command, stdin=stdin or subprocess.PIPE, stdout=output, stderr=errors
        )
        if process.stdin:
            with process.stdin:
                process.stdin.writelines(feed)
        _, ended, usage = os.wait4(process.pid, 0)
        wall_s = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(ended)
        errors.seek(0)
        if process.returncode != status:
            sys.exit(f"{command[0]} exited with {process.returncode}: {errors.read()[-2000:]}")
        output.seek(0)
        cpu_s = usage.ru_utime + usage.ru_stime
        return Usage(wall_s, cpu_s, usage.ru_maxrss * 1024, output.read(), errors.read())


def quickest(command: list[str], repeats: int) -> Usage:
    return min((measure(command) for _ in range(repeats)), key=lambda usage: usage.wall_s)
