#!/bin/sh
# Put RegSel in this user's menu of applications, and have it open .regsel files. With --remove, undo that.
set -eu
here=$(dirname "$(readlink -f "$0")")
data=${XDG_DATA_HOME:-$HOME/.local/share}
entry=$data/applications/regsel.desktop
type=$data/mime/packages/regsel.xml
icon=$data/icons/hicolor/scalable/apps/regsel.svg

if [ "${1:-}" = --remove ]; then
  rm -f "$entry" "$type" "$icon"
else
  install -D -m 644 "$here/share/regsel.xml" "$type"
  install -D -m 644 "$here/share/regsel.svg" "$icon"
  mkdir -p "$data/applications"
  # A desktop entry escapes twice: for the quoted argument, and then for the line.
  program=$(printf %s "$here/regsel-desktop" | sed 's/["`$\\]/\\&/g; s/\\/\\\\/g; s/%/%%/g')
  { grep -v '^Exec=' "$here/share/regsel.desktop"; printf 'Exec="%s" %%f\n' "$program"; } >"$entry"
fi
if command -v update-mime-database >/dev/null; then update-mime-database "$data/mime"; fi
if command -v update-desktop-database >/dev/null; then update-desktop-database "$data/applications"; fi
