"""What a project of an earlier format needs in order to mean the same today."""

from typing import Any

from regsel_desktop.data.expressions.parser import parse_formula

Json = dict[str, Any]


def upgrade_format_1(manifest: Json) -> Json:
    """The manifest as format 2 has it."""
    results = {key: result for key, result in manifest["results"].items() if _is_exact_search(result)}
    return manifest | {
        "work": _upgraded_work(manifest["work"]),
        "results": {key: _without_listed_averages(result) for key, result in results.items()},
    }


def _upgraded_work(work: Json) -> Json:
    """Format 1 knew a searched model by the text of its formula, and so lost track of it at the first edit."""
    by_formula = work["searched"]
    kept = [{**model, "searched_rows": by_formula.get(model["formula"])} for model in work["kept"]]
    searched = {name: rows for formula, rows in by_formula.items() for name in _response_columns(formula)}
    current = work["formula"]
    if current in by_formula:
        searched |= dict.fromkeys(_response_columns(current), by_formula[current])
    elif any(model["formula"] == current for model in kept):
        searched = {name: rows for name, rows in searched.items() if name not in _response_columns(current)}
    return work | {"kept": kept, "searched": searched}


def _response_columns(formula: str) -> list[str]:
    return list(parse_formula(formula)[0].names())


def _table_names(section: Json) -> set[str]:
    return {table["name"] for table in section["tables"]}


def _is_exact_search(result: Json) -> bool:
    """The other stored results came from resampling by methods that were wrong. Their options and seeds redo them."""
    return any(_table_names(section) & {"ranking", "sizes"} for section in result["sections"])


def _without_listed_averages(result: Json) -> Json:
    """Importance and averages over the listed models alone were wrong. The ranking beside them is right."""
    notices = [notice for notice in result["notices"] if notice["code"] != "weights-over-listed"]
    if notices == result["notices"]:
        return result
    sections = [section for section in result["sections"] if not _table_names(section) & {"importance", "averaged"}]
    return result | {"sections": sections, "notices": notices}
