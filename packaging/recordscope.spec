# PyInstaller's recipe. build_app.py runs it in an environment that holds the built wheel alone.
import shutil
import sys
from importlib.metadata import version
from itertools import chain
from pathlib import Path

from PyInstaller.utils.hooks import collect_data_files, collect_submodules, copy_metadata

HERE = Path(SPECPATH)
sys.path.insert(0, str(HERE))
import file_types
import icons
import licences

# Plugins, subcommands and file systems are imported by name, which the analysis cannot follow.
BY_NAME = ["s3fs", "gcsfs", "fsspec.implementations.http"]
BY_NAME += ["_cffi_backend"]  # for miniaudio
BY_NAME += collect_submodules("google.protobuf", lambda name: name.endswith("_pb2"))
WITH_DATA = ["viewer.resources", "grpc_tools", "argcomplete"]
# The cluster extra is left out: its workers must run the same installation as their client.
UNUSED = ["Cython", "cython", "tkinter", "readline", "setuptools", "pyqtgraph.opengl"]

analysis = Analysis(
    [str(HERE / "launcher.py")],
    hiddenimports=[*collect_submodules("viewer"), *collect_submodules("nanoarrow"), *BY_NAME],
    datas=[*chain(*map(collect_data_files, WITH_DATA)), *copy_metadata("recordscope")],
    excludes=UNUSED,
    # nanoarrow reads a source file of its own; asyncssh's EPL asks that its source be at hand.
    module_collection_mode={"nanoarrow": "py", "asyncssh": "py"},
)
code, work = PYZ(analysis.pure), Path(workpath)
notices = work / "third-party-licences"
shutil.rmtree(notices, ignore_errors=True)
shipped = [source for _, source, _ in [*analysis.pure, *analysis.binaries, *analysis.datas]]
licences.collect(shipped, notices)


def program(name, **how):
    return EXE(code, analysis.scripts, exclude_binaries=True, name=name, **how)


def gather(*parts):
    return COLLECT(*parts, analysis.binaries, analysis.datas, name="recordscope")


if sys.platform == "darwin":
    # The bundle is signed as it is made, so nothing may be copied into it afterwards.
    shutil.copy(HERE.parent / "LICENSE", notices / "Recordscope.txt")
    BUNDLE(
        # With a console, macOS would give it no menu bar. It still prints in a terminal.
        gather(program("recordscope", console=False), Tree(str(notices), prefix=notices.name)),
        name="Recordscope.app",
        icon=icons.write_icon(work / "recordscope.icns"),
        bundle_identifier="org.recordscope.Recordscope",
        version=version("recordscope"),
        info_plist={
            "CFBundleDocumentTypes": file_types.document_types(),
            "NSPrincipalClass": "NSApplication",
        },
    )
else:
    if sys.platform == "win32":
        # A program there either always has a console or never has one.
        icon = icons.write_icon(work / "recordscope.ico")
        windowed = program("recordscope-window", icon=icon, console=False)
        folder = Path(gather(program("recordscope", icon=icon), windowed).name)
    else:
        folder = Path(gather(program("recordscope")).name)
        shutil.copytree(HERE / "desktop", folder / "desktop")
        shutil.copy(icons.DRAWING, folder / "desktop")
    shutil.copy(HERE.parent / "LICENSE", folder)
    shutil.copytree(notices, folder / notices.name)
