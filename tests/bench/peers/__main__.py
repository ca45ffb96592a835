"""Serves the benchmark program: python -m peers SUITE DEVICE THREADS SECONDS.

A request is the case's name on a line, its parameters on a line, each input as a line "NAME SIZE" and that many
bytes, and an empty line. The reply is one line of "PEER MICROSECONDS" pairs. An empty line at the start means ready.

The suite's module has `time_cpu(case)` and `time_cuda(case)`. Each returns the median microseconds of every peer.
"""

import importlib
import os
import sys
from collections.abc import Iterator
from typing import BinaryIO

from .case import Case


def read_cases(requests: BinaryIO, threads: int, seconds: float) -> Iterator[Case]:
    while name := requests.readline():
        parameters = dict(word.split("=") for word in requests.readline().decode().split())
        inputs = {}
        while header := requests.readline().decode().split():
            inputs[header[0]] = requests.read(int(header[1]))
        share = float(parameters.pop("time_share")) or 1
        yield Case(os.fsdecode(name[:-1]), parameters, inputs, threads, seconds * share)


def main(suite: str, device: str, threads: str, seconds: str) -> None:
    # What the libraries print must not be taken for a reply.
    replies = os.fdopen(os.dup(sys.stdout.fileno()), "w", buffering=1)
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    time_peers = getattr(importlib.import_module(f"peers.{suite}"), f"time_{device}")
    print(file=replies)
    for case in read_cases(sys.stdin.buffer, int(threads), float(seconds)):
        print(*(f"{peer} {median}" for peer, median in time_peers(case).items()), file=replies)


if __name__ == "__main__":
    main(*sys.argv[1:])
