"""Numbers and file text as they appear in messages."""

_NAMED = 5
_ESCAPES = {
    code: repr(chr(code))[1:-1]
    for span in (range(32), range(127, 160), range(0x2028, 0x202F), range(0x2066, 0x206A))
    for code in span
} | {code: f"\\u{code:04x}" for code in range(0xD800, 0xE000)}


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def some_of(names: list[str]) -> str:
    """A few names for a sentence."""
    if len(names) > _NAMED:
        names = [*names[:_NAMED], f"{len(names) - _NAMED:,} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def byte_size(count: int) -> str:
    size = float(count)
    for unit in ("B", "kB", "MB", "GB", "TB"):
        if size < 999.5 or unit == "TB":
            break
        size /= 1000
    return f"{size:.1f} {unit}" if unit != "B" and size < 99.95 else f"{size:.0f} {unit}"


def printable(text: str) -> str:
    """Spell out control characters, so that text from a file cannot steer a terminal."""
    return text.translate(_ESCAPES)
