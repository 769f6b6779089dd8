"""Runs the command line."""

import io
import json
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass
from unittest import mock


@dataclass
class Result:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def rows(self):
        """The output as JSON Lines."""
        return [json.loads(line) for line in self.out.split("\n") if line]


def recordscope(*arguments, process=False, **options):
    """Run in this process, which is quick, or with `process` in a new one.

    `options` go to subprocess.run.
    """
    words = [str(argument) for argument in arguments]
    if process:
        command = [sys.executable, "-m", "viewer", *words]
        done = subprocess.run(
            command, capture_output=True, encoding="utf-8", **{"timeout": 120, **options}
        )
        return Result(done.returncode, done.stdout, done.stderr)

    from viewer.__main__ import main

    out, err = io.TextIOWrapper(io.BytesIO(), encoding="utf-8"), io.StringIO()
    with (
        mock.patch.object(sys, "argv", ["recordscope", *words]),
        redirect_stdout(out),
        redirect_stderr(err),
    ):
        try:
            status = main()
        except SystemExit as stop:
            status = stop.code or 0
    out.flush()
    return Result(status, out.buffer.getvalue().decode(), err.getvalue())
