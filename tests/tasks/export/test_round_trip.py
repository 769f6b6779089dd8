"""What reads back is what was chosen, or else the command refused or said what it left out."""

import base64
import csv
import gzip
import io
import json
import random
import tarfile

import numpy as np
import pyarrow.parquet as parquet
import pytest

from tests.support import (
    example,
    mxnet_image,
    picture,
    png,
    recordscope,
    sequence_example,
    write_recordio,
    write_tfrecord,
)

ORDERS = {None: lambda n: n, "_record DESC": lambda n: -n, "_record % 3": lambda n: (n % 3, n)}


def image(number):
    return png(picture(8, 8, number))


def printed(data):
    return {"base64": base64.b64encode(data).decode()}


class Source:
    """Files in two splits. `records` are as `cat` must print them, and None where damaged.

    `mark` is a feature that tells the records apart. `awkward` sources may be refused.
    """

    mark, awkward, undecodable = "n", False, ()
    edits = (("s", ["new, é"]), ("n", None), ("v", [0.5]))

    def __init__(self, folder, rng):
        self.rng, self.records, self.splits = rng, [], []
        folder.mkdir()
        for split, files in (("train", rng.randint(1, 3)), ("val", 1)):
            for file in range(files):
                numbers = range(first := len(self.records), first + rng.randint(2, 6))
                path = folder / f"{split}-{file:05}-of-{files:05}{self.ending}"
                self.records += self.write(path, numbers)
                self.splits += [split] * len(numbers)

    def edit(self, folder):
        """Edit some intact records, and give their numbers. None sets the value that is there."""
        numbers = [n for n, one in enumerate(self.records) if one and self.rng.random() < 0.3]
        for number in numbers:
            name, value = self.rng.choice(self.edits)
            if value is None or name not in self.records[number]:
                name, value = self.mark, self.records[number][self.mark]
            asked = ["--records", number, "--set", f"{name}={json.dumps(value)}"]
            assert recordscope("mark", folder, *asked).status == 0
            self.records[number][name] = value
        return numbers


class Examples(Source):
    ending = ".tfrecord"

    def write(self, path, numbers):
        rng = self.rng
        rare = [{"v": [n / 4] * rng.randint(2, 3)} if rng.random() < 0.6 else {} for n in numbers]
        plain = [{"n": [n], "s": [f'é,"{n}"\n']} | v for n, v in zip(numbers, rare, strict=True)]
        payloads = [example(one | {"image": image(one["n"][0])}) for one in plain]
        bad = [row for row in range(1, len(numbers)) if rng.random() < 0.2]
        write_tfrecord(path, payloads, rng.choice([None, "gzip"]), bad)
        return [
            None if row in bad else one | {"image": [printed(image(one["n"][0]))]}
            for row, one in enumerate(plain)
        ]


class Sequences(Source):
    ending = ".tfrecord"

    def write(self, path, numbers):
        mixed = [n for n in numbers if n and self.rng.random() < 0.15]
        self.undecodable = [*self.undecodable, *mixed]
        steps = {n: [[n], ["a"] if n in mixed else [n + 1]] for n in numbers}
        write_tfrecord(path, [sequence_example({"n": n}, {"t": steps[n]}) for n in numbers])
        return [{"n": [n], "t": steps[n]} for n in numbers]


class MxnetImages(Source):
    ending, mark, edits = ".rec", "id", (("label", [7]), ("label", [1.5, 2]))

    def write(self, path, numbers):
        write_recordio(path, [mxnet_image(n % 3, image(n), n) for n in numbers], index=True)
        return [
            {"label": [n % 3], "id": n, "id2": 0, "image": [printed(image(n))]} for n in numbers
        ]


class Samples(Source):
    ending, mark, edits = ".tar", "cls", (("txt", ["a" * 600]), ("txt", ["b"]))

    def write(self, path, numbers):
        with tarfile.open(path, "w") as archive:
            for n in numbers:
                for ending, data in (("cls", b"%d" % n), ("txt", b"t"), ("png", image(n))):
                    (member := tarfile.TarInfo(f"k{n}.{ending}")).size = len(data)
                    archive.addfile(member, io.BytesIO(data))
        return [
            {"__key__": [f"k{n}"], "cls": [n], "txt": ["t"], "png": [printed(image(n))]}
            for n in numbers
        ]


class Archives(Source):
    ending, edits = ".npz", (("s", "é"), ("x", [0.5, -1]))

    def write(self, path, numbers):
        arrays = {"n": np.array(numbers), "x": np.outer(numbers, [1, 2]).astype(">f4")}
        arrays["s"] = np.array([f"s{n}" for n in numbers])
        if self.awkward and self.rng.random() < 0.6:
            arrays["x"] = arrays["x"][: self.rng.randrange(len(numbers))]
        self.rng.choice([np.savez, np.savez_compressed])(path, **arrays)
        return [
            {name: one[row].tolist() for name, one in arrays.items() if row < len(one)}
            for row in range(len(numbers))
        ]


class UnevenArchives(Archives):
    awkward = True


def flat(value):
    return [item for one in value for item in flat(one)] if isinstance(value, list) else [value]


def features(row):
    return row["features"] | row.get("sequences", {})


def from_csv(cell, wanted):
    """Only the value that is wanted tells a string from the number or list that it spells."""
    if isinstance(wanted[0], dict):
        return [{"base64": cell.removeprefix("'")}]
    return [cell] if isinstance(wanted[0], str) else flat(json.loads(cell))


def check_table(out, source, numbers):
    if out.suffix == ".csv":
        with open(out, encoding="utf-8", newline="") as file:
            rows = [{k: v for k, v in row.items() if v} for row in csv.DictReader(file)]
    else:
        rows = parquet.read_table(out).to_pylist()
        rows = [{k: v for k, v in row.items() if v is not None} for row in rows]
    assert [int(row.pop("_record")) for row in rows] == numbers
    for number, row in zip(numbers, rows, strict=True):
        wanted = {name: flat(value) for name, value in source.records[number].items()}
        if number in source.undecodable:
            del wanted["t"]
        if out.suffix == ".csv":
            got = {name: from_csv(cell, wanted[name]) for name, cell in row.items()}
        else:
            got = {k: flat(printed(v) if isinstance(v, bytes) else v) for k, v in row.items()}
        assert got == wanted


@pytest.mark.parametrize(
    "form", ["own", "own.gz", "shards", ".jsonl.gz", ".csv", ".parquet", "images"]
)
@pytest.mark.parametrize(
    "kind", [Examples, Sequences, MxnetImages, Samples, Archives, UnevenArchives]
)
@pytest.mark.parametrize("seed", range(3))
def test_what_reads_back_is_what_was_chosen(tmp_path, kind, form, seed):
    rng = random.Random(f"{kind.__name__} {form} {seed}")
    source = kind(tmp_path / "in", rng)
    start, stop = rng.choice([(0, len(source.records)), (1, len(source.records) - 1)])
    chosen = [n for n in range(start, stop) if n == start or seed == 0 or rng.random() < 0.7]
    order = None if form == "images" else list(ORDERS)[seed]
    ending = "" if form in ("shards", "images") else form.replace("own", source.ending)
    asked = ["-o", out := tmp_path / f"out{ending}", "--records", f"{start}:{stop}"]
    asked += ["--where", f"_record IN {(*chosen, -1)}"] * (len(chosen) < stop - start)
    asked += ["--order-by", order] * bool(order)
    asked += ["--shards", rng.randint(1, 4)] * (form == "shards")
    edited = source.edit(tmp_path / "in") if seed else []
    result = recordscope("export", tmp_path / "in", *asked)

    numbers = sorted((n for n in chosen if source.records[n]), key=ORDERS[order])
    if result.status == 2:
        shifts = source.awkward and form in ("own", "own.gz", "shards") and " x " in result.err
        blank = form == "images" and kind in (Sequences, Archives, UnevenArchives)
        assert (shifts or blank or not numbers) and [one.name for one in tmp_path.iterdir()] == [
            "in"
        ]
        return
    if lost := len(chosen) - len(numbers):
        assert result.status == 1 and f"Left out {lost} damaged record" in result.out
    assert f" {len(numbers)} record" in result.out.partition(" to ")[0]
    count = len(set(edited).intersection(numbers))
    assert (f"Applied the edits of {count} record" in result.out) == bool(count)
    if form == "images":
        with open(out / "manifest.csv", encoding="utf-8", newline="") as file:
            rows = list(csv.DictReader(file))
        assert [int(float(row[source.mark])) for row in rows] == numbers
        assert [(out / row["_image"]).read_bytes() for row in rows] == list(map(image, numbers))
    elif form in (".csv", ".parquet"):
        check_table(out, source, numbers)
        if empty := len(set(numbers).intersection(source.undecodable)):
            assert result.status == 1 and f". {empty} record" in result.out
            assert "Cells of t are empty" in result.out
    else:
        if form == "shards":
            numbers.sort(key=lambda n: source.splits[n])
            splits = recordscope("sql", "SELECT _split FROM records", out).rows
            assert [row["_split"] for row in splits] == [source.splits[n] for n in numbers]
        if form == ".jsonl.gz":
            rows = map(json.loads, gzip.decompress(out.read_bytes()).splitlines())
        else:
            rows = (read := recordscope("cat", out)).rows
            assert read.status == 0, read.err
        assert list(map(features, rows)) == [source.records[n] for n in numbers]
