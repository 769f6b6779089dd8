"""Tab completion, in a real bash."""

import os
import shlex
import shutil
import subprocess
import sys

import pytest

from tests.support import recordscope

TAB = """
eval "$1"
COMP_LINE=$2 COMP_POINT=${#2}
$(complete -p recordscope | sed 's/.* -F //; s/ .*//') recordscope
printf '%s\\n' "${COMPREPLY[@]}"
"""


@pytest.fixture
def offered(tmp_path):
    """What bash offers at the end of a line, in a folder with a few files."""
    if os.name == "nt" or not shutil.which("bash"):
        pytest.skip("there is no bash")
    (folder := tmp_path / "data").mkdir()
    (folder / "shards").mkdir()
    for name in ("cats.npy", "my data.npy", "shards/a.tfrecord", ".hidden"):
        (folder / name).touch()
    program = tmp_path / "recordscope"
    program.write_text(f'#!/bin/sh\nexec {shlex.quote(sys.executable)} -m viewer "$@"\n')
    program.chmod(0o755)
    script = recordscope("completion", "bash").out

    def press_tab(line):
        done = subprocess.run(
            ["bash", "--norc", "-c", TAB, "bash", script, f"recordscope {line}"],
            cwd=folder,
            env=os.environ | {"PATH": f"{tmp_path}:{os.environ['PATH']}", "HOME": str(folder)},
            capture_output=True,
            text=True,
            timeout=120,
        )
        return sorted(filter(None, map(str.strip, done.stdout.splitlines())))

    return press_tab


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("ca", ["cat", "cats.npy"]),
        ("cats.npy c", ["cats.npy"]),
        ("--gal", ["--gallery"]),
        ("check --dee", ["--deep"]),
        ("check ", ["cats.npy", r"my\ data.npy", "shards/"]),
        ("check cats.npy --json shards/", ["shards/a.tfrecord"]),
        ("cat cats.npy --feature image sh", ["shards/"]),
        ("diff cats.npy sh", ["shards/"]),
        ("export cats.npy -o sh", ["shards/"]),
        ("cat cats.npy --feature ", []),
        ("get cats.npy 0 image --as n", ["npy"]),
        ("completion ", ["bash", "fish", "powershell", "zsh"]),
    ],
)
def test_bash_completes(offered, line, expected):
    assert offered(line) == expected


@pytest.mark.parametrize("shell", ["zsh", "fish", "powershell"])
def test_other_shells_get_a_script_that_asks_the_program(shell):
    done = recordscope("completion", shell)
    assert done.status == 0 and "_ARGCOMPLETE" in done.out and "recordscope" in done.out
