"""Requests a second and latency of the service on loopback, beside release 68c4eb6.

python -m benchmarks.service [MODEL_FILE]

Without a file, the release fits `bayes` to WDBC. Both versions serve that model, and take turns.
The clients share one process, beside the server's.
"""

import asyncio
import json
import os
import re
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import psutil

import posterisk
from benchmarks.release import REPOSITORY, Version, unpacked_release
from benchmarks.tables import print_table
from posterisk.replications.wdbc import EVENT, OUTCOME, wdbc_table
from posterisk.service.form import form_fields

# Clients, patients in a request, whether they are explained, and requests from each client.
LOADS = ((32, 1, False, 20), (1, 1, False, 300), (32, 100, False, 2), (32, 1, True, 1))
TURNS = 5
SERVER = """
import sys, posterisk, posterisk.service.server as server
server.serve(posterisk.load(sys.argv[1]), port=0)
"""


def typical_patient(model):
    return {
        field.name: dict(field.options).get(field.example, field.example)
        for field in form_fields(model)
    }


async def client(port, body, requests):
    """Each request's (seconds, status), on one kept-alive connection.

    A library's client costs more than the server does, and would be what was measured.
    """
    head = f"POST /v1/score HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(body)}\r\n\r\n"
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    answers = []
    for _ in range(requests):
        start = time.perf_counter()
        writer.write(head.encode() + body)
        reply = await reader.readuntil(b"\r\n\r\n")
        await reader.readexactly(int(re.search(rb"(?i)content-length: (\d+)", reply)[1]))
        answers.append((time.perf_counter() - start, int(reply.split()[1])))
    writer.close()
    return answers


async def loaded(server, body, clients, requests):
    """The answers, the seconds that they took, and the server's CPU seconds."""
    process, port = server
    await client(port, body, 2)
    start, before = time.perf_counter(), sum(process.cpu_times()[:2])
    answers = asyncio.gather(*(client(port, body, requests) for _ in range(clients)))
    answers = np.concatenate(await asyncio.wait_for(answers, 120))
    return answers, time.perf_counter() - start, sum(process.cpu_times()[:2]) - before


def rows(servers, patient):
    for clients, patients, explain, requests in LOADS:
        body = json.dumps({"patients": [patient] * patients, "explain": explain}).encode()
        turns = [
            [asyncio.run(loaded(server, body, clients, requests)) for server in servers]
            for _ in range(TURNS)
        ]
        (_, clock_then, cpu_then), (answers, clock, cpu) = (
            zip(*version, strict=True) for version in zip(*turns, strict=True)
        )
        seconds, status = np.concatenate(answers).T
        yield {
            "Request": f"{patients} patient{'s' * (patients > 1)}{', explained' * explain}",
            "Clients": f"{clients}",
            "Release, a second": f"{len(seconds) / sum(clock_then):.0f}",
            "Now, a second": f"{len(seconds) / sum(clock):.0f}",
            "Times the rate": f"{sum(clock_then) / sum(clock):.1f}",
            "By the server's CPU time": f"{sum(cpu_then) / sum(cpu):.1f}",
            "Median, ms": f"{1000 * np.median(seconds):.1f}",
            "99th percentile, ms": f"{1000 * np.quantile(seconds, 0.99):.1f}",
            "Errors": f"{sum(status != 200)}",
        }


@contextmanager
def served(source, path):
    command = [sys.executable, "-c", SERVER, path]
    environment = os.environ | {"POSTERISK_TOKEN": "", "PYTHONPATH": str(source)}
    with psutil.Popen(command, env=environment, stderr=subprocess.PIPE, text=True) as server:
        try:
            yield server, int(re.search(r"127\.0\.0\.1:(\d+)", server.stderr.readline())[1])
        finally:
            server.terminate()


def main(folder, path=None):
    release = Version(unpacked_release(folder), folder)
    if path is None:
        wdbc_table().to_csv(cohort := folder / "wdbc.csv", index=False)
        path = release.saved_model(cohort, f"--outcome={OUTCOME}", f"--event={EVENT}")
    with served(release.source, path) as then, served(REPOSITORY / "src", path) as now:
        print_table(rows((then, now), typical_patient(posterisk.load(path))))


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        main(Path(scratch), *sys.argv[1:])
