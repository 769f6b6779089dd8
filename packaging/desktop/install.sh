#!/bin/sh
# Adds Recordscope to this user's application menu, and has a double click open its files.
#   install.sh [PROGRAM]    by default the application that this folder came with
#   install.sh --remove
set -eu
here=$(cd "$(dirname "$0")" && pwd)
data=${XDG_DATA_HOME:-$HOME/.local/share}
entry=$data/applications/recordscope.desktop
types=$data/mime/packages/recordscope.xml
icon=$data/icons/hicolor/scalable/apps/recordscope.svg

fail() {
    echo "$1" >&2
    exit 1
}

command -v update-mime-database >/dev/null ||
    fail "update-mime-database is missing. Install the package shared-mime-info."
mkdir -p "${entry%/*}" "${types%/*}" "${icon%/*}"

if [ "${1:-}" = --remove ]; then
    rm -f "$entry" "$types" "$icon"
    outcome="Recordscope is removed from the desktop."
else
    program=${1:-${here%/*}/recordscope}
    case $program in /*) ;; *) program=$PWD/$program ;; esac
    [ -f "$program" ] && [ -x "$program" ] || fail "$program is no program. Name recordscope's path."
    # A desktop entry escapes its command twice: as an argument, and again as a string.
    quoted=$(printf '%s' "$program" | sed -e 's/[\\"`$]/\\&/g' -e 's/\\/\\\\/g' -e 's/%/%%/g')
    {
        grep -v '^Exec=' "$here/recordscope.desktop"
        printf 'Exec="%s" %%F\n' "$quoted"
    } >"$entry"
    cp "$here/recordscope.xml" "$types"
    drawing=$here/recordscope.svg
    [ -f "$drawing" ] || drawing=$here/../../resources/recordscope.svg
    cp "$drawing" "$icon"
    outcome="Recordscope is in the application menu, and opens record files on a double click."
fi

update-mime-database "$data/mime"
if command -v update-desktop-database >/dev/null; then
    update-desktop-database "$data/applications"
elif [ -f "$entry" ] && command -v gio >/dev/null; then
    for type in $(sed -n 's/^MimeType=//p' "$entry" | tr ';' ' '); do
        gio mime "$type" recordscope.desktop >/dev/null
    done
elif [ -f "$entry" ]; then
    outcome="Recordscope is in the application menu. For a double click to open files, install
the package desktop-file-utils and run this again."
fi
touch "$data/icons/hicolor"  # so that desktops read the icons again
echo "$outcome"
