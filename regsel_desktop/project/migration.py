"""Bring the JSON of a project of an earlier format up to the present one, before it is validated."""

import json
from typing import Any

from regsel_desktop.project.upgrading import upgrade_format_1


def migrate(manifest: dict[str, Any], version: int) -> dict[str, Any]:
    if version < 2:
        manifest = _from_format_1(manifest)
    return manifest


def _from_format_1(manifest: dict[str, Any]) -> dict[str, Any]:
    """Its digests are of the files that were read, so nothing shows that its searches belong to its cells."""
    for table in manifest["tables"].values():
        options = json.dumps(table["import_options"], ensure_ascii=False, separators=(",", ":"))
        trailer = f"\0{table['source']}\0{options}"
        table["files"] = [{"name": table["source"], "digest": table["digest"], "trailer": trailer}]
        table["digest"] = None
    return upgrade_format_1(manifest)
