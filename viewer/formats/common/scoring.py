"""What payloads share in scoring samples."""

from collections.abc import Callable, Sequence

from viewer.core.errors import DecodeError, UnsupportedError


def holds(test: Callable[[bytes], object], sample: bytes) -> bool:
    try:
        return bool(test(sample))
    except (DecodeError, UnsupportedError):
        return False


def mostly(samples: Sequence[bytes], test: Callable[[bytes], object]) -> bool:
    """Whether a test passes for most samples. An empty one is anything, so it does not vote."""
    voters = [sample for sample in samples if sample]
    wanted, spare = len(voters) // 2 + 1, (len(voters) - 1) // 2
    for sample in voters:
        if holds(test, sample):
            wanted -= 1
        else:
            spare -= 1
        if not wanted or spare < 0:
            break
    return not wanted


def starts_image(data: bytes) -> bool:
    return data.startswith(
        (b"\xff\xd8\xff", b"\x89PNG", b"GIF8", b"BM", b"RIFF", b"II*\0", b"MM\0*")
    )
