"""A schema within the options of a dataset. A feature called "" stands for the records."""

import os
from dataclasses import replace

from viewer.content.overrides import SchemaChoice
from viewer.dataset.options import PROTOBUF, Options


def without_schema(options: Options, feature: str = "") -> Options:
    if not feature:
        return replace(options, payload=None, payload_settings=())
    others = tuple(one for one in options.feature_settings if one[0] != feature)
    return replace(options, feature_settings=others)


def with_schema(
    options: Options, feature: str, choice: SchemaChoice, descriptors: bytes
) -> Options:
    """The plugin needs only the descriptors and the message. The rest says where they are from."""
    settings = (
        ("descriptors", descriptors),
        ("file", os.path.abspath(choice.path)),
        ("folders", "\0".join(map(os.path.abspath, choice.folders))),
        ("message", choice.message),
    )
    if not feature:
        return replace(options, payload=PROTOBUF, payload_settings=settings)
    others = without_schema(options, feature).feature_settings
    return replace(options, feature_settings=(*others, (feature, settings)))


def schemas_in(options: Options) -> dict[str, SchemaChoice]:
    own = [("", options.payload_settings)] if options.payload == PROTOBUF else []
    named = ((name, dict(settings)) for name, settings in (*own, *options.feature_settings))
    return {
        name: SchemaChoice(
            str(one["file"]),
            str(one["message"]),
            tuple(filter(None, str(one["folders"]).split("\0"))),
        )
        for name, one in named
        if one.keys() >= {"file", "folders"}
    }
