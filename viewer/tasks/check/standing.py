"""How a dataset stands, in brief. The status bar asks at launch, so this imports little."""

from viewer.core.plugins.contracts import title_of
from viewer.dataset.dataset import ShardSet
from viewer.dataset.shard import Shard

_DEEP = (
    "Every intact record was decoded, and its images, boxes, floats and features were checked. "
    "A wrong value that is plausible cannot be known."
)
_SHALLOW = "What the records hold was not checked: a deep check does that."
_UNREAD = "No record was read, so none was checked."
_NOTHING = "No record is intact, so nothing is known of what the records hold."


def error_count(dataset: ShardSet) -> int:
    of_set = sum(finding.severity == "error" for _, finding in dataset.set_findings)
    return of_set + sum(log.errors for shard in dataset.shards for log in shard.logs())


def finding_count(dataset: ShardSet) -> int:
    return len(dataset.set_findings) + sum(
        len(log) for shard in dataset.shards for log in shard.logs()
    )


def guarantees(dataset: ShardSet, deep: bool | None = None) -> list[str]:
    """What the check proves of each format present, and what it cannot know.

    `deep` says whether a deep check has run to its end; with None, nothing is said of that.
    """
    known = [(shard, shard.format.guarantee) for shard in dataset.shards if shard.format]
    said = list(dict.fromkeys(words for shard, words in known if not _was_left_unread(shard)))
    if not said:
        return [_UNREAD] if known else []
    if not dataset.intact and any(map(_lost_its_framing, dataset.shards)):
        return [_NOTHING]
    if not dataset.options.verify:
        said = ["Checksums were ignored: only the framing was checked."]
    if dataset.errors or not dataset.done:
        said.insert(0, "Not all was read. What follows holds only for the part that was.")
    return said if deep is None else [*said, _DEEP if deep else _SHALLOW]


def _lost_its_framing(shard: Shard) -> bool:
    """Checksums cannot be verified in bytes that could not be cut into records."""
    return _has_finding(shard, "framing")


def _was_left_unread(shard: Shard) -> bool:
    """Its format is known, but needs an extra or a feature that is lacking."""
    return not shard.rows and _has_finding(shard, "unsupported")


def _has_finding(shard: Shard, kind: str) -> bool:
    return any(wording[0] == kind for log in shard.logs() for wording in log.wordings)


def describe_format(shard: Shard, separator: str = ", ") -> str:
    """Such as "TFRecord, gzip, Example"; empty if the shard is unopened or no dataset."""
    payload = shard.table.payload
    parts = [
        shard.format and title_of(shard.format),
        shard.compression,
        payload and title_of(payload),
    ]
    return separator.join(part for part in parts if part) if shard.format else ""
