"""Generated pictures."""

import io

import numpy as np
from PIL import Image


def picture(width=64, height=48, seed=0):
    """H×W×3 uint8: smooth colours under a little grain, which compresses like a photograph."""
    random = np.random.default_rng(seed)
    coarse = Image.fromarray(random.integers(0, 256, (5, 6, 3), np.uint8))
    smooth = np.asarray(coarse.resize((width, height), Image.Resampling.BICUBIC), np.int16)
    return (smooth + random.integers(-8, 9, (height, width, 1))).clip(0, 255).astype(np.uint8)


def encoded(pixels, format, **options):
    out = io.BytesIO()
    Image.fromarray(picture() if pixels is None else np.asarray(pixels)).save(
        out, format, **options
    )
    return out.getvalue()


def jpeg(pixels=None, quality=90):
    return encoded(pixels, "JPEG", quality=quality)


def png(pixels=None):
    return encoded(pixels, "PNG")
