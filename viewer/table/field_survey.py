"""Which inner fields a dataset has, and of what types. The answer is saved for each shard."""

import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from itertools import chain, islice, pairwise

from viewer.content.fields.inner import Decoders, inner_columns
from viewer.content.fields.selection import Every, holders_of
from viewer.core.atomic import replacing
from viewer.core.limits import MAX_INNER_FIELDS, MAX_OBJECT_KEYS
from viewer.dataset.columns import Columns
from viewer.dataset.dataset import ShardSet
from viewer.dataset.row_set import Choice
from viewer.dataset.schema import FeatureType, Schema
from viewer.dataset.shard import Shard
from viewer.table.inner_fields import version_for
from viewer.table.recipe import Recipe, family_of
from viewer.table.saved import store
from viewer.table.spread.errands import Errand, pieces_of, run_errands
from viewer.table.spread.replica import Replica
from viewer.table.table_pass import TablePass
from viewer.workers.events import Progress, Report, ignore


@dataclass(slots=True)
class FieldSurvey:
    """`whole` are the objects whose keys are ids, and `holders` the features with fields."""

    schema: Schema = field(default_factory=Schema)
    whole: set[str] = field(default_factory=set)
    holders: set[str] = field(default_factory=set)

    def add(self, columns: Columns, every: Every, decoders: Decoders) -> None:
        for name in columns:
            found = inner_columns(name, columns[name], every, decoders)
            self.schema.add(found)
            if found:
                self.holders.add(name)
        self.whole |= every.whole


def field_schema(surveys: Iterable[FieldSurvey], stored: Iterable[str] = ()) -> Schema:
    """The fields of several shards together. `overflowed` says that some were left out."""
    schema, whole, holders = Schema(), set[str](), set[str]()
    for survey in surveys:
        schema.merge(survey.schema)
        whole |= survey.whole
        holders |= survey.holders
    keys: dict[str, set[str]] = defaultdict(set)
    for name in schema.features:
        for outer, inner in pairwise([*holders_of(name), name]):
            keys[outer].add(inner)
    crowded = {path for path in keys if len(keys[path]) > MAX_OBJECT_KEYS} - holders
    whole |= {path for path in crowded if holders.intersection(holders_of(path))}
    listed = {path: FeatureType({"bytes": 0}) for path in whole - holders} | schema.features
    taken, kept = set(map(family_of, stored)), Schema()
    for name, known in listed.items():
        within = whole.intersection(holders_of(name))
        only_empty = name in keys and name not in whole and not any(known.types.values())
        if not (within or only_empty or family_of(name) in taken):
            if "float64" in known.types and "int64" in known.types:
                known.types["float64"] += known.types.pop("int64")
            kept.features[name] = known
    kept.overflowed = len(kept.features) >= MAX_INNER_FIELDS
    kept.features = dict(islice(kept.features.items(), MAX_INNER_FIELDS))
    return kept


def inner_schema(
    dataset: ShardSet, shards: Sequence[int] | None = None, report: Report = ignore
) -> Schema:
    """A shard without a feature that holds fields costs only its first records."""
    chosen = Choice(shards=shards).shards_of(dataset)
    if dataset.cluster:
        errands = [Errand(piece, _surveys) for piece in pieces_of(chosen)]
        surveys = [*chain.from_iterable(run_errands(dataset, dataset.cluster, errands, report))]
    else:
        surveys = _surveys_of(dataset, chosen, report)
    stored = {name for one in chosen if one.schema for name in one.schema.features}
    return field_schema(surveys, stored)


def _surveys(replica: Replica) -> list[FieldSurvey]:
    return _surveys_of(replica, replica.own, ignore)


def _surveys_of(dataset: ShardSet, chosen: Sequence[Shard], report: Report) -> list[FieldSurvey]:
    surveys = []
    for done, shard in enumerate(chosen, 1):
        with shard.reading():
            if not shard.error:
                shard.open()
                surveys.append(_saved_or_made(dataset, shard))
        report(Progress(done / len(chosen)))
    return surveys


def _saved_or_made(dataset: ShardSet, shard: Shard) -> FieldSurvey:
    folder = store.folder_for(shard)
    path = folder and folder / f"fields-{version_for(dataset.options)}.json"
    if path and not shard.checks_afresh:
        with suppress(OSError, ValueError, KeyError, TypeError):
            plain = json.loads(path.read_bytes())
            schema = Schema.from_plain(plain["schema"])
            return FieldSurvey(schema, set(plain["whole"]), set(plain["holders"]))
    survey = _survey(dataset, shard)
    if path and survey.holders and not shard.error and shard.unchanged():
        with suppress(OSError):
            path.parent.mkdir(parents=True, exist_ok=True)
            with replacing(path, durable=False) as partial:
                partial.write_text(json.dumps(asdict(survey), default=sorted))
    return survey


def sample_of(
    dataset: ShardSet, shard: Shard, texts: Sequence[str] | None
) -> tuple[FieldSurvey, set[str]]:
    """Of a shard's first records, and the features that later ones may have fields in.

    `texts` are the features that hold bytes, if they are known.
    """
    families = None if texts is None else frozenset(map(family_of, texts))
    first = TablePass(Recipe(dataset, families, stored_only=True), Choice(shards=[shard.number]))
    columns, sample = first.first().features, FieldSurvey()
    sample.add(columns, Every(), dataset.options.feature_payloads())
    unseen = {one for one in texts or () if not any(len(c.rows) for c in columns.get(one, ()))}
    return sample, sample.holders | sample.whole.intersection(columns) | unseen


def _survey(dataset: ShardSet, shard: Shard) -> FieldSurvey:
    known = shard.schema.features if shard.schema else None
    texts = None if known is None else [name for name in known if "bytes" in known[name].types]
    survey, every, decoders = FieldSurvey(), Every(), dataset.options.feature_payloads()
    if texts != [] and (names := sample_of(dataset, shard, texts)[1]):
        recipe = Recipe(dataset, frozenset(map(family_of, names)), stored_only=True)
        for chunk in TablePass(recipe, Choice(shards=[shard.number])).chunks(None, ignore):
            survey.add(chunk.features, every, decoders)
    return survey
