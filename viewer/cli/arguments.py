"""The arguments that open the window, and those that subcommands share."""

import argparse
import os
import re
from typing import TYPE_CHECKING, Any

import viewer
from viewer.cli.first_release import spelled_out
from viewer.cli.main import COMMANDS
from viewer.core.errors import UsageError

if TYPE_CHECKING:
    from viewer.content.overrides import SchemaChoice
    from viewer.core.plugins.headerless import RawLayout
    from viewer.dataset.options import Options, TokenChoice

PATH_HELP = "a file, a folder, a glob, name@N or a URL; all form one dataset"


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: Any, **__: Any) -> None:
        from viewer.core.plugins.registry import kernels_compiled

        slow = "interpreted, so indexing is slow: install with a C compiler present"
        kernels = "compiled" if kernels_compiled() else slow
        print(f"recordscope {viewer.__version__} (kernels {kernels})")
        parser.exit()


def record_number(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"{text!r} is no record number; they count from 0")
    return int(text)


def record_range(text: str) -> tuple[int, int | None]:
    start, colon, stop = text.partition(":")
    if not colon:
        return record_number(start), record_number(start) + 1
    return record_number(start or "0"), record_number(stop) if stop else None


def add_paths(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="+", metavar="PATH", help=PATH_HELP)
    add_array_layout(parser)
    add_schema(parser)
    add_tokenizer(parser)
    add_joins(parser)
    add_marks(parser)


def add_marks(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--marks",
        type=os.path.abspath,
        metavar="FILE",
        help="keep marks and edits in this file, in place of your data folder",
    )


def add_array_layout(parser: argparse.ArgumentParser) -> None:
    layout = parser.add_mutually_exclusive_group()
    layout.add_argument("--per-file", action="store_true", help="each array file is one record")
    layout.add_argument(
        "--stack", action="store_true", help="the rows of several array files follow each other"
    )
    add = parser.add_argument_group("a file without a header").add_argument
    add("--dtype", metavar="T", help="read it as an array of this type, such as uint16")
    add("--shape", metavar="?,64", help="of this shape; the file's size gives the ?")
    add("--offset", type=record_number, metavar="N", help="after this many bytes")


def raw_layout(arguments: argparse.Namespace) -> "RawLayout | None":
    given = vars(arguments).get
    if not given("dtype"):
        if given("shape") or given("offset"):
            raise UsageError("--shape and --offset go with --dtype.")
        return None
    from viewer.core.plugins.headerless import RawLayout

    return RawLayout(arguments.dtype, arguments.shape or "?", arguments.offset or 0)


class _JoinKey(argparse.Action):
    """A key belongs to the table before it."""

    def __call__(
        self,
        parser: argparse.ArgumentParser,
        namespace: argparse.Namespace,
        values: Any,
        option_string: str | None = None,
    ) -> None:
        if not namespace.join or len(namespace.join[-1]) > 1:
            parser.error("each --on goes after its own table, as in: --join FILE --on KEY")
        namespace.join[-1] += (values,)


def add_joins(parser: argparse.ArgumentParser) -> None:
    """`join` lists the fields of each Join."""
    parser.add_argument(
        "--join",
        action="append",
        default=[],
        type=lambda path: (os.path.abspath(path),),
        metavar="FILE",
        help="add the columns of a CSV, TSV, JSON Lines, Parquet or NPY table; may be repeated",
    )
    parser.add_argument(
        "--on",
        action=_JoinKey,
        metavar="KEY",
        help="the key of the table before it: a feature's name, or COLUMN=FEATURE",
    )


def add_schema(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("protobuf schema")
    group.add_argument("--proto", metavar="FILE", help="a .proto file, or a descriptor set")
    group.add_argument("--message", metavar="NAME", help="by default, the one that fits best")
    group.add_argument(
        "--proto-path",
        action="append",
        metavar="DIR",
        help="look here for imports; may be repeated",
    )
    group.add_argument(
        "--proto-feature",
        metavar="NAME",
        help="this feature's bytes are the message, not the record",
    )


def schema_choices(arguments: argparse.Namespace) -> "dict[str, SchemaChoice]":
    """By feature, with "" for the records."""
    given = vars(arguments).get
    if not given("proto"):
        if given("message") or given("proto_path") or given("proto_feature"):
            raise UsageError("--message, --proto-path and --proto-feature go with --proto.")
        return {}
    from viewer.content.overrides import SchemaChoice

    folders = tuple(given("proto_path") or ())
    return {
        given("proto_feature") or "": SchemaChoice(arguments.proto, given("message") or "", folders)
    }


def add_tokenizer(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("token ids")
    group.add_argument(
        "--tokenizer",
        metavar="FILE|NAME",
        help="a tokenizer.json, SentencePiece model or vocab.txt, or a Hugging Face model's name",
    )
    group.add_argument(
        "--token-feature",
        action="append",
        metavar="NAME",
        help="this feature holds the ids, in place of those detected; may be repeated",
    )


def token_choice(arguments: argparse.Namespace) -> "TokenChoice | None":
    from viewer.dataset.options import TokenChoice

    given = vars(arguments).get
    if given("tokenizer") is not None:
        return TokenChoice(arguments.tokenizer, tuple(given("token_feature") or ()))
    if given("token_feature"):
        raise UsageError("--token-feature goes with --tokenizer.")
    return None


def reading_options(arguments: argparse.Namespace) -> "Options":
    """How the arguments say to read. A command need not have them all."""
    from viewer.dataset.options import Join, Options

    given = vars(arguments).get
    return Options(
        verify=not given("ignore_checksums", False),
        stack=given("stack", False),
        per_file=given("per_file", False),
        joins=tuple(Join(*one) for one in given("join", ())),
        marks=given("marks"),
        raw=raw_layout(arguments),
    )


def add_records(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--records",
        type=record_range,
        default=(0, None),
        metavar="A:B",
        help="only records A up to, but not including, B",
    )


def add_deep(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--deep", action="store_true", help="run the deep check first; _problems has its findings"
    )


def add_report(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--report", metavar="OUT.html", help="also write one HTML page, with thumbnails"
    )
    parser.add_argument("--force", action="store_true", help="replace that page if it exists")


def add_scheduler(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--scheduler",
        metavar="ADDRESS",
        help="do the work on this Dask cluster, whose workers see the files at the same paths",
    )


def add_ignore_checksums(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--ignore-checksums", action="store_true", help="take every well-framed record as intact"
    )


def _add_view(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("the rest of a view, as Copy as Command writes it").add_argument
    add("--scope", action="append", default=[], metavar="FILE", help="show only these files")
    add("--sort", metavar="NAME", help="sort by this feature")
    add("--descending", action="store_true", help="sort from the highest value down")
    add("--sample", type=record_number, metavar="N", help="show N records, drawn at random")
    add("--seed", type=record_number, default=0, metavar="N", help="choose which are drawn")
    add("--only-problems", action="store_true", help="show only the records with problems")
    add("--payload", metavar="NAME", help="read the records with this plugin")
    add("--layout", metavar="JSON", help="columns, caption and panes")


def window_parser() -> argparse.ArgumentParser:
    commands = "\n".join(f"  {name:<12}{summary}" for name, summary in COMMANDS.items())
    parser = argparse.ArgumentParser(
        prog="recordscope",
        description="Browse machine-learning datasets, and find what is wrong with them.",
        epilog=f"subcommands, which need no display (recordscope COMMAND --help):\n{commands}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    parser.add_argument("paths", nargs="*", metavar="PATH", help=PATH_HELP)
    parser.add_argument("--record", type=record_number, metavar="N", help="select this record")
    parser.add_argument("--feature", metavar="NAME", help="select this feature")
    parser.add_argument("--where", metavar="SQL", help="show only the records that match")
    parser.add_argument("--gallery", action="store_true", help="open in the gallery")
    _add_view(parser)
    parser.add_argument(
        "--screenshot", metavar="OUT.png", help="save the window once drawn, and exit"
    )
    parser.add_argument("--demo", action="store_true", help="open a small generated dataset")
    add_deep(parser)
    add_scheduler(parser)
    add_ignore_checksums(parser)
    add_array_layout(parser)
    add_joins(parser)
    add_schema(parser)
    add_marks(parser)
    add_tokenizer(parser)
    parser.add_argument("--version", action=_Version, nargs=0, help="print the version and exit")
    return parser


def parse_window_arguments(arguments: list[str]) -> argparse.Namespace:
    parser = window_parser()
    _refuse_command(parser, arguments[:1])  # before its own options are blamed
    request = parser.parse_intermixed_args(spelled_out("", arguments))
    _refuse_command(parser, request.paths[:1])
    try:
        request.schemas = schema_choices(request)
        request.raw = raw_layout(request)
    except UsageError as error:
        parser.error(str(error))
    return request


def _refuse_command(parser: argparse.ArgumentParser, first: list[str]) -> None:
    """A bare word that names no file was meant as a subcommand."""
    if not first or not re.fullmatch(r"\w[\w-]*", word := first[0]) or os.path.lexists(word):
        return
    from difflib import get_close_matches

    if word in COMMANDS:
        parser.error(f"the subcommand goes first, as in: recordscope {word} …")
    near = get_close_matches(word.lower(), COMMANDS, 1)
    advice = f"Did you mean {near[0]!r}?" if near else f"The subcommands are {', '.join(COMMANDS)}."
    parser.error(f"{word!r} is no subcommand, and a path of that name does not exist. {advice}")
