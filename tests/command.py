"""Run boltear as a user would."""

import json
import subprocess
import sys

COMMAND = [sys.executable, "-m", "boltear"]


def boltear(*arguments, status=0, cwd=None):
    done = subprocess.run([*COMMAND, *map(str, arguments)], capture_output=True, encoding="utf-8", cwd=cwd)
    assert done.returncode == status, done.stderr
    assert "Traceback" not in done.stderr
    return done


def rows(*arguments, status=0):
    done = boltear(*arguments, "--format", "jsonl", status=status)
    return [json.loads(line) for line in done.stdout.splitlines()]
