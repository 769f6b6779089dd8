"""Whether several array files are one record each, stand side by side, or follow each other."""

from collections import Counter

from viewer.core.cancel import check_cancelled
from viewer.core.errors import ReadError
from viewer.core.plugins import registry
from viewer.core.plugins.contracts import ArrayFormat
from viewer.dataset.discovery import file_names
from viewer.dataset.discovery.identify import identify
from viewer.dataset.options import Options, ShardSpec
from viewer.dataset.tables.isolated import with_isolation
from viewer.storage.paths import Entry, folder_of, is_url, name_of, public_path

_FEW_FILES = 16
_SAMPLED_FILES = 5


def array_layout(entries: list[Entry], options: Options) -> tuple[set[Entry], ShardSpec | None]:
    """The files that are not read by rows, and the one shard that they form, if they do."""
    if options.raw:
        return set(entries if options.per_file else ()), None
    if options.per_file:
        return set(_array_formats(entries, others=True)), None
    if options.stack or len(entries) < 2:
        return set(), None
    formats = _array_formats(entries)
    singles = [entry for entry, plugin in formats.items() if plugin.single]
    if together := _side_by_side(singles):
        return set(singles), together
    archives = [
        entry
        for entry, plugin in formats.items()
        if not plugin.single and not file_names.N_OF_M.search(name_of(entry.path))
    ]
    return {*(singles if len(singles) > 1 else ()), *_samples(archives)}, None


def _array_formats(entries: list[Entry], others: bool = False) -> dict[Entry, ArrayFormat]:
    """The files that hold arrays. Many go by name; `others` opens those whose name says nothing."""
    few = len(entries) <= _FEW_FILES and not is_url(entries[0].path)
    plugins, formats = registry.file_formats(), {}
    for entry in entries:
        check_cancelled()
        name = file_names.without_compression(name_of(entry.path)).lower()
        plugin = next((one for one in plugins if name.endswith(one.extensions)), None)
        if few or (others and not plugin):
            try:
                plugin = identify(entry, thorough=False).format
            except ReadError:  # it stays a shard of its own, which then says why
                continue
        if isinstance(plugin, ArrayFormat):
            formats[entry] = plugin
    return formats


def are_samples(archives: list[Entry]) -> bool:
    return bool(_samples(archives))


def _samples(archives: list[Entry]) -> list[Entry]:
    """Those that are plainly one sample each. Of many, a few speak for all."""
    if len(archives) < 2:
        return []
    few = len(archives) <= (_SAMPLED_FILES if is_url(archives[0].path) else _FEW_FILES)
    spread = (
        place * (len(archives) - 1) // (_SAMPLED_FILES - 1) for place in range(_SAMPLED_FILES)
    )
    asked = archives if few else [archives[place] for place in spread]
    lengths = {entry: found for entry in asked if (found := _member_lengths(entry))}
    for names, count in Counter(map(frozenset, lengths.values())).most_common(1):
        alike = [set(found.values()) for found in lengths.values() if found.keys() == names]
        plain = sum(len(one) > 1 or None in one for one in alike)
        if count > 1 and 2 * plain > count and (few or 2 * count > len(lengths)):
            others = {entry for entry, found in lengths.items() if few and found.keys() != names}
            return [entry for entry in archives if entry not in others]
    return []


def _member_lengths(entry: Entry) -> dict[str, int | None]:
    """None stands for no axis. A damaged file has no say."""
    check_cancelled()
    try:
        identity = identify(entry, thorough=False)
        if not isinstance(identity.format, ArrayFormat):
            return {}
        file = (with_isolation(entry, identity).opener or identity.format.open)(identity.source)
    except Exception:  # whatever it is, opening the shard meets it again and reports it
        check_cancelled()
        return {}
    if file.records or any(finding.severity == "error" for finding in file.findings):
        return {}
    if file.is_sample:
        return dict.fromkeys(file.arrays)
    return {name: array.shape[0] if array.ndim else None for name, array in file.arrays.items()}


def _side_by_side(singles: list[Entry]) -> ShardSpec | None:
    if not 1 < len(singles) <= _FEW_FILES:
        return None
    paths = [public_path(entry.path) for entry in singles]
    if len({file_names.without_numbers(path) for path in paths}) < len(paths):
        return None
    folders = {folder_of(path) for path in paths}
    labels = tuple(
        "/".join(
            (file_names.telling_part(folder_of(path), folders), file_names.stem_of(name_of(path)))
        ).lstrip("/")
        for path in paths
    )
    if len(set(labels)) < len(labels):
        return None
    return ShardSpec(tuple(singles), name_of(folder_of(paths[0])) or "arrays", labels)
