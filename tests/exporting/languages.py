"""Run an exported file in R, SQLite or PostgreSQL, on a data frame that goes by way of CSV."""

import io
import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pandas as pd

from posterisk import export, load
from posterisk.cohort.loading.patients import code_records
from tests.programs import program


def _run(command, given=None, **options):
    ran = subprocess.run(command, input=given, capture_output=True, check=False, **options)
    assert ran.returncode == 0, ran.stderr.decode(errors="replace")
    return ran.stdout.decode()


def _quoted(name):
    return '"{}"'.format(name.replace('"', '""'))


class Language:
    def __init__(self, folder):
        self.folder, self.file = folder, folder / f"model.{self.suffix}"

    def export(self, model, horizon=None):
        export(model, self.file, horizon)
        return self.file.read_bytes().decode()

    def risks(self, model, patients, horizon=None, *, typed=True):
        """Unless `typed`, every column is text."""
        self.export(model, horizon)
        return self.score(patients, typed).risk.to_numpy(float)


class R(Language):
    suffix = "R"

    def run(self, code, locale="C.UTF-8"):
        script = f'options(warn = 2); source("model.R"); {code}'
        settings = os.environ | {"LC_ALL": locale}
        return _run([program("Rscript"), "--vanilla", "-e", script], cwd=self.folder, env=settings)

    def score(self, patients, typed=True, locale="C.UTF-8"):
        patients.to_csv(self.folder / "patients.csv", index=False)
        classes = "NA" if typed else '"character"'
        code = (
            f'patients <- read.csv("patients.csv", check.names = FALSE, colClasses = {classes}, '
            "blank.lines.skip = FALSE); "
            "write.csv(suppressWarnings(predict_risk(patients)), stdout(), row.names = FALSE)"
        )
        return pd.read_csv(io.StringIO(self.run(code, locale)))


class Equation(Language):
    suffix = "toml"

    def score(self, patients, typed=True):
        """As in the other languages, a row with a flag has no risk."""
        read = load(self.file)
        records = patients.astype(object).where(patients.notna(), None).to_dict("records")
        columns = read.stream().columns(code_records(records, read.schema))
        return pd.DataFrame({"risk": columns["risk"]}).mask(columns["flags"][:, None] != "")


class Database(Language):
    suffix = "sql"

    def score(self, patients, typed=True):
        patients = patients.assign(row=range(len(patients)))  # a table's rows have no order
        patients.to_csv(self.folder / "patients.csv", index=False)
        types = {"f": "DOUBLE PRECISION", "i": "INTEGER", "b": "BOOLEAN"} if typed else {}
        fields = (f"{_quoted(n)} {types.get(x.dtype.kind, 'TEXT')}" for n, x in patients.items())
        table = f"CREATE TEMPORARY TABLE patients ({', '.join(fields)});\n{self.loading}\n"
        scored = self.query(table + self.file.read_bytes().decode())
        return scored.set_index("row").sort_index()

    def query(self, script):
        printed = _run(self.command, script.encode(), cwd=self.folder)
        return pd.read_csv(io.StringIO(printed), skip_blank_lines=False)


class SQLite(Database):
    loading = ".import --csv --skip 1 patients.csv patients"

    @property
    def command(self):
        return [program("sqlite3"), "-bail", "-csv", "-header", "-init", os.devnull, ":memory:"]


class PostgreSQL(Database):
    loading = r"\copy patients FROM 'patients.csv' CSV HEADER"

    def __init__(self, folder, client):
        super().__init__(folder)
        self.command = client


@contextmanager
def postgres_server():
    """A throwaway server on a socket in its own folder. It yields the client's command."""
    on_debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"), reverse=True)
    tools = Path(program("initdb", *on_debian)).resolve().parent
    # Not under pytest's folder, which is private, and whose path may be too long for a socket.
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        owner = {"cwd": folder}
        if hasattr(os, "geteuid") and os.geteuid() == 0:  # which the server refuses to run as
            shutil.chown(folder, "nobody")
            owner["user"] = "nobody"
        data = ["-D", f"{folder}/data"]
        plain = ["-U", "tests", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync"]
        _run([tools / "initdb", *data, *plain], **owner)
        settings = f"-k {folder} -p 5432 -c listen_addresses='' -c fsync=off"
        _run([tools / "pg_ctl", *data, "-l", f"{folder}/log", "-o", settings, "start"], **owner)
        try:
            where = f"host={folder} port=5432 user=tests dbname=postgres client_encoding=UTF8"
            yield [tools / "psql", "-Xq", "--csv", "-v", "ON_ERROR_STOP=1", where]
        finally:
            _run([tools / "pg_ctl", *data, "-m", "immediate", "stop"], **owner)
