"""What a worker finds out before the window shows a dataset or a record of it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from viewer.content.interpreter import Interpreter
from viewer.content.overrides import SchemaChoice
from viewer.core.cancel import check_cancelled
from viewer.core.errors import ReadError, RecordscopeError, UnsupportedError, UsageError
from viewer.core.limits import KIB
from viewer.dataset.columns import columns_from_rows
from viewer.dataset.dataset import ShardSet
from viewer.dataset.index import cache
from viewer.dataset.options import Join, Options
from viewer.dataset.record import StoredRecord, key_of
from viewer.dataset.record_cache import SharedRecords
from viewer.dataset.schema import Schema

_SAMPLED_RECORDS = 8
_SAMPLED_BYTES = 256 * KIB
_SHARDS_TRIED = 8


@dataclass(slots=True)
class Opened:
    """`sample` is the schema of the first records, and `telling` their most telling feature."""

    dataset: ShardSet
    interpreter: Interpreter
    records: SharedRecords
    sample: Schema
    telling: str | None
    joined: Schema = field(default_factory=Schema)


@dataclass(slots=True)
class Loaded:
    """A record, with the feature to show. `news` has its features if the schema lacks any."""

    record: StoredRecord
    telling: str | None
    plain_array: str | None
    news: Schema | None


def open_with_schemas(
    paths: Sequence[str], options: Options, use_cache: bool, given: Mapping[str, SchemaChoice]
) -> Opened:
    """With the `given` protobuf schemas, and the schemas and raw layout that are remembered."""
    opened, notes = open_dataset(paths, options, use_cache), list[str]()
    settled = [*dict(options.feature_settings), *[""] * bool(options.payload)]
    wanted = {**opened.interpreter.choices.now.schemas, **given}
    wanted = {name: wanted[name] for name in sorted(wanted) if name not in settled}
    for feature, choice in wanted.items():
        from viewer.content.proto.fitting import fit_schema

        try:
            fitted = fit_schema(paths, options, choice, feature)
            options, notes = fitted.options, notes + fitted.doubts
        except UsageError as error:
            if feature in given:
                raise
            notes.append(f"The schema that you chose is not used. {error}")
    layout = opened.interpreter.choices.now.raw
    if layout and not options.raw and opened.dataset.shards[0].takes_layout:
        from viewer.dataset.discovery.described import headerless

        try:
            headerless().check(layout)
            options = replace(options, raw=layout)
        except UsageError as error:
            notes.append(f"The type and shape that you chose are not used. {error}")
    if options != opened.dataset.options:
        opened = open_dataset(paths, options, use_cache)
    opened.interpreter.notes += notes
    return opened


def open_dataset(paths: Sequence[str], options: Options, use_cache: bool) -> Opened:
    """Read as far as the first batch, so that there are rows to draw."""
    dataset = ShardSet(paths, options)
    interpreter, shared = Interpreter(dataset), SharedRecords(dataset)
    for shard in dataset.shards[:_SHARDS_TRIED]:
        try:
            shard.open()
            if use_cache:
                cache.restore(shard)
            if not shard.rows:
                next(dataset.shard_blocks(shard), None)
            if shard.rows:
                first = key_of(shard.number, 0)
                records = _first_records(shared, first, shard.rows)
                sample = shard.schema or _schema_of(records)
                telling = interpreter.most_telling(records[0]) if records else None
                return Opened(dataset, interpreter, shared, sample, telling)
        except ReadError as error:
            shard.fail(str(error))
    return Opened(dataset, interpreter, shared, Schema(), None)


def take_tokenizer(opened: Opened) -> None:
    """The one in its options, or else the one remembered, which is never downloaded unasked."""
    dataset, interpreter = opened.dataset, opened.interpreter
    given = dataset.options.tokenizer
    if choice := given or interpreter.choices.now.tokenizer:
        from viewer.content.tokens.fitting import use_tokenizer

        dataset.options = replace(dataset.options, tokenizer=None)
        try:
            use_tokenizer(interpreter, choice, download=given is not None)
        except (UsageError, UnsupportedError) as error:
            interpreter.notes.append(f"The tokenizer is not used. {error}")
        if dataset.options.token_features and opened.telling:
            first = next(shard.number for shard in dataset.shards if shard.rows)
            record = opened.records.get(key_of(first, 0))
            opened.telling = interpreter.most_telling(record) if record.intact else opened.telling


def join_tables(opened: Opened, joins: Sequence[Join]) -> list[str]:
    """Give the records the tables' columns. It returns why any table was left out."""
    from viewer.table.joined.columns import joined_schema
    from viewer.table.joined.records import JoinedRecords

    dataset, reasons = opened.dataset, []
    dataset.options = kept = replace(dataset.options, joins=())
    for join in joins:
        dataset.options = replace(kept, joins=(*kept.joins, join))
        try:
            opened.joined, kept = joined_schema(dataset), dataset.options
        except RecordscopeError as error:
            reasons.append(str(error))
    dataset.options = kept
    opened.records = JoinedRecords(dataset)
    return reasons


def _first_records(shared: SharedRecords, first: int, rows: int) -> list[StoredRecord]:
    records: list[StoredRecord] = []
    for key in range(first, first + min(rows, _SAMPLED_RECORDS)):
        record = shared.get(key)
        if record.intact and not record.error:
            records.append(record)
        if sum(one.size for one in records) > _SAMPLED_BYTES:
            break
    return records


def _schema_of(records: Sequence[StoredRecord]) -> Schema:
    schema = Schema()
    schema.add(columns_from_rows(enumerate(records)))
    return schema


def load_record(opened: Opened, key: int, feature: str | None, known: Schema) -> Loaded:
    record, interpreter = opened.records.get(key), opened.interpreter
    shard = opened.dataset.shards[record.shard]
    names = frozenset(record)
    news = None
    if record.intact and not record.error and not names <= known.features.keys():
        news = shard.schema or _schema_of([record])
    telling = None if feature in names else interpreter.most_telling(record)
    return Loaded(record, telling, interpreter.opens_whole(shard), news)


def schema_in_scope(
    dataset: ShardSet, scope: Sequence[int], samples: dict[int, Schema], fields: Schema
) -> Schema:
    """Settled for each shard that has been surveyed, else from the records seen of it."""
    schema = Schema()
    for number in scope:
        check_cancelled()
        if part := dataset.shards[number].schema or samples.get(number):
            schema.merge(part)
    schema.features = {**schema.features, **fields.features, **schema.features}
    return schema
