"""Say what was added, removed and changed between two datasets: the paths A and B.

Records match by --key, or else by their content, in any order. Two array files are also compared
element by element. The exit status is 1 if they differ.
"""

import argparse
from collections.abc import Iterator

from viewer.cli import arguments
from viewer.cli.common import Watcher, closing_status, interruptibly
from viewer.cli.main import DAMAGE, say
from viewer.content.summaries import exact_text
from viewer.core.errors import UsageError
from viewer.core.formatting import printable
from viewer.core.values import Integers
from viewer.dataset.dataset import ShardSet
from viewer.tasks.compare.arrays import array_pairs, difference_image
from viewer.tasks.compare.run import Difference, compare
from viewer.tasks.export.json_lines import dumps, plain_cell
from viewer.tasks.output import check_target, output_file
from viewer.tasks.profile.distributions import number_text

_LISTED = 20


def add_arguments(parser: argparse.ArgumentParser) -> None:
    arguments.add_paths(parser)
    parser.add_argument(
        "--key", metavar="FEATURE", help="match records by this feature; _record goes by position"
    )
    parser.add_argument("--json", action="store_true", help="print every difference as JSON")
    parser.add_argument(
        "--image", metavar="OUT.png", help="save a picture of where two arrays differ most"
    )
    parser.add_argument("--force", action="store_true", help="replace that picture if it exists")
    arguments.add_ignore_checksums(parser)


def run(options: argparse.Namespace) -> int:
    if len(options.paths) != 2:
        raise UsageError("Name two datasets. Put a pattern in quotes, so that it stays one path.")
    a, b = (ShardSet([path], arguments.reading_options(options)) for path in options.paths)
    for dataset in (a, b) if options.image else ():
        check_target(options.image, dataset, options.force)
    with Watcher("Comparing") as watcher:
        found = interruptibly(lambda: compare(a, b, options.key, watcher))
    if options.json:
        print(dumps(plain_cell(found.plain())))
    else:
        print(*map(printable, _lines(found)), sep="\n")
        if len(found.removed) and len(found.added) and not options.key and not found.arrays:
            say("With --key FEATURE, a record that was edited is shown as changed.")
    for note in found.notes:
        say(note)
    if options.image:
        _save_image(a, b, found, options)
    return max(closing_status(a), closing_status(b), DAMAGE * found.differs)


def _some(numbers: Integers) -> str:
    more = f" and {len(numbers) - _LISTED:,} more" * (len(numbers) > _LISTED)
    return ", ".join(map(str, numbers[:_LISTED].tolist())) + more


def _lines(found: Difference) -> Iterator[str]:
    yield found.summary
    if len(found.removed):
        yield f"Only in A: {_some(found.removed)}"
    if len(found.added):
        yield f"Only in B: {_some(found.added)}"
    for pair, (a, b) in enumerate(found.changed[:_LISTED].tolist()):
        yield f"A {a} → B {b}: {', '.join(found.features_of(pair))}"
    if len(found.changed) > _LISTED:
        yield f"and {len(found.changed) - _LISTED:,} more changed; --json lists them all."
    for feature in found.features:
        yield f"Feature {feature.name}: {feature.text}"
    for array in found.arrays:
        yield f"Array {array.name}: {array.text}"
        for one in array.largest:
            values = f"{exact_text(one.a)} → {exact_text(one.b)}"
            yield f"  {list(one.index)}  {values}  ({number_text(one.difference)})"


def _save_image(a: ShardSet, b: ShardSet, found: Difference, options: argparse.Namespace) -> None:
    from PIL import Image

    differing = [one for one in found.arrays if one.largest]
    worst = max(differing, key=lambda one: one.largest[0].difference, default=None)
    image = worst and difference_image(*array_pairs(a, b)[worst.name], worst.largest[0].index)
    if not (worst and image):
        say(f"{options.image} was not written: there are no arrays whose elements differ.")
        return
    with output_file(options.image, a, options.force) as out:
        Image.fromarray(image.pixels).save(out, "PNG")
    say(f"{options.image} shows {worst.name}{image.place}. Black is no difference.")
