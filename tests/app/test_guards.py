"""The app holds patients' data: whom it answers, where it writes, and what it says aloud."""

import asyncio
import json
import os
import socket
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection
from pathlib import Path

import httpx
import psutil
import pytest
from fastapi import FastAPI

from posterisk.app.guard import Guard
from posterisk.app.uploads import MAX_BYTES
from tests.app.driving import App, until
from tests.simulated import simulated_cohort


def files_in(folder):
    return sorted(Path(place, name) for place, _, names in os.walk(folder) for name in names)


def test_it_listens_on_loopback_alone(app):
    listening = [
        c for c in psutil.Process(app.process.pid).net_connections() if c.status == "LISTEN"
    ]
    assert [each.laddr for each in listening] == [("127.0.0.1", app.port)]


def test_nothing_is_answered_without_the_token_or_to_another_host_or_origin(app, cohort):
    study = app.upload(cohort)
    before = files_in(app.folder)
    refused = [
        {"params": {"token": ""}},
        {"params": {"token": app.token[:-1]}},
        {"params": {"token": "é" * 48}},
        {"headers": {"Host": f"studies.example:{app.port}"}},
        {"headers": {"Host": f"127.0.0.1.example:{app.port}"}},
        {"headers": {"Origin": "http://studies.example"}},
        {"headers": {"Origin": f"http://127.0.0.1:{app.port + 1}"}},
        {"headers": {"Origin": "null"}},
    ]
    for method, path in (
        ("GET", "/"), ("GET", "/assets/app.js"), ("GET", "/nowhere"), ("GET", f"{study}/data"),
        ("PUT", "/studies"), ("POST", "/demo"), ("POST", f"{study}/delete"), ("OPTIONS", "/"),
    ):  # fmt: skip
        for how in refused:
            reply = app.request(method, path, **how)
            assert (reply.status_code, app.token in reply.text) == (403, False)
    assert files_in(app.folder) == before
    by_name = {"Host": f"localhost:{app.port}", "Origin": f"http://localhost:{app.port}"}
    reply = app.request("GET", f"{study}/data", headers=by_name)
    assert reply.status_code == 200
    assert (reply.headers["cache-control"], reply.headers["x-frame-options"]) == (
        "no-store",
        "DENY",
    )
    assert "set-cookie" not in reply.headers


@pytest.mark.parametrize(
    "name",
    ["../../escaped.csv", "/escaped.csv", r"..\..\escaped.csv", "a\0b\n.csv", "é" * 300, ".."],
)
def test_a_file_stays_in_the_folder_whatever_it_is_called(app, cohort, name):
    outside = [path for path in files_in(app.folder.parent) if app.folder not in path.parents]
    before = files_in(app.folder)
    study = app.upload(cohort, name)
    (kept,) = (p for p in files_in(app.folder) if p not in before and p.name != "draft.json")
    assert (kept.parents[2], kept.read_bytes()) == (
        app.folder / ".app/entries",
        cohort.read_bytes(),
    )
    assert "300 rows" in app.request("GET", f"{study}/data", {"wait": "1"}).text
    assert outside == [
        path for path in files_in(app.folder.parent) if app.folder not in path.parents
    ]


def test_no_address_or_link_leads_out_of_the_folder(app, tmp_path):
    (tmp_path / ".posterisk").mkdir()
    for name in ("results.json", "report.html"):
        (tmp_path / name).write_text("private")
    (app.folder / "linked").symlink_to(tmp_path)
    (app.folder / "real/.posterisk").mkdir(parents=True)
    (app.folder / "real/results.json").write_text("{}")
    (app.folder / "real/report.html").symlink_to(tmp_path / "report.html")
    assert app.request("GET", "/studies/real").status_code == 200
    for method, path in (
        ("GET", "/studies/linked/files/report.html"),
        ("GET", "/studies/real/files/report.html"),
        ("GET", "/studies/real/files/..%2F..%2Flog.txt"),
        ("GET", "/assets/..%2Fserver.py"),
        ("POST", "/studies/linked/delete"),
        ("POST", "/studies/%2E%2E/delete"),
        ("POST", "/studies/.app/delete"),
    ):
        assert app.request(method, path).status_code == 404
    app.request("POST", "/studies/real/delete")
    assert (tmp_path / "report.html").read_text() == "private"


def test_a_report_from_someone_else_runs_no_script(user):
    (user.app.folder / "sent/.posterisk").mkdir(parents=True)
    (user.app.folder / "sent/results.json").write_text("{}")
    page = "<title>still</title><script>document.title = 'ran'</script>"
    (user.app.folder / "sent/report.html").write_text(page)
    user.page.goto(user.app.url("/studies/sent/files/report.html"))
    assert user.page.title() == "still"
    user.noise.clear()


def test_a_repair_cannot_name_a_file_or_a_cluster(app, cohort):
    study = app.upload(cohort)
    app.answer(study, outcome="died", predictor=["age"])
    for key in ("dictionary", "external", "cohort"):
        app.answer(study, repair=json.dumps([[key, str(cohort.parent / "absent.csv")]]))
    broken = app.request("POST", f"{study}/answers", json={"field": "repair", "values": ["[1"]})
    assert broken.status_code == 422
    page = app.request("GET", f"{study}/run", {"wait": "1"}).text
    assert "300 patients" in page
    assert "does not exist" not in page


def test_an_upload_past_the_limit_is_refused_before_it_is_sent(app):
    before = files_in(app.folder)
    connection = HTTPConnection("127.0.0.1", app.port, timeout=60)
    headers = {"Content-Length": str(MAX_BYTES + 1)}
    connection.request("PUT", f"/studies?file=big.csv&token={app.token}", headers=headers)
    with connection.getresponse() as reply:
        assert (reply.status, b"limit of 2 GB" in reply.read()) == (413, True)
    connection.close()
    endless = app.request("PUT", "/studies", {"file": "a.csv"}, content=iter([b"a,b\n"]))
    assert endless.status_code == 411
    assert files_in(app.folder) == before


def test_an_upload_reaches_the_disk_as_it_comes_and_goes_if_it_is_cut_off(app):
    before = files_in(app.folder)
    head = f"PUT /studies?file=cut.csv&token={app.token} HTTP/1.1\r\nHost: 127.0.0.1\r\n"
    with socket.create_connection(("127.0.0.1", app.port)) as connection:
        connection.sendall(f"{head}Content-Length: 9000000\r\n\r\n".encode() + b"1,2\n" * 500_000)
        until(lambda: [p for p in app.folder.rglob("cut.csv") if p.stat().st_size > 1_000_000])
    until(lambda: files_in(app.folder) == before)


def test_a_whole_study_writes_only_in_its_folder_privately_and_logs_no_value(tmp_path):
    table, home = simulated_cohort(), tmp_path / "home"
    table.astype({"age": str}).replace({"age": {str(table.age[0]): "Zebedee"}}).to_csv(
        tmp_path / "cohort.csv", index=False
    )
    home.mkdir()
    kept = {key: value for key, value in os.environ.items() if not key.startswith("XDG")}
    with App(tmp_path / "studies", **kept | {"HOME": str(home), "TMPDIR": str(home)}) as app:
        study = app.upload(tmp_path / "cohort.csv")
        app.answer(study, outcome="age", predictor=["age", "marker"], models=["logistic"])
        app.request("GET", f"{study}/run", {"wait": "1"})
        app.answer(study, outcome="died", folds="2")
        app.request("POST", f"{study}/run")
        until((app.out(study) / "manuscript.docx").exists)
        until(lambda: not psutil.Process(app.process.pid).children())
        opener = (app.folder / "open-posterisk.html").stat()
    # Once it has stopped, no file is on the move.
    found = (opener, *(path.stat() for path in (app.folder, *app.folder.rglob("*"))))
    if os.name == "posix":
        assert {stat.S_IMODE(each.st_mode) for each in found} == {0o600, 0o700}
    assert list(home.iterdir()) == []
    assert len(app.log.read_text().splitlines()) == 2


def test_a_fault_is_logged_without_its_message(caplog):
    faulty, cell = FastAPI(), "Zebedee"
    faulty.get("/")(lambda: float(cell))
    client = httpx.AsyncClient(transport=httpx.ASGITransport(Guard(faulty, "t")))
    with ThreadPoolExecutor() as thread:  # Playwright holds this thread's event loop
        reply = thread.submit(asyncio.run, client.get("http://127.0.0.1/?token=t")).result()
    assert reply.status_code == 500
    assert ("ValueError" in caplog.text, cell in caplog.text + reply.text) == (True, False)


def test_a_second_app_in_the_folder_points_to_the_first(app):
    command = [sys.executable, "-m", "posterisk", "app", "--folder", app.folder, "--no-browser"]
    second = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (second.returncode, "already running" in second.stderr) == (2, True)
    assert app.address in (app.folder / "open-posterisk.html").read_text()
