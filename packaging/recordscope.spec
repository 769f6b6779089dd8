# PyInstaller's recipe. `make app` runs it in an environment that holds the built wheel alone.
import shutil
import sys
from pathlib import Path

from PyInstaller.utils.hooks import collect_data_files, collect_submodules, copy_metadata

HERE = Path(SPECPATH)
sys.path.insert(0, str(HERE))
import licences

# Plugins, subcommands and file systems are imported by name, which the analysis cannot follow.
BY_NAME = ["s3fs", "gcsfs", "fsspec.implementations.http", "fsspec.implementations.sftp"]
BY_NAME += ["_cffi_backend"]  # for miniaudio
BY_NAME += collect_submodules("google.protobuf", lambda name: name.endswith("_pb2"))
# The cluster extra is left out: its workers must run the same installation as their client.
UNUSED = ["Cython", "cython", "tkinter", "readline", "setuptools", "pyqtgraph.opengl"]

analysis = Analysis(
    [str(HERE / "launcher.py")],
    hiddenimports=[*collect_submodules("viewer"), *collect_submodules("nanoarrow"), *BY_NAME],
    datas=collect_data_files("viewer.resources") + collect_data_files("grpc_tools") + copy_metadata("recordscope"),
    excludes=UNUSED,
    # nanoarrow reads a source file of its own; paramiko's LGPL asks that it can be replaced.
    module_collection_mode={"nanoarrow": "py", "paramiko": "py"},
)
program = EXE(PYZ(analysis.pure), analysis.scripts, exclude_binaries=True, name="recordscope")
folder = Path(COLLECT(program, analysis.binaries, analysis.datas, name="recordscope").name)

shutil.copy(HERE.parent / "LICENSE", folder)
shutil.copytree(HERE / "desktop", folder / "desktop")
shutil.copy(HERE.parent / "resources" / "recordscope.svg", folder / "desktop")
shipped = [source for _, source, _ in [*analysis.pure, *analysis.binaries, *analysis.datas]]
licences.collect(shipped, folder / "third-party-licences")
