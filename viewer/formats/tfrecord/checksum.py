"""TFRecord's masked CRC-32C, and where a single flipped bit lies by it."""

from functools import cache

from crc32c import crc32c

_ONES = 0xFFFFFFFF
_DELTA = 0xA282EAD8
# Polynomials over GF(2) are reflected, as in the CRC's register: the top bit is x^0.
_POLYNOMIAL = 0x82F63B78
_UNIT = 0x80000000
_STRIDE_BITS = 1 << 14


def masked_crc(data: bytes | memoryview) -> int:
    return mask(crc32c(data))


def mask(crc: int) -> int:
    return ((crc >> 15 | crc << 17) + _DELTA) & _ONES


def _unmask(masked: int) -> int:
    rotated = (masked - _DELTA) & _ONES
    return (rotated << 15 | rotated >> 17) & _ONES


def flipped_bit(data: bytes, stored: int) -> int | None:
    """The bit, counted from the lowest of the first byte, whose flip gives the stored checksum.

    A CRC is linear, so the two checksums differ by a power of x that depends only on how far
    the bit is from the end. That power is looked up a stride at a time.
    """
    difference, bits = crc32c(data) ^ _unmask(stored), 8 * len(data)
    distances, stride_back = _tables()
    for passed in range(0, bits, _STRIDE_BITS):
        if (distance := distances.get(difference)) is not None:
            return bits - 1 - passed - distance if passed + distance < bits else None
        difference = _multiply(difference, stride_back)
    return None


@cache
def _tables() -> tuple[dict[int, int], int]:
    """The difference that each bit of the last stride makes, and x to the minus stride."""
    distances, difference, back = {}, 1, _UNIT
    for distance in range(_STRIDE_BITS):
        difference = _times_x(difference)
        distances[difference] = distance
        back = (back ^ _POLYNOMIAL) << 1 | 1 if back & _UNIT else back << 1
    return distances, back


def _times_x(value: int) -> int:
    return value >> 1 ^ (_POLYNOMIAL if value & 1 else 0)


def _multiply(left: int, right: int) -> int:
    product = 0
    for power in range(32):
        if left & _UNIT >> power:
            product ^= right
        right = _times_x(right)
    return product
