import os
import shutil
import subprocess
import tempfile
from glob import glob
from pathlib import Path

import pytest
from tables import awkward

import hanka


@pytest.fixture(scope="session")
def compact():
    return hanka.fit(awkward("class", 400), "区分", compact=True, effort="fast", seal=0.25)


@pytest.fixture(scope="session")
def postgres():
    """A connection to a server of our own, which listens only on a socket in its folder."""
    import psycopg

    initdb = Path(shutil.which("initdb") or max(glob("/usr/lib/postgresql/*/bin/initdb")))
    user = "nobody" if os.geteuid() == 0 else None  # It refuses to run as root.
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)

        def run(program, *arguments):
            command = [initdb.resolve().with_name(program), "-D", f"{folder}/data", *arguments]
            subprocess.run(command, user=user, cwd=folder, check=True, stdout=subprocess.DEVNULL)

        run("initdb", "-U", "hanka", "-E", "UTF8", "--locale=C", "--no-sync")
        run("pg_ctl", "-o", f"-k {folder} -h ''", "-l", f"{folder}/log", "start")
        try:
            with psycopg.connect(
                host=folder, user="hanka", dbname="postgres", autocommit=True
            ) as link:
                yield link
        finally:
            run("pg_ctl", "-m", "immediate", "stop")
