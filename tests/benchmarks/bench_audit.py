"""Near duplicates against decoding alone and against cleanvision; grouping; a second audit."""

import io
import os
import tempfile
import time
from importlib.util import find_spec
from itertools import combinations
from pathlib import Path

import numpy as np
from PIL import Image, ImageEnhance

from tests.benchmarks.harness import (
    Row,
    at_most,
    best_of,
    faster,
    generated,
    in_child,
    resident,
)
from tests.support import jpeg
from tests.support.copies import write_pictures

PICTURES, COPIES, HASHES = 4000, 120, 1_000_000
CHANGES = (
    lambda image: jpeg(image, 40),
    lambda image: jpeg(image.resize((400, 300))),
    lambda image: jpeg(ImageEnhance.Brightness(image).enhance(1.2)),
    lambda image: jpeg(image.convert("L")),
    lambda image: jpeg(image.crop((16, 12, 624, 468))),
    lambda image: jpeg(image.transpose(Image.Transpose.FLIP_LEFT_RIGHT)),
)


def scene(random):
    """Shapes of three sizes, which at quality 85 take about as many bytes as a photograph."""

    def layer(width, channels):
        noise = random.integers(0, 256, (width * 3 // 4, width, channels), np.uint8)
        return Image.fromarray(noise.squeeze()).convert("RGB")

    coarse = Image.blend(layer(8, 3).resize((200, 150), 3), layer(40, 1).resize((200, 150), 3), 0.3)
    return Image.blend(coarse, layer(200, 1), 0.15).resize((640, 480), Image.Resampling.BILINEAR)


def write(folder):
    """The same pictures as records and as files. The last are changed copies of the first."""
    random = np.random.default_rng(0)
    pictures = [jpeg(scene(random), 85) for _ in range(PICTURES - COPIES)]
    for number in range(COPIES):
        pictures.append(CHANGES[number % len(CHANGES)](Image.open(io.BytesIO(pictures[number]))))
    (folder / "loose").mkdir(parents=True)
    write_pictures(folder / "all.tfrecord", pictures)
    for number, data in enumerate(pictures):
        (folder / "loose" / f"{number}.jpg").write_bytes(data)


def tally(groups):
    pairs = {pair for group in groups for pair in combinations(sorted(group), 2)}
    true = sum(later - earlier == PICTURES - COPIES for earlier, later in pairs)
    return f"{true} of {COPIES} pairs and {len(pairs) - true} false", true


def timed(work):
    start = time.perf_counter()
    result = work()
    return time.perf_counter() - start, result


def search(folder):
    """With nothing saved, and with the time to start its workers."""
    import viewer

    with tempfile.TemporaryDirectory() as cache:
        os.environ["XDG_CACHE_HOME"] = cache
        dataset = viewer.open(Path(folder, "all.tfrecord"))
        seconds, found = timed(lambda: dataset.duplicates(near=True))
    return seconds, [group["records"] for group in found["groups"]]


def decode(folder):
    pictures = [path.read_bytes() for path in Path(folder, "loose").iterdir()]
    return best_of(lambda: [Image.open(io.BytesIO(one)).load() and 0 for one in pictures], 1)


def with_cleanvision(folder):
    from cleanvision import Imagelab

    lab, kinds = Imagelab(data_path=f"{folder}/loose"), ("near_duplicates", "exact_duplicates")
    seconds, _ = timed(lambda: lab.find_issues({kind: {} for kind in kinds}, verbose=False))
    sets = [paths for kind in kinds for paths in lab.info[kind]["sets"]]
    return seconds, [[int(Path(path).stem) for path in paths] for paths in sets]


def group(count):
    """Seconds to group so many records, of which one in a hundred is a copy with 6 bits changed."""
    from viewer.content.images.sketch import SKETCH
    from viewer.tasks.audit.groups import Fingerprints

    random, prints, step = np.random.default_rng(0), Fingerprints(), min(count, 10_000)
    sketches, copies = np.zeros(step, SKETCH), step // 100
    sketches["grey"], sketches["colour"] = random.integers(0, 256, (step, 32, 32)), 128
    for start in range(0, count, step):
        keys, hashes = np.arange(start, start + step), random.integers(0, 1 << 64, step, np.uint64)
        flips = np.uint64(1) << random.integers(0, 64, (6, copies), np.uint64)
        hashes[-copies:] = hashes[:copies] ^ np.bitwise_or.reduce(flips)
        sketches["grey"] = np.roll(sketches["grey"], 1, axis=1 + (start // step % 32 == 0))
        sketches[-copies:] = sketches[:copies]
        prints.add(keys, random.integers(0, 1 << 64, (step, 2), np.uint64))
        prints.add_pictures(keys, hashes, sketches, np.zeros(step, np.uint64))
    seconds, groups = timed(prints.groups)
    return seconds, len(groups)


def audit_twice(folder):
    import viewer

    return [best_of(viewer.open(Path(folder, "all.tfrecord")).audit, 1) for _ in range(2)]


def run():
    folder = generated(f"audit-{PICTURES}", write)
    (ours, groups), peak = in_child(search, folder)
    work, (pairs, true) = f"near duplicates of {PICTURES:,} JPEGs of 640×480", tally(groups)
    yield faster(work, 2, "only decoding with Pillow", ours, in_child(decode, folder)[0], peak)
    if find_spec("cleanvision"):
        (peer, theirs), _ = in_child(with_cleanvision, folder)
        yield faster(work, 1, "cleanvision", ours, peer)
        measured = f"{pairs}, against {tally(theirs)[0]}"
        yield Row(work, "as many pairs as cleanvision", measured, true >= tally(theirs)[1])
    else:
        yield Row(work, "beside cleanvision", f"{pairs}; cleanvision is absent", skipped=True)
    ((few, _), _), ((many, found), peak) = (in_child(group, n) for n in (HASHES // 10, HASHES))
    work = f"group {HASHES:,} hashes, finding {found:,} of {HASHES // 100:,} pairs"
    yield resident(work, 1000, peak)
    yield at_most(work, 15, "a tenth of them", many, few)
    (first, second), peak = in_child(audit_twice, folder)
    yield at_most(
        f"a second audit of the {PICTURES:,} JPEGs", 0.1, "the first", second, first, peak
    )
