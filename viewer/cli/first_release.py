"""Keeps the command lines of 1.0.0 working, whatever options and subcommands came after it.

It took any unambiguous start of an option. Later options must be spelled out, so that no new one
can take a meaning away from a short form again.
"""

import os

# By subcommand, with "" for the window. An option that ends in = takes a value.
_OPTIONS = {
    "": "record= feature= where= gallery screenshot= demo ignore-checksums version",
    "check": "deep json scheduler=",
    "cat": "records= feature= raw where= order-by= ignore-checksums",
    "get": "output= as= item= force ignore-checksums",
    "stats": "json ignore-checksums",
    "sql": "json ignore-checksums",
    "export": "output= records= where= feature= force ignore-checksums",
    "repair": "output= force deep ignore-checksums",
    "plugins": "json",
}


def spelled_out(command: str, arguments: list[str]) -> list[str]:
    options = [f"--{one.rstrip('=')}" for one in _OPTIONS.get(command, "").split()] + ["--help"]
    words: list[str] = []
    for place, word in enumerate(arguments):
        if word == "--":
            return words + arguments[place:]
        start, equals, value = word.partition("=")
        fitting = [one for one in options if len(start) > 2 and one.startswith(start)]
        words.append(fitting[0] + equals + value if len(fitting) == 1 else word)
    return words


def opens_a_path(arguments: list[str]) -> bool:
    """Whether `recordscope audit` means a folder of that name, as the subcommand lacks a path."""
    first, *rest = arguments
    if first in _OPTIONS or not os.path.exists(first):
        return False
    options, words = [f"--{one}" for one in _OPTIONS[""].split()], iter(spelled_out("", rest))
    for word in words:
        if f"{word}=" in options:
            next(words, None)
        elif "".join(word.partition("=")[:2]) not in options:
            return False
    return True
