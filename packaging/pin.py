"""Writes constraints.txt anew: the newest releases that satisfy the project with every extra."""

import json
import subprocess
import tomllib

from prepare import CONSTRAINTS, ROOT, environment

HEADER = "# The versions that are tested. `make constraints` writes this file.\n"


def main() -> None:
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    whole = f".[{','.join(project['optional-dependencies'])}]"
    resolve = ["install", "--quiet", "--dry-run", "--ignore-installed", "--report", "-"]
    command = [environment(ROOT / ".venv"), "-m", "pip", *resolve, whole, "pip", "setuptools"]
    report = json.loads(subprocess.check_output(command, cwd=ROOT))
    chosen = [one["metadata"] for one in report["install"]]
    pins = [
        f"{one['name']}=={one['version']}\n" for one in chosen if one["name"] != project["name"]
    ]
    CONSTRAINTS.write_text(HEADER + "".join(sorted(pins, key=str.lower)))


if __name__ == "__main__":
    main()
