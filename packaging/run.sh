#!/bin/sh
# Opens $FILE, or the demo. Without a display it prints the check report and saves a screenshot.
set -eu
bin=$1

# Some shells pass FILE=~/data on unexpanded.
case ${FILE:-} in "~/"*) FILE=$HOME/${FILE#"~/"} ;; esac

if [ "$(uname)" != Linux ] || [ -n "${DISPLAY:-}${WAYLAND_DISPLAY:-}" ]; then
    [ -n "${FILE:-}" ] || exec "$bin/recordscope" --demo
    exec "$bin/recordscope" -- "$FILE"
fi

echo "There is no display, so here is the check report, and a screenshot of the window."
if [ -z "${FILE:-}" ]; then
    echo "The demo is damaged on purpose."
    FILE=$("$bin/python" -m viewer.demo)
fi
echo
"$bin/recordscope" check -- "$FILE" || [ $? = 1 ]  # damage is a result, not a failure
mkdir -p build
"$bin/recordscope" --screenshot build/screenshot.png -- "$FILE"
echo
echo "The window: $PWD/build/screenshot.png"
