"""Run boltear as a user would."""

import json
import os
import subprocess
import sys
import time
from contextlib import contextmanager

COMMAND = [sys.executable, "-m", "boltear"]


def boltear(*arguments, status=0, cwd=None, **environment):
    command, env = [*COMMAND, *map(str, arguments)], os.environ | environment
    done = subprocess.run(command, capture_output=True, encoding="utf-8", cwd=cwd, env=env)
    assert done.returncode == status, done.stderr
    assert "Traceback" not in done.stderr
    return done


def rows(*arguments, status=0):
    return json_rows(boltear(*arguments, "--format", "jsonl", status=status).stdout)


def json_rows(text):
    return [json.loads(line) for line in text.splitlines()]


@contextmanager
def running(*arguments, stdout=subprocess.PIPE, cwd=None):
    """A command that goes on by itself. It is killed if it outlasts the block."""
    command, env = [*COMMAND, *map(str, arguments)], os.environ | {"PYTHONUNBUFFERED": ""}
    with subprocess.Popen(command, stdout=stdout, encoding="utf-8", cwd=cwd, env=env) as process:
        try:
            yield process
        finally:
            process.kill()


def wait_until(condition, timeout_s=90):
    deadline = time.monotonic() + timeout_s
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.1)
    return result
