"""What is pinned here is kept for good. Add to it with care, and never change or remove a line."""

import ast
import dataclasses
import inspect
import re
import subprocess
import sys
from pathlib import Path

import pytest

import viewer
from tests.support import example, recordscope, write_tfrecord
from viewer.cli.main import COMMANDS
from viewer.core.plugins import registry

ROOT = Path(__file__).parents[1]
PLUGIN = "name title"
FILE_FORMAT = f"{PLUGIN} extensions guarantee !score(head)"

# A class's members, with ! before those that a subclass must provide. A dataclass's fields come
# first, in order, with = after those that have a default.
API = {
    "open": "(*paths,ignore_checksums=,payload=)",
    "Dataset": "where(condition) findings() close() audit() duplicates(*features,near=) "
    "export(path,where=,order_by=,shards=,features=,deep=,force=,edits=) "
    "mark(records=,where=,tag=,untag=,note=,edits=) marks()",
    "Record": "",
    "Value": "",
    "Steps": "key steps",
    "Finding": "kind message offset= length= row= feature= severity= item=",
    "RecordscopeError": "",
    "UsageError": "",
    "ReadError": "",
    "DecodeError": "",
    "UnsupportedError": "",
    "Container": f"{FILE_FORMAT} releases_gil index_extensions by_row end_position(source) "
    "!scan(source,position,verify) write(frames,out) parse_index(data) format_index(index) "
    "spans(source,offset,size)",
    "ArrayFormat": f"{FILE_FORMAT} single !open(source) verify(source,file) write(arrays,out,like)",
    "Payload": f"{PLUGIN} !score(samples) !decode(payload) columns(batch) spans(payload)",
    "Pane": f"{PLUGIN} whole_record !score(subject) !create()",
    "PaneView": "outdated prepare(subject) display(prepared) busy",
    "Subject": "record feature value kind array()",
    "ByteSource": "!readinto(offset,buffer) !extent(end) size read(offset,length)",
    "Frame": "offset size payload= fields= finding=",
    "Batch": "data starts lengths offsets sizes end findings= fields= payload(row) gather(frames)",
    "ArrayFile": "arrays= findings=",
    "Array": "row_major !read(ranges) ndim size",
    "Column": "rows bounds values byte_bounds= levels= valid=",
    "SidecarIndex": "offsets sizes= keys=",
    "Span": "start end role label feature=",
}
# Optional additions since the first release, which are kept in the same way.
API["open"] = API["open"].replace(")", ",payload_settings=,per_file=,stack=)")
API["open"] = API["open"].replace(")", ",join=,on=,marks=)")
API["open"] = API["open"].replace(")", ",proto=,message=,proto_path=,proto_feature=)")
API["Dataset"] += " diff(other,key=) similar(feature,record,count=)"
API["open"] = API["open"].replace(")", ",tokenizer=)")
API["open"] = API["open"].replace(")", ",dtype=,shape=,offset=)")
API["Array"] += " chunk_rows stepped"
API["ArrayFile"] += " attributes= records= as_record= is_sample="
API["Record"] += " keys()"
API["Container"] += " traits may_crash gives_way"
API["ArrayFormat"] += " may_crash gives_way"
API["Payload"] += " traits configured(settings)"
API["TableFormat"] = f"{FILE_FORMAT} may_crash gives_way !open(source,verify)"
API["TableFile"] = "!read(group,feature,rows) verify(group)"
API["RowGroup"] = "rows nbytes"
HOST_ONLY = {
    "Subject": {"shard", "focus"},
    "PaneView": {"record_requested", "staticMetaObject"},
    "Finding": {"wording"},
    "DecodeError": {"salvaged"},
}
FLAGS = {
    "diff": "--key --json --image --force --join --on --ignore-checksums",
    "audit": "--report --force --json --ignore-checksums --scheduler",
    "duplicates": "--feature --near --json --ignore-checksums --scheduler",
    "": "--record --feature --where --gallery --screenshot --demo --ignore-checksums --version "
    "--scheduler",
    "check": "--report --force --deep --json --scheduler",
    "cat": "--records --feature --raw --where --order-by --ignore-checksums",
    "get": "--overlays -o --as --item --force --ignore-checksums",
    "stats": "--json --ignore-checksums --scheduler",
    "sql": "--json --ignore-checksums",
    "export": "-o --records --where --feature --force --ignore-checksums --scheduler",
    "repair": "-o --force --deep --ignore-checksums",
    "plugins": "--json",
    "completion": "",
    "write-demo": "",
    "mark": "--records --where --tag --untag --note --set --unset --clear --forget-lost --marks"
    " --find-moved",
}


def signature(function):
    parameters = [x for x in inspect.signature(function).parameters.values() if x.name != "self"]
    spelled = (
        "*" * (x.kind is x.VAR_POSITIONAL) + x.name + "=" * (x.default is not x.empty)
        for x in parameters
    )
    return f"({','.join(spelled)})"


def fields_of(kind):
    fields = dataclasses.fields(kind) if dataclasses.is_dataclass(kind) else ()
    missing = dataclasses.MISSING
    return {
        one.name: one.name
        + "=" * (one.default is not missing or one.default_factory is not missing)
        for one in fields
    }


def members_of(kind):
    members = fields_of(kind)
    for owner in (one for one in kind.__mro__ if one.__module__.startswith("viewer")):
        for name in vars(owner).keys() - members.keys():
            member = getattr(kind, name)
            required = "!" * getattr(member, "__isabstractmethod__", False)
            is_method = inspect.isfunction(member) or inspect.ismethod(member)
            members[name] = required + name + (signature(member) if is_method else "")
    hidden = HOST_ONLY.get(kind.__name__, ())
    return [text for name, text in members.items() if name[0] != "_" and name not in hidden]


def test_the_names_are_pinned():
    assert sorted(viewer.__all__) == sorted(API)
    with pytest.raises(AttributeError):
        viewer.registry  # noqa: B018


@pytest.mark.parametrize("name", API)
def test_the_members_are_pinned(name):
    thing, pinned = getattr(viewer, name), API[name].split()
    if inspect.isfunction(thing):
        assert [signature(thing)] == pinned
    elif inspect.isclass(thing):
        members = members_of(thing)
        assert sorted(members) == sorted(pinned)
        fields = [one for one in members if one in fields_of(thing).values()]
        assert fields == pinned[: len(fields)]
    else:
        assert isinstance(viewer.Steps("key", []), thing.__args__[2])


def test_the_manual_lists_every_name_and_member():
    manual = (ROOT / "docs" / "api.md").read_text(encoding="utf-8")
    listed = set(re.findall(r"\w+", " ".join(re.findall(r"`([^`\n]+)`", manual))))
    assert set(re.findall(r"\w+", " ".join([*API, *API.values()]))) - listed == set()


def test_the_entry_point_groups_are_pinned():
    kinds = ("containers", "arrays", "tables", "payloads", "panes")
    assert sorted(registry.GROUPS) == sorted(f"recordscope.{kind}" for kind in kinds)


def test_a_dataset_and_its_records_keep_their_protocols(tmp_path):
    with viewer.open(write_tfrecord(tmp_path / "a", [example({"n": 5})] * 2)) as dataset:
        assert (len(dataset), len(list(dataset)), len(dataset[:1])) == (2, 2, 1)
        assert callable(dataset.__arrow_c_stream__)
        record = dataset[1]
    public = {name: value for name, value in vars(record).items() if name[0] != "_"}
    payload = example({"n": 5})
    assert public == {"number": 1, "status": "ok", "offset": len(payload) + 16, "payload": payload}
    assert {name: value.tolist() for name, value in record.items()} == {"n": [5]}


@pytest.mark.parametrize("command", ["", *COMMANDS])
def test_the_flags_are_kept(command):
    usage = recordscope(*command.split(), "--help").out.partition("\n\n")[0]
    flags = set(re.findall(r"(?<=[\[ ])--?[a-z-]+", usage)) - {"-h"}
    assert flags >= set(FLAGS[command].split())


def test_the_json_fields_are_kept(tmp_path):
    path = write_tfrecord(tmp_path / "a", [example({"n": 5})] * 2, damaged=[1])
    report = recordscope("check", path, "--json").json
    kept = [
        (report, "records intact files findings checked"),
        (report["files"][0], "path format compression payload records intact split error"),
        (report["findings"][0], "kind severity path record offset length feature message"),
        (recordscope("cat", path).rows[0], "record offset status features"),
        (
            recordscope("stats", path, "--json").json["features"]["n"],
            "type present min_count max_count min max mean nonfinite",
        ),
        (recordscope("plugins", "--json").json[0], "kind name title package status failed"),
    ]
    for found, fields in kept:
        assert found.keys() >= set(fields.split())


def test_only_the_names_for_panes_load_qt():
    script = f"""
import sys, viewer
assert "numpy" not in sys.modules
for name in {sorted(API.keys() - {"Pane", "PaneView", "Subject"})}:
    getattr(viewer, name)
assert not hasattr(viewer, "absent") and "PySide6" not in sys.modules
viewer.Pane
print("PySide6" in sys.modules)
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "True"


@pytest.mark.parametrize("module", ["viewer.formats.webdataset", "viewer.formats.arrayrecord"])
def test_the_later_formats_need_nothing_private_but_limits_and_wording(module):
    """They prove that the contracts suffice: a stranger's plugin would bring its own of those."""
    path = ROOT.joinpath(*module.split("."))
    files = list(path.glob("*.py")) or [path.with_suffix(".py")]
    imported = set()
    for node in (node for file in files for node in ast.walk(ast.parse(file.read_bytes()))):
        if isinstance(node, ast.ImportFrom):
            assert not node.level
            imported |= {f"{node.module}.{alias.name}" for alias in node.names}
        elif isinstance(node, ast.Import):
            imported |= {alias.name for alias in node.names}
    public = {f"viewer.{name}" for name in viewer.__all__}
    assert "viewer.Container" in imported
    allowed = (module, "viewer.core.limits.", "viewer.core.extras.", "viewer.core.formatting.")
    ours = {name for name in imported if name.startswith("viewer.")}
    assert {name for name in ours - public if not name.startswith(allowed)} == set()
