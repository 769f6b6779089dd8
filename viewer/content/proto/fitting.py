"""Holds a schema against the first records, and makes the options that read them with it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice

from viewer.content.fields.record_fields import WithFields
from viewer.content.overrides import SchemaChoice
from viewer.content.proto.choice import with_schema, without_schema
from viewer.content.proto.files import SchemaFile, read_schema
from viewer.core.errors import UsageError
from viewer.core.limits import MIB
from viewer.core.plugins import registry
from viewer.core.plugins.contracts import SURE, title_of
from viewer.dataset.columns import flatten
from viewer.dataset.dataset import ShardSet
from viewer.dataset.options import PROTOBUF, Options

_SAMPLES, _SAMPLED_BYTES, _RECORDS_TRIED, _SHARDS_TRIED = 8, 4 * MIB, 200, 8
_WHOLE = 0.995


@dataclass(frozen=True, slots=True)
class Fitted:
    """`naming` says which message was taken, if none was asked for."""

    options: Options
    naming: list[str]
    doubts: list[str]


def first_values(paths: Sequence[str], options: Options, feature: str) -> list[bytes]:
    """The first payloads that are not empty, or values of a feature."""
    options = (
        without_schema(options, feature)
        if feature
        else replace(options, payload="bytes", payload_settings=())
    )
    dataset, samples, rows = ShardSet(paths, options), list[bytes](), 0
    blocks = (
        one for shard in dataset.shards[:_SHARDS_TRIED] for one in dataset.shard_blocks(shard)
    )
    for record in islice((one for block in blocks for one in block.records()), _RECORDS_TRIED):
        rows += record.intact
        if not feature and record.decoder is None:
            raise UsageError(
                "These records are named features, not messages. Say which feature holds the "
                "message (--proto-feature)."
            )
        if record.intact:
            value = WithFields(record, options.feature_payloads()).get(feature or "payload", [])
            items = flatten(value)
            samples += filter(None, items[:_SAMPLES]) if isinstance(items, list) else ()
        if len(samples) >= _SAMPLES or sum(map(len, samples)) > _SAMPLED_BYTES:
            break
    if feature and rows and not samples:
        raise UsageError(f"The first records have no feature {feature!r} that holds bytes.")
    return samples


def ranked_messages(schema: SchemaFile, samples: Sequence[bytes]) -> list[tuple[str, float]]:
    """Each with the share of the bytes that it explains, the best first."""
    settings = ((("descriptors", schema.descriptors), ("message", one)) for one in schema.messages)
    plugins = (registry.configured_payload(PROTOBUF, one) for one in settings)
    scored = ((title_of(one), one.score(samples) if samples else 1.0) for one in plugins)
    return sorted(scored, key=lambda pair: -pair[1])


def fit_schema(
    paths: Sequence[str], options: Options, choice: SchemaChoice, feature: str = ""
) -> Fitted:
    """For a feature's bytes, or with "" for the records. Raises UsageError."""
    schema = read_schema(choice.path, choice.folders)
    samples = first_values(paths, options, feature)
    what = f"the values of {feature}" if feature else "the records"
    ranked = ranked_messages(
        replace(schema, messages=[choice.message]) if choice.message else schema, samples
    )
    (message, share), naming, doubts = ranked[0], [], []
    if samples and share < (1e-9 if choice.message else SURE):
        best, most = ranked_messages(schema, samples)[0]
        if most >= SURE:
            raise UsageError(f"{message} does not fit {what}, but {best} does.")
        raise UsageError(
            f"The schema {choice.path} does not fit {what}: its best message, {best}, explains "
            f"{most:.0%} of their bytes.{_other_payload(samples, feature)}"
        )
    if not choice.message:
        rivals = [name for name, other in ranked[1:] if other == share]
        naming.append(f"Reading {what} as {message}.")
        doubts += [f"{one} fits as well as {message}; --message chooses." for one in rivals[:1]]
    if samples and share < _WHOLE:
        doubts.append(
            f"{message} does not fit all of {what}: it explains {share:.0%} of the first ones' "
            "bytes. Fields that it lacks are listed under _unknown."
        )
    chosen = replace(choice, message=message)
    return Fitted(with_schema(options, feature, chosen, schema.descriptors), naming, doubts)


def _other_payload(samples: list[bytes], feature: str) -> str:
    plugin, score = registry.best(registry.payloads(), lambda one: one.score(samples))
    if plugin is None or score < SURE:
        return ""
    advice = "" if feature else " If a feature holds the message, name it (--proto-feature)."
    return f" They read as {title_of(plugin)} without one.{advice}"
