"""Requests a second and latency of the service, with 32 clients on loopback.

python -m benchmarks.service [MODEL_FILE]

Without a file it fits `bayes` to WDBC. The clients share one process, beside the server's.
"""

import asyncio
import json
import os
import re
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import posterisk
from posterisk.replications.wdbc import EVENT, OUTCOME, wdbc_table
from posterisk.service.form import form_fields

CLIENTS = 32
# Patients in a request, whether they are explained, and requests from each client.
LOADS = ((1, False, 100), (100, False, 8), (1, True, 6))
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


async def measure(port, patient):
    print("| Request | Requests | A second | Median, ms | 99th percentile, ms | Errors |")
    print("| --- | ---: | ---: | ---: | ---: | ---: |")
    for patients, explain, requests in LOADS:
        body = json.dumps({"patients": [patient] * patients, "explain": explain}).encode()
        await client(port, body, 2)
        start = time.perf_counter()
        clients = asyncio.gather(*(client(port, body, requests) for _ in range(CLIENTS)))
        seconds, status = np.concatenate(await asyncio.wait_for(clients, 120)).T
        rate = len(seconds) / (time.perf_counter() - start)
        median, slow = 1000 * np.quantile(seconds, [0.5, 0.99])
        print(
            f"| {patients} patient{'s' * (patients > 1)}{', explained' * explain} "
            f"| {len(seconds):,} | {rate:.0f} | {median:.0f} | {slow:.0f} | {sum(status != 200)} |"
        )


def main(path):
    command, environment = (
        [sys.executable, "-c", SERVER, path],
        os.environ | {"POSTERISK_TOKEN": ""},
    )
    with subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, text=True) as server:
        try:
            port = int(re.search(r"127\.0\.0\.1:(\d+)", server.stderr.readline())[1])
            asyncio.run(measure(port, typical_patient(posterisk.load(path))))
        finally:
            server.terminate()


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        file = Path(sys.argv[1] if sys.argv[1:] else f"{folder}/model.posterisk")
        if not sys.argv[1:]:
            options = {"outcome": OUTCOME, "event": EVENT, "models": ["bayes"], "design": "holdout"}
            posterisk.run_study(wdbc_table(), **options).model.save(file)
        main(file)
