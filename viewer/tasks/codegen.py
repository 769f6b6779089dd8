"""Python that reads a dataset, for the user to paste. Every name goes in as a literal."""

import glob
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import Protocol, runtime_checkable

from viewer.content.proto.choice import schemas_in
from viewer.core.errors import DecodeError, UsageError
from viewer.core.plugins import traits
from viewer.core.values import Steps
from viewer.dataset.dataset import ShardSet
from viewer.dataset.row_set import Choice, picks
from viewer.dataset.schema import FeatureType, Schema
from viewer.dataset.shard import Shard
from viewer.storage.paths import is_url, public_path
from viewer.workers.events import Report, ignore

_TF_TYPES = {"int64": "tf.int64", "float32": "tf.float32", "bytes": "tf.string"}
_TF_COMPRESSIONS = {None, "gzip", "zlib", "snappy"}
_MOST_LISTED_FILES = 8


@runtime_checkable
class TypedLists(Protocol):
    """A payload whose empty lists state a type."""

    def empty_types(self, payload: bytes) -> Iterator[tuple[str, str]]: ...


def _absolute(path: str) -> str:
    return public_path(path) if is_url(path) else os.path.abspath(path)


def viewer_code(dataset: ShardSet, feature: str | None, where: str | None = None) -> str:
    """A loop over the records, or with a condition a query of them."""
    arguments = [repr(_absolute(path)) for path in dataset.paths]
    if not dataset.options.verify:
        arguments.append("ignore_checksums=True")
    if joins := {_absolute(one.path): one.on for one in dataset.options.joins}:
        arguments.append(f"join={joins!r}")
    if tokens := dataset.options.tokenizer:
        arguments.append(f"tokenizer={tokens.source!r}")
    schemas = schemas_in(dataset.options)
    for holder, schema in islice(schemas.items(), 1):  # `open` takes one
        arguments += [f"proto={schema.path!r}", f"message={schema.message!r}"]
        arguments += [f"proto_path={list(schema.folders)!r}"] * bool(schema.folders)
        arguments += [f"proto_feature={holder!r}"] * bool(holder)
    if dataset.options.payload and "" not in schemas:
        arguments.append(f"payload={dataset.options.payload!r}")
    lines = ["import viewer", "", f"with viewer.open({', '.join(arguments)}) as records:"]
    chosen = f"records.where({where!r})" if where else "records"
    shown = "dict(record)" if feature is None else f"record.get({feature!r})"
    lines += [
        f"    for record in {chosen}:",
        '        if record.status == "ok":',
        f"            print(record.number, {shown})",
    ]
    return "\n".join(lines) + "\n"


def reads_in_tensorflow(shard: Shard) -> bool:
    examples = traits.has(shard.table.payload, traits.TF_EXAMPLE)
    return examples and traits.has(shard.format, traits.TF_RECORD)


def _files(shards: Sequence[Shard]) -> str:
    paths = [_absolute(shard.spec.entries[0].path) for shard in shards]
    if len(paths) > _MOST_LISTED_FILES and not is_url(paths[0]):
        head = os.path.commonprefix(paths)  # noqa: RUF071 (by character is meant)
        backwards = [path[len(head) :][::-1] for path in paths]
        tail = os.path.commonprefix(backwards)[::-1]  # noqa: RUF071
        pattern = f"{glob.escape(head)}*{glob.escape(tail)}"
        if sorted(glob.glob(pattern)) == paths:
            return f"sorted(glob.glob({pattern!r}))"
    return "[\n" + "".join(f"    {path!r},\n" for path in paths) + "]"


def _spec_line(name: str, known: FeatureType, records: int, stepped: bool, empty: set[str]) -> str:
    """`empty` are the types that its empty lists state."""
    kinds = known.filled_types
    if len(kinds) != 1 or not known.max_count:
        reason = "mixed types" if known.max_count else "no values"
        return f"    # {name!r} is left out: it has {reason}."
    if others := sorted(empty - {kinds[0]}):
        return (
            f"    # {name!r} is left out: it is {kinds[0]}, but some of its empty lists are "
            f"{others[0]}, which tf.io refuses."
        )
    dtype = _TF_TYPES[kinds[0]]
    fixed = known.types[kinds[0]] == records and known.min_count == known.max_count
    if stepped or not fixed:
        return f"    {name!r}: tf.io.VarLenFeature({dtype}),"
    shape = [known.max_count] if known.max_count > 1 else []
    return f"    {name!r}: tf.io.FixedLenFeature({shape}, {dtype}),"


def tensorflow_code(dataset: ShardSet, over: Choice, report: Report = ignore) -> str:
    """A feature spec that fits every record, which takes a pass unless the schema is settled."""
    shards = over.shards_of(dataset)
    for shard in shards:
        shard.open()
    shards = [shard for shard in shards if shard.table.payload]
    if not shards or not all(map(reads_in_tensorflow, shards)):
        raise UsageError("A tf.io feature spec reads only TFRecord files of Examples.")
    if foreign := {shard.compression for shard in shards} - _TF_COMPRESSIONS:
        raise UsageError(
            f"TensorFlow does not read {min(map(str, foreign))}. Export the records first."
        )
    schema = Schema()
    for shard in shards:
        if shard.schema is None or not shard.table.done:
            for block, _ in picks(dataset, Choice(shards=[shard.number]), report):
                schema.add(block.columns())
        else:
            schema.merge(shard.schema)
    if dataset.errors:
        raise UsageError(dataset.errors[0])
    records = sum(shard.table.intact for shard in shards)
    steps = _feature_lists(dataset, shards, schema, report)
    empty = _empty_types(dataset, shards, report) if steps or _has_stray_types(schema) else {}
    context = [
        _spec_line(name, schema.features[name], records, False, empty.get(name, set()))
        for name in sorted(schema.features.keys() - steps.keys())
    ]
    lists = [
        _spec_line(steps[name], schema.features[name], records, True, empty.get(name, set()))
        for name in sorted(steps)
    ]
    body = ["spec = {", *context, "}"]
    parse = "tf.io.parse_single_example(record, spec)"
    if lists:
        body += ["sequence_spec = {", *lists, "}"]
        parse = "tf.io.parse_single_sequence_example(record, spec, sequence_spec)"
    last = f"dataset = records.map(lambda record: {parse})"
    if all(line.lstrip().startswith("#") for line in context + lists):
        last = "dataset = records  # tf.io refuses an empty spec, so they stay unparsed"
    body += ["", *_reading(shards), last]
    if any(shard.table.intact < shard.rows for shard in shards):
        body.insert(0, "# Some records are damaged, and TensorFlow stops there: repair them first.")
    imports = ["import glob", ""] * any("sorted(glob.glob(" in line for line in body)
    return "\n".join([*imports, "import tensorflow as tf", "", *body]) + "\n"


def _has_stray_types(schema: Schema) -> bool:
    return any(len(known.types) > len(known.filled_types) for known in schema.features.values())


def _empty_types(dataset: ShardSet, shards: Sequence[Shard], report: Report) -> dict[str, set[str]]:
    found: dict[str, set[str]] = {}
    for block, _ in picks(dataset, Choice(shards=[one.number for one in shards]), report):
        typed = dataset.shards[block.shard].table.payload
        if not isinstance(typed, TypedLists):
            continue
        for record in block.records():
            if record.intact and record.payload:
                with suppress(DecodeError):
                    for name, kind in typed.empty_types(record.payload):
                        found.setdefault(name, set()).add(kind)
    return found


def _reading(shards: Sequence[Shard]) -> list[str]:
    """TensorFlow is told one compression a reader."""
    lines: list[str] = []
    for compression in dict.fromkeys(shard.compression for shard in shards):
        files = _files([shard for shard in shards if shard.compression == compression])
        option = f", compression_type={compression.upper()!r}" if compression else ""
        reader = f"tf.data.TFRecordDataset(files{option})"
        lines += [
            f"files = {files}",
            f"records = {f'records.concatenate({reader})' if lines else reader}",
        ]
    return lines


def _feature_lists(
    dataset: ShardSet, shards: Sequence[Shard], schema: Schema, report: Report
) -> dict[str, str]:
    """The stored key of each feature that has steps, from the first record that has the feature."""
    steps: dict[str, str] = {}
    stepped = any(traits.has(shard.table.payload, traits.FEATURE_LISTS) for shard in shards)
    unseen = set(schema.features) if stepped else set()
    for block, _ in picks(dataset, Choice(shards=[one.number for one in shards]), report):
        columns = block.columns()
        for name in unseen & columns.keys():
            for column in columns[name][:1]:
                if isinstance(value := block.record(int(column.rows[0]))[name], Steps):
                    steps[name] = value.key
                unseen.discard(name)
        if not unseen:
            break
    return steps
