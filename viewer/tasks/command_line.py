"""The command that opens a dataset in the window, read as it is being read."""

import os
import shlex
import sys
from collections.abc import Sequence
from itertools import islice

from viewer.content.proto.choice import schemas_in
from viewer.dataset.options import Options
from viewer.storage.paths import lasting_paths


def opening_words(paths: Sequence[str], options: Options) -> list[str]:
    words = ["recordscope", *lasting_paths(paths)]
    words += ["--ignore-checksums"] * (not options.verify) + ["--stack"] * options.stack
    words += ["--per-file"] * options.per_file
    if raw := options.raw:
        words += ["--dtype", raw.dtype, f"--shape={raw.shape}", "--offset", str(raw.offset)]
    schemas = schemas_in(options)
    words += ["--payload", options.payload] if options.payload and "" not in schemas else []
    for feature, schema in islice(schemas.items(), 1):  # the flags carry one
        words += ["--proto", schema.path, "--message", schema.message]
        words += [word for folder in schema.folders for word in ("--proto-path", folder)]
        words += [f"--proto-feature={feature}"] * bool(feature)
    if tokens := options.tokenizer:
        words += [
            "--tokenizer",
            tokens.source,
            *(f"--token-feature={one}" for one in tokens.picked),
        ]
    words += ["--marks", os.path.abspath(options.marks)] if options.marks else []
    for join in options.joins:
        words += ["--join", join.path, *[f"--on={join.on}"] * bool(join.on)]
    return words


def command_line(words: Sequence[str]) -> str:
    """For a POSIX shell, or on Windows for PowerShell."""
    return " ".join(map(_for_powershell if sys.platform == "win32" else _for_posix, words))


def _for_posix(word: str) -> str:
    if word.isprintable():
        return shlex.quote(word)
    return "$'" + "".join(f"\\x{byte:02x}" for byte in os.fsencode(word)) + "'"


def _for_powershell(word: str) -> str:
    if word.replace("-", "").isalnum():
        return word
    quotes = "'\u2018\u2019\u201a\u201b"  # it takes each of these for a single quote
    return "'" + "".join(one * 2 if one in quotes else one for one in word) + "'"
