"""Every feature of the window, as data. Nothing named here is imported before it is used.

A handler is "module:Class.method", with the module counted from `viewer.ui` and the class a
`Controller`. One that starts with a colon is a path of attributes from the window.
"""

from collections.abc import Callable
from dataclasses import dataclass

from viewer.ui.session.session import Session

Test = Callable[[Session], object]


@dataclass(frozen=True, slots=True)
class MenuItem:
    """`name` is for `Shell.action`. The handler of a `submenu` fills the QMenu that it is given.

    `enabled` and `checked` are asked as the session changes. A `switch` without `checked` is
    ticked by its controller.
    """

    name: str
    text: str
    handler: str
    keys: str = ""  # several are parted by "; "
    arguments: tuple[object, ...] = ()
    enabled: Test | None = None
    checked: Test | None = None
    switch: bool = False
    submenu: bool = False
    needs_data: bool = True
    icon: str = ""


_COPY = "browser.copying:Copier"
_BROWSE = "browser.controller:Browsing"
_FILTER = "filter.controller:Filtering"
_PROBLEMS = "problems.controller:Problems"
_PROFILE = "profile.controller:Profiling"
_MARKS = "marks.controller:Marking"
_COLUMNS = "columns.controller:AddedColumns"
_CODE = "export.code:CodeCopier"
_VIEWS = "views.controller:SavedViews"
_AUDIT = "audit.controller:Auditing"
_SIMILAR = "audit.similar:Similarity"
_SCHEMAS = "fields.schemas:SchemaChooser"
_TOKENS = "tokens.controller:TokenizerChoosing"
_READING = "app.reading:ReadingChoices"
_JOIN = "compare.joining:Joining"
_COMPARE = "compare.comparing:Comparing"
_FILE_NOTES = "arrays.file_notes:FileNotes"
_ARRAY_FILES_ASKED = 16


def _stackable(session: Session) -> bool:
    dataset = session.dataset
    shards = dataset.shards[:_ARRAY_FILES_ASKED]
    return dataset.options.stack or any(one.spec.whole or one.spec.names for one in shards)


def _whole_files(session: Session) -> list[bool]:
    return [
        one.spec.whole
        for one in session.dataset.shards[:_ARRAY_FILES_ASKED]
        if one.table.parts or one.spec.whole
    ]


# A menu is a list of groups, with a line between them. One with no action is not shown.
# fmt: off
MENUS: dict[str, list[list[MenuItem]]] = {
    "&File": [
        [
            MenuItem("open", "&Open File…", ":opener.ask_for_files", "Ctrl+O",
                     needs_data=False, icon="file"),
            MenuItem("open folder", "Open &Folder…", ":opener.ask_for_folder", "Ctrl+Shift+O",
                     needs_data=False, icon="folder"),
            MenuItem("open location", "Open Loc&ation…", ":opener.ask_for_location", "Ctrl+L",
                     needs_data=False, icon="link"),
            MenuItem("demo", "Open &Demo", ":opener.open_demo", needs_data=False, icon="gallery"),
            MenuItem("demos", "Other Demo&s", ":opener.fill_demos", submenu=True, needs_data=False),
            MenuItem("recent", "Open &Recent", ":opener.fill_recent",
                     submenu=True, needs_data=False),
            MenuItem("reload", "Re&load", ":reopen", "F5"),
            MenuItem("follow", "Follow &New Records", "app.following:Following.toggle", "F6",
                     checked=lambda one: one.dataset.followed),
        ],
        [
            MenuItem("join", "&Join Table…", f"{_JOIN}.ask", "Ctrl+J"),
            MenuItem("unjoin", "Re&move Joined Table", f"{_JOIN}.fill_removals", submenu=True,
                     enabled=lambda one: one.view.joins),
            MenuItem("compare", "&Compare with File…", f"{_COMPARE}.ask", arguments=(False,)),
            MenuItem("compare folder", "Compare &with Folder…", f"{_COMPARE}.ask",
                     arguments=(True,)),
        ],
        [
            MenuItem("export", "&Export…", "export.controller:Exporter.ask", "Ctrl+E"),
            MenuItem("report", "Save Re&port…", f"{_PROBLEMS}.save_report"),
        ],
        [MenuItem("quit", "&Quit", ":close", "Ctrl+Q", needs_data=False)],
    ],
    "&Edit": [
        [
            MenuItem("undo", "&Undo Mark", f"{_MARKS}.retrace", "Ctrl+Z", (False,)),
            MenuItem("redo", "&Redo Mark", f"{_MARKS}.retrace", "Ctrl+Shift+Z; Ctrl+Y", (True,)),
        ],
        [
            MenuItem("copy", "&Copy Records as JSON", f"{_COPY}.copy_records", "Ctrl+C; Ctrl+Ins"),
            MenuItem("copy name", "Copy Feature &Name", f"{_COPY}.copy_feature_name"),
            MenuItem("copy path", "Copy File &Path", f"{_COPY}.copy_path"),
            MenuItem("copy command", "Copy as Co&mmand", f"{_VIEWS}.copy_command"),
            MenuItem("copy python", "Copy as P&ython Code", f"{_CODE}.copy_python"),
            MenuItem("copy tensorflow", "Copy as &TensorFlow Code", f"{_CODE}.copy_tensorflow"),
        ],
        [MenuItem("select all", "Select &All Records", ":session.select_all", "Ctrl+A")],
    ],
    "&View": [
        [
            MenuItem("table", "&Table", f"{_BROWSE}.show_gallery", "Ctrl+1", (False,),
                     checked=lambda one: not one.view.gallery, icon="table"),
            MenuItem("gallery", "&Gallery", f"{_BROWSE}.show_gallery", "Ctrl+2", (True,),
                     checked=lambda one: one.view.gallery, icon="gallery"),
            MenuItem("objects", "One Tile a &Box", f"{_BROWSE}.toggle_objects", "Ctrl+Shift+B",
                     checked=lambda one: one.view.gallery and one.view.objects),
            MenuItem("larger", "&Larger Tiles", ":browser.resize_tiles", "Ctrl+]", (1,)),
            MenuItem("smaller", "&Smaller Tiles", ":browser.resize_tiles", "Ctrl+[", (-1,)),
        ],
        [
            MenuItem("features", "&Features", ":workspace.show_tab", "Ctrl+3", (0,)),
            MenuItem("files", "F&iles", ":workspace.show_tab", "Ctrl+4", (1,)),
            MenuItem("reset columns", "Reset &Columns", ":session.columns.reset"),
            MenuItem("whole", "&Whole Array", f"{_BROWSE}.toggle_whole", "W",
                     enabled=lambda one: one.can_show_whole, checked=lambda one: one.whole),
        ],
        [
            MenuItem("problems", "&Problems", f"{_PROBLEMS}.toggle_panel", "Ctrl+5"),
            MenuItem("only problems", "&Only Rows with Problems", f"{_PROBLEMS}.toggle_only",
                     "Shift+P", checked=lambda one: one.view.only_problems),
        ],
        [
            MenuItem("save view", "Save &View…", f"{_VIEWS}.ask_for_name", "Ctrl+Shift+S"),
            MenuItem("views", "Save&d Views", f"{_VIEWS}.fill", submenu=True),
        ],
        [
            MenuItem("theme", "T&heme", ":themes.fill", submenu=True, needs_data=False),
            MenuItem("reset layout", "&Reset Layout", ":workspace.reset"),
        ],
    ],
    "&Preview": [],
    "&Go": [
        [
            MenuItem("back", "B&ack", ":session.retrace", "Alt+Left", (False,),
                     enabled=lambda one: one.history.back, icon="back"),
            MenuItem("forward", "For&ward", ":session.retrace", "Alt+Right", (True,),
                     enabled=lambda one: one.history.forward, icon="forward"),
        ],
        [
            MenuItem("go to", "&Go to Record or Byte…", ":toolbar.go_to.begin_typing", "Ctrl+G"),
            MenuItem("next", "&Next Record", f"{_BROWSE}.step", "J", (1,)),
            MenuItem("previous", "&Previous Record", f"{_BROWSE}.step", "K", (-1,)),
            MenuItem("first", "&First Record", f"{_BROWSE}.step", "Ctrl+Home", (-(1 << 62),)),
            MenuItem("last", "&Last Record", f"{_BROWSE}.step", "Ctrl+End", (1 << 62,)),
            MenuItem("random", "&Random Record", f"{_BROWSE}.random_record", "R"),
        ],
        [
            MenuItem("next problem", "Next Pro&blem", f"{_PROBLEMS}.step", "N", (True,)),
            MenuItem("previous problem", "Previous Proble&m", f"{_PROBLEMS}.step", "P", (False,)),
        ],
    ],
    "&Data": [
        [
            MenuItem("filter", "&Filter…", f"{_FILTER}.begin_typing", "Ctrl+F"),
            MenuItem("earlier filters", "&Earlier Filters", f"{_FILTER}.show_history"),
            MenuItem("keep", "&Keep This Value", f"{_FILTER}.by_value", "Ctrl+K", (True,)),
            MenuItem("drop", "&Drop This Value", f"{_FILTER}.by_value", "Ctrl+Shift+K", (False,)),
            MenuItem("lacking", "Records &without This Feature", f"{_FILTER}.lacking"),
        ],
        [
            MenuItem("ascending", "Sort &Ascending", f"{_FILTER}.sort", "Alt+Up", (False,)),
            MenuItem("descending", "Sort Desce&nding", f"{_FILTER}.sort", "Alt+Down", (True,)),
            MenuItem("sample", "Random &Sample", f"{_FILTER}.sample", "S"),
            MenuItem("clear", "&Clear Filter and Order", f"{_FILTER}.clear", "Ctrl+Shift+F"),
        ],
        [
            MenuItem("add column", "Add Co&lumn…", f"{_COLUMNS}.ask", "Ctrl+Shift+N"),
            MenuItem("console", "S&QL Console", "columns.console:Console.toggle", "Ctrl+Shift+L",
                     switch=True),
        ],
        [
            MenuItem("profile", "Show &Profile", f"{_PROFILE}.toggle", switch=True),
            MenuItem("choose bar", "Choose a Bar of the Prof&ile", f"{_PROFILE}.focus", "Ctrl+I"),
            MenuItem("profile all", "P&rofile All Records", f"{_PROFILE}.profile_all"),
            MenuItem("trend", "Plot against Record Num&ber", f"{_PROFILE}.toggle_trend", "Ctrl+T",
                     switch=True),
            MenuItem("confusion", "Confusion Matri&x", "compare.confusion:Confusion.show"),
            MenuItem("map", "&Map of Vectors", "compare.vector_map:VectorMap.show", "Ctrl+M"),
        ],
    ],
    "&Tools": [
        [
            MenuItem("payloads", "&Read Records As", f"{_READING}.fill_payloads", submenu=True,
                     enabled=lambda one: any(shard.table.payload for shard in one.dataset.shards)),
            MenuItem("schema", "Protobuf Sche&ma…", f"{_SCHEMAS}.ask"),
            MenuItem("tokenizer", "Tokeni&zer…", f"{_TOKENS}.ask"),
            MenuItem("raw", "&View Raw Array As…", f"{_FILE_NOTES}.ask_for_layout",
                     enabled=lambda one: one.dataset.shards[0].takes_layout),
            MenuItem("unverified", "&Ignore Checksums", f"{_READING}.toggle_checksums",
                     checked=lambda one: not one.dataset.options.verify),
            MenuItem("stack", "Stac&k Rows of Array Files", f"{_READING}.toggle_stacking",
                     enabled=_stackable, checked=lambda one: one.dataset.options.stack),
            MenuItem("per file", "&One Record per Array File", f"{_READING}.toggle_per_file",
                     enabled=_whole_files, checked=lambda one: set(_whole_files(one)) == {True}),
        ],
        [
            MenuItem("scan", "&Scan the Rest", ":session.scan.start",
                     enabled=lambda one: not (one.scan.running or one.dataset.done)),
            MenuItem("check again", "Check &Again", "problems.check_again:CheckAgain.run",
                     "Shift+F5"),
            MenuItem("scheduler", "Work on a C&luster…", ":scheduling.ask", needs_data=False),
            MenuItem("cancel", "&Cancel", ":cancel_newest", "Esc", needs_data=False),
        ],
        [
            MenuItem("deep", "&Deep Check", "problems.deep_check:DeepRun.run", "Ctrl+D"),
            MenuItem("repair", "Re&pair…", "problems.repair:Repairer.ask", "Ctrl+R"),
            MenuItem("repair file", "Repair &This File…", "problems.repair:Repairer.ask",
                     arguments=(True,)),
            MenuItem("bytes", "Show &Bytes of Problem…", f"{_PROBLEMS}.show_bytes"),
        ],
    ],
    "&Curate": [
        [
            MenuItem("audit", "&Audit", f"{_AUDIT}.audit", "Ctrl+Shift+A"),
            MenuItem("duplicates", "Find &Duplicates", f"{_AUDIT}.find_duplicates", "Ctrl+Shift+D"),
            MenuItem("similar", "Find &Similar", f"{_SIMILAR}.find", "Shift+F"),
            MenuItem("measures", "Sort &Pictures", f"{_SIMILAR}.fill_measures", submenu=True),
        ],
        [
            MenuItem("reject", "&Reject", f"{_MARKS}.judge", "X; Del", (False,), icon="rejected"),
            MenuItem("accept", "&Keep", f"{_MARKS}.judge", "A", (True,), icon="kept"),
            MenuItem("tag", "&Tag…", f"{_MARKS}.ask_for_tag", "T", icon="tag"),
            MenuItem("tag keys", "Ta&g Keys", f"{_MARKS}.fill_tags", submenu=True),
            MenuItem("note", "&Note…", f"{_MARKS}.ask_for_note", "C", icon="note"),
            MenuItem("edit", "&Edit Value…", f"{_MARKS}.ask_for_edit", "E; F2", icon="edited"),
            MenuItem("unmark", "C&lear Marks and Edits", f"{_MARKS}.clear", "U"),
            MenuItem("marks file", "Use a Marks &File…", f"{_MARKS}.ask_for_file"),
        ],
    ],
    "&Help": [
        [
            MenuItem("palette", "&Find a Command…", ":help.show_palette", "Ctrl+Shift+P; Ctrl+P",
                     needs_data=False),
            MenuItem("keys", "&Keyboard Shortcuts", ":help.show_shortcuts", "F1", needs_data=False),
            MenuItem("plugins", "&Plugins", ":help.show_plugins", needs_data=False),
            MenuItem("about", "&About Recordscope", ":help.show_about", needs_data=False),
        ],
    ],
}
# fmt: on

# The controllers that every dataset needs. Those of the first list delay its first picture.
AT_OPENING = [_FILTER, "app.session_notices:SessionNotices"]
AFTER_FIRST_PICTURE = [
    _FILE_NOTES,
    "fields.finder:FieldFinder",
    _PROBLEMS,
    _PROFILE,
    _MARKS,
    _TOKENS,
]
AFTER_JOINING = f"{_JOIN}.report"  # called then too, if the dataset has joined tables

# Each adds to the menu of a right click, and is called with the QMenu and:
# the column's name
COLUMN_MENU = [
    f"{_FILTER}.fill_column_menu",
    f"{_BROWSE}.fill_column_menu",
    f"{_COLUMNS}.fill_column_menu",
    ":preview.menu.fill_column_menu",
    f"{_AUDIT}.fill_column_menu",
    f"{_SCHEMAS}.fill_column_menu",
    f"{_TOKENS}.fill_column_menu",
]
# the record's key, and the column's name or None (a tile has this menu too)
ROW_MENU = [
    f"{_FILTER}.fill_row_menu",
    f"{_MARKS}.fill_row_menu",
    f"{_BROWSE}.fill_row_menu",
    f"{_SIMILAR}.fill_row_menu",
]
FILE_MENU = [f"{_BROWSE}.fill_file_menu"]  # the shards

# Each is offered the paths that are dropped on an open dataset, and returns whether it took them.
# If none does, they are opened.
DROPS: list[str] = [
    f"{_SCHEMAS}.take_drop",
    f"{_TOKENS}.take_drop",
    f"{_JOIN}.take_drop",
]

HEADER_CLICK = f"{_FILTER}.cycle_sort"  # with the column's name
