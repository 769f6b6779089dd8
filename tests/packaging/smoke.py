"""Runs what ships, outside the checkout: python -m tests.packaging.smoke WHEEL|SDIST|APP..."""

import io
import json
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
import time
import venv
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

import h5py
import numpy as np
import psutil
import pyarrow as pa
from PIL import Image
from pyarrow import feather, parquet
from safetensors.numpy import save_file

from tests.storage.remote.servers import WebServer, serving
from tests.support import example, jpeg, mxnet_image, picture, write_recordio, write_tfrecord

CONSTRAINTS = Path(__file__).parents[2] / "constraints.txt"
COLOUR = (200, 30, 160)
PLAIN = np.full((64, 64, 3), COLOUR, np.uint8)
SECONDS = 180
KEPT_VARIABLES = ("DISPLAY", "XAUTHORITY", "SYSTEMROOT", "TEMP", "TMP", "USERNAME")
FORMATS = ["tfrecord", "recordio", "npy", "npz", "webdataset", "safetensors"]
EXTRA_OF_FORMAT = {"parquet": "parquet", "arrow": "parquet", "hdf5": "hdf5"}
if find_spec("array_record"):  # it exists for Linux and Arm Macs only
    EXTRA_OF_FORMAT["arrayrecord"] = "arrayrecord"


class Program:
    """Runs in a folder of its own, with nothing of this Python's environment."""

    def __init__(self, path, folder):
        self.path, self.folder = path, folder
        kept = {name: os.environ[name] for name in KEPT_VARIABLES if name in os.environ}
        platform = {"win32": "windows", "darwin": "cocoa"}.get(sys.platform)
        platform = platform or ("xcb" if "DISPLAY" in kept else "offscreen")
        self.environment = kept | {
            "HOME": str(folder),
            "USERPROFILE": str(folder),
            "WIN_PD_OVERRIDE_LOCAL_APPDATA": str(folder),
            **{f"XDG_{one}_HOME": str(folder / one) for one in ("CACHE", "CONFIG", "DATA")},
            "LANG": "C.UTF-8",
            "QT_QPA_PLATFORM": platform,
        }
        self.children = set()

    def __call__(self, *arguments, status=0):
        self.children.clear()
        out, err = self.folder / "out.txt", self.folder / "err.txt"
        with out.open("w") as stdout, err.open("w") as stderr:
            process = psutil.Popen(
                [self.path, *arguments],
                cwd=self.folder,
                env=self.environment,
                stdout=stdout,
                stderr=stderr,
            )
        deadline = time.monotonic() + SECONDS
        while process.poll() is None:
            with suppress(psutil.Error):
                self.children |= {" ".join(child.cmdline()) for child in process.children(True)}
            if time.monotonic() > deadline:
                process.kill()
            time.sleep(0.02)
        printed, self.errors = (one.read_text("utf-8", "replace") for one in (out, err))
        said = f"{arguments}: exit {process.returncode}\n{printed[-999:]}{self.errors}"
        assert process.returncode == status and "Traceback" not in said, said
        return printed

    def screenshot(self, *arguments):
        self(*arguments, "--screenshot", "window.png")
        with Image.open(self.folder / "window.png") as image:
            return np.asarray(image.convert("RGB"), np.int16)

    def shows_picture(self, *arguments):
        """Whether more of the window has the colour than thumbnails would explain."""
        return (abs(self.screenshot(*arguments) - COLOUR).max(axis=2) < 12).sum() > 20_000


def write_each_format(folder):
    """Three pictures in each format, in files named for it."""
    image = jpeg(PLAIN)
    write_tfrecord(folder / "tfrecord", [example({"image": image})] * 3, "gzip")
    write_recordio(folder / "recordio", [mxnet_image(1.0, image)] * 3)
    with (folder / "npy").open("wb") as npy, (folder / "npz").open("wb") as npz:
        np.save(npy, np.stack([PLAIN] * 3))
        np.savez_compressed(npz, image=np.stack([PLAIN] * 3))
    with tarfile.open(folder / "webdataset", "w") as archive:
        for number in range(3):
            member = tarfile.TarInfo(f"{number}.jpg")
            member.size = len(image)
            archive.addfile(member, io.BytesIO(image))
    save_file(dict.fromkeys("abc", PLAIN), folder / "safetensors")  # a record is a tensor
    parquet.write_table(pa.table({"image": [image] * 3}), folder / "parquet")
    feather.write_feather(pa.table({"image": [image] * 3}), folder / "arrow")
    with h5py.File(folder / "hdf5", "w") as arrays:
        arrays.create_dataset("image", data=np.stack([PLAIN] * 3), compression="gzip")
    if "arrayrecord" in EXTRA_OF_FORMAT:
        from array_record.python.array_record_module import ArrayRecordWriter

        writer = ArrayRecordWriter(str(folder / "arrayrecord"))
        for _ in range(3):
            writer.write(example({"image": image}))
        writer.close()


def check_formats(run, has_extras):
    write_each_format(run.folder)
    for name in (*FORMATS, *EXTRA_OF_FORMAT):
        report = json.loads(run("check", name, "--json"))
        assert report["files"][0]["format"] == name, report
        if name in EXTRA_OF_FORMAT and not has_extras:
            advice = f"needs the extra '{EXTRA_OF_FORMAT[name]}'"
            assert advice in report["findings"][0]["message"], report
            assert report["checked"] == ["No record was read, so none was checked."], report
        else:
            assert (report["intact"], report["findings"]) == (3, []), report
            assert run.shows_picture(name), f"the window shows no picture of the {name} file"


def check_plot(run):
    """A pane that fails shows the same message for any data."""
    previews = []
    for values in (np.sin(np.arange(500) / 9), np.linspace(-1, 1, 500)):
        np.save(run.folder / "signal.npy", values)
        window = run.screenshot("signal.npy")
        previews.append(window[200:-100, -300:])
    assert (previews[0] != previews[1]).any(axis=2).sum() > 1000, "the window shows no plot"


def check_filter(run):
    images = [jpeg(PLAIN if label == 7 else PLAIN * 0) for label in range(9)]
    rows = [example({"image": image, "label": label}) for label, image in enumerate(images)]
    write_tfrecord(run.folder / "labelled", rows)
    assert json.loads(run("cat", "labelled", "--where", "label = 7"))["record"] == 7
    assert run.shows_picture("labelled", "--where", "label = 7")
    assert not run.shows_picture("labelled")
    assert json.loads(run("sql", "SELECT avg(label) AS mean FROM records", "labelled"))["mean"] == 4
    assert json.loads(run("stats", "labelled", "--json"))["features"]["label"]["max"] == 8
    run("export", "labelled", "--where", "label > 6", "-o", "two.parquet")
    assert (run.folder / "two.parquet").read_bytes().startswith(b"PAR1")


def check_deep(run):
    image = jpeg(picture(640, 480))
    images = [image[:9000] if number == 250 else image for number in range(400)]
    write_tfrecord(run.folder / "photos", [example({"image": one}) for one in images])
    findings = json.loads(run("check", "photos", "--deep", "--json", status=1))["findings"]
    assert [(one["kind"], one["record"]) for one in findings] == [("image", 250)], findings
    assert any("--multiprocessing-fork" in line for line in run.children), "no worker was started"


def check_remote(run, has_extras):
    with serving(WebServer()) as web:
        web.files["bucket/a"] = (run.folder / "tfrecord").read_bytes()
        if not has_extras:
            run("check", f"{web.url}/bucket/a", status=2)
            assert "needs the extra 'remote'" in run.errors, run.errors
            return
        assert json.loads(run("check", f"{web.url}/bucket/a", "--json"))["intact"] == 3
        # To be refused, S3's client must have loaded, signed a request and sent it.
        run.environment |= {
            "AWS_ENDPOINT_URL": web.url,
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_ACCESS_KEY_ID": "dummy",
            "AWS_SECRET_ACCESS_KEY": "dummy",
        }
        web.fault = lambda name, first: 403
        run("check", "s3://bucket/a", status=2)
        assert "was refused" in run.errors, run.errors


def install(shipped, folder):
    """The program, and whether it has the extras."""
    if shipped.is_dir():
        programs = texts = shutil.copytree(shipped, folder / "app" / shipped.name, symlinks=True)
        if shipped.suffix == ".app":
            programs, texts = programs / "Contents/MacOS", texts / "Contents/Resources"
        notices = (texts / "third-party-licences/README.txt").read_text("utf-8")
        assert all(f"\n{name} " in notices for name in ("numpy", "PySide6_Essentials", "duckdb"))
        if os.name == "nt":
            assert Program(programs / "recordscope-window", folder).screenshot("--demo").std() > 10
        return programs / "recordscope", True
    venv.create(folder / "environment", with_pip=True)
    scripts = folder / "environment" / ("Scripts" if os.name == "nt" else "bin")
    pip = [scripts / "python", "-m", "pip", "install", "--quiet", "--no-compile"]
    subprocess.run([*pip, "-c", CONSTRAINTS, shipped], check=True, cwd=folder)
    return scripts / "recordscope", False


def main():
    for shipped in map(Path, sys.argv[1:]):
        with tempfile.TemporaryDirectory() as scratch:
            program, has_extras = install(shipped.resolve(), Path(scratch))
            run = Program(program, Path(scratch))
            assert "kernels compiled" in run("--version")
            run("plugins")
            assert "complete " in run("completion", "bash")
            assert run.screenshot("--demo").std() > 10
            check_formats(run, has_extras)
            check_plot(run)
            check_filter(run)
            check_deep(run)
            check_remote(run, has_extras)
        print(f"{shipped}: passed the smoke test ({run.environment['QT_QPA_PLATFORM']})")


if __name__ == "__main__":
    main()
