"""The `.regsel` file: a zip of JSON and raw numbers. docs/projects.md describes it."""

import hashlib
import json
import zipfile
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated

import numpy as np
from pydantic import BaseModel, Field, ValidationError

from regsel_desktop import __version__
from regsel_desktop.analyses.catalogue import CATALOGUE
from regsel_desktop.data.column import LAST_DAY, LOGICAL_LEVELS, Column, Kind
from regsel_desktop.data.reading import ImportOptions
from regsel_desktop.files import PROJECT_SUFFIX, replacing
from regsel_desktop.messages import Notice, Refusal
from regsel_desktop.progress import Progress
from regsel_desktop.project.migration import migrate
from regsel_desktop.project.opening import start_project
from regsel_desktop.project.state import Project, Settings
from regsel_desktop.project.table import DataFile, ImportedTable, dataset_of
from regsel_desktop.project.validation_groups import carried_results, with_earlier_groups
from regsel_desktop.results.result import Result
from regsel_desktop.units import PLAIN, Unit

FORMAT = 3
ABSENT = "absent"  # the revision of a file that does not exist
UNREADABLE = "unreadable"
MAX_SAVED_CELLS = 250_000_000
MAX_MANIFEST_BYTES = 256 * 2**20
COMPRESS_BELOW_CELLS = 2_000_000  # larger tables take seconds to compress, and measured numbers barely shrink


@dataclass(frozen=True)
class Saved:
    """All that a project's file holds."""

    project: Project
    analyses: tuple[str, ...] = ()  # those that `regsel run` recomputes
    results: Mapping[str, Result] = field(default_factory=dict)  # finished long searches, by the key of their request
    unfinished_formula: str | None = None  # typed, but not valid and so not the model
    revision: str = ABSENT  # of the file that it was read from


class ChangedOnDisk(Refusal):
    """Something else has written the file since it was read."""

    def __init__(self, path: Path, revision: str) -> None:
        super().__init__(f"{path.name} has been changed by another window or command, and was not overwritten.")
        self.revision = revision


class _ColumnEntry(BaseModel, extra="forbid", defer_build=True):
    name: Annotated[str, Field(min_length=1)]
    kind: Kind
    levels: tuple[str, ...]
    unit: Unit = PLAIN


class _TableEntry(BaseModel, extra="forbid", defer_build=True):
    source: str
    import_options: ImportOptions
    rows: Annotated[int, Field(ge=1)]
    columns: Annotated[list[_ColumnEntry], Field(min_length=1)]
    digest: str | None  # of the contents; None if an earlier format had none
    files: tuple[DataFile, ...]
    notices: tuple[Notice, ...]

    @classmethod
    def of(cls, table: ImportedTable) -> "_TableEntry":
        data = table.data
        columns = [
            _ColumnEntry(name=name, kind=each.kind, levels=each.levels, unit=each.unit)
            for name, each in data.columns.items()
        ]
        return cls(
            source=table.name,
            import_options=table.options,
            rows=data.row_count,
            columns=columns,
            digest=data.digest,
            files=table.files,
            notices=data.notices,
        )


class _Manifest(BaseModel, extra="forbid", defer_build=True):
    written_by: str
    tables: dict[str, _TableEntry]  # `data`, and perhaps `new_rows`
    work: Settings  # the file's name for them
    analyses: tuple[str, ...]
    results: dict[str, Result]
    unfinished_formula: str | None = None
    validation_groups: str | None = Field(None, exclude=True)  # only the migration of an earlier format gives it

    @property
    def cells(self) -> int:
        return sum(table.rows * len(table.columns) for table in self.tables.values())


def revision_of(path: Path) -> str:
    """Changes when the file's contents do, but not when it is only copied or touched."""
    try:
        with zipfile.ZipFile(path) as archive:
            return _revision(archive)
    except FileNotFoundError:
        return ABSENT
    except (zipfile.BadZipFile, OSError, RuntimeError, ValueError):
        return UNREADABLE


def _revision(archive: zipfile.ZipFile) -> str:
    members = [(member.filename, member.file_size, member.CRC) for member in archive.infolist()]
    return hashlib.sha256(json.dumps(members).encode()).hexdigest()


def check_project_name(path: Path) -> None:
    if path.suffix.lower() != PROJECT_SUFFIX:  # so that a slip cannot overwrite the data file
        raise Refusal(f"The name of a project must end in {PROJECT_SUFFIX}, and {path.name} does not.")


def save_project(path: Path, saved: Saved, progress: Progress, expected: str | None = None) -> str:
    """Gives the file's new revision. With an `expected` one, a file of any other revision is left as it is."""

    def check_unchanged() -> None:
        if expected is not None and (found := revision_of(path)) not in (expected, ABSENT):
            raise ChangedOnDisk(path, found)

    check_project_name(path)
    project = saved.project
    tables = {"data": project.table}
    if project.new_rows:
        tables["new_rows"] = project.new_rows
    entries = {folder: _TableEntry.of(table) for folder, table in tables.items()}
    manifest = _Manifest.model_construct(
        written_by=__version__,
        tables=entries,
        work=project.settings,
        analyses=saved.analyses,
        results=dict(saved.results),
        unfinished_formula=saved.unfinished_formula,
    )
    # The standard library writes undefined numbers as NaN, which a cell of text can never be mistaken for.
    text = json.dumps(manifest.model_dump(), ensure_ascii=False).encode()
    _check_size(path, len(text), manifest)
    packing = zipfile.ZIP_DEFLATED if manifest.cells < COMPRESS_BELOW_CELLS else zipfile.ZIP_STORED
    with replacing(path, check_unchanged) as file, zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("format", str(FORMAT))
        archive.writestr("project.json", text)
        for folder, table in tables.items():
            for place, column in enumerate(table.data.columns.values()):
                progress.check()
                progress.report("Saving", place / len(table.data.columns))
                archive.writestr(f"{folder}/{place}", column.values.astype("<f8").tobytes(), packing)
    return _revision(archive)


def load_project(path: Path, progress: Progress) -> Saved:
    try:
        file = path.open("rb")
    except OSError as error:
        raise Refusal(f"{path.name} could not be read: {error.strerror}.") from None
    try:
        with file, zipfile.ZipFile(file) as archive:
            manifest = _read_manifest(path, archive)
            tables = {
                folder: _read_table(archive, folder, entry, progress) for folder, entry in manifest.tables.items()
            }
            table = tables["data"]
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, OSError, RuntimeError, ValueError) as error:
        if isinstance(error, ValidationError | KeyError):
            detail = "its contents are not as expected"
        else:
            detail = "it cannot be unpacked"
        raise Refusal(f"{path.name} is damaged or is not a RegSel project: {detail}.") from None
    project = replace(start_project(table, manifest.work, progress), new_rows=tables.get("new_rows"))
    results = _trusted_results(project, manifest, progress)
    if manifest.validation_groups:
        ungrouped = project
        project = with_earlier_groups(ungrouped, manifest.validation_groups, progress)
        results = carried_results(ungrouped, project, results)
    return Saved(project, manifest.analyses, results, manifest.unfinished_formula, _revision(archive))


def _trusted_results(project: Project, manifest: _Manifest, progress: Progress) -> dict[str, Result]:
    """The stored results that belong to the cells as they were read."""
    digest = manifest.tables["data"].digest
    if digest is None and manifest.results and project.table.files:
        from regsel_desktop.project.format_1_searches import carried_over  # it loads the compiled searches

        return carried_over(project, manifest.results, progress)
    return manifest.results if digest == project.table.data.digest else {}


def _member(archive: zipfile.ZipFile, name: str, max_bytes: int) -> bytes:
    """Its contents, cut one byte past the limit so that too long a member shows."""
    if archive.getinfo(name).compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise KeyError(name)
    with archive.open(name) as member:
        return member.read(max_bytes + 1)


def _read_manifest(path: Path, archive: zipfile.ZipFile) -> _Manifest:
    if (version := int(_member(archive, "format", 8))) > FORMAT:
        raise Refusal(f"{path.name} is from a newer version of RegSel (format {version}). Update RegSel to open it.")
    _check_size(path, archive.getinfo("project.json").file_size)
    text = _member(archive, "project.json", MAX_MANIFEST_BYTES)
    if version < FORMAT:
        try:
            text = json.dumps(migrate(json.loads(text), version)).encode()
        except (AttributeError, IndexError, TypeError) as error:  # a migration reads what is not yet validated
            raise KeyError("project.json") from error
    manifest = _Manifest.model_validate_json(text)
    _check_size(path, 0, manifest)
    if unknown := {*manifest.analyses, *manifest.work.options} - CATALOGUE.keys():
        name = min(unknown)
        raise Refusal(
            f'{path.name} holds an analysis, "{name}", from a newer version of RegSel. Update RegSel to open it.'
        )
    return manifest


def _check_size(path: Path, manifest_bytes: int, manifest: _Manifest | None = None) -> None:
    if manifest_bytes > MAX_MANIFEST_BYTES or (manifest and manifest.cells > MAX_SAVED_CELLS):
        limits = f"{MAX_SAVED_CELLS:,} cells, and {MAX_MANIFEST_BYTES >> 20} MB for everything else"
        raise Refusal(f"{path.name} is too large: the limit of a project is {limits}.")


def _read_table(archive: zipfile.ZipFile, folder: str, table: _TableEntry, progress: Progress) -> ImportedTable:
    columns = {}
    for place, entry in enumerate(table.columns):
        progress.check()
        progress.report("Opening", place / len(table.columns))
        if entry.name in columns:
            raise KeyError(entry.name)
        columns[entry.name] = _read_column(archive, f"{folder}/{place}", entry, table.rows)
    data = dataset_of(columns, table.notices, table.import_options)
    return ImportedTable(table.source, data, table.import_options, files=table.files)


def _read_column(archive: zipfile.ZipFile, name: str, entry: _ColumnEntry, rows: int) -> Column:
    values = np.frombuffer(_member(archive, name, rows * 8), "<f8").astype(np.float64)
    column = Column(values, entry.kind, LOGICAL_LEVELS if entry.kind == "logical" else entry.levels, unit=entry.unit)
    in_levels = not column.is_factor or np.isin(values[~column.missing], np.arange(len(column.levels))).all()
    if len(values) != rows or not in_levels:
        raise KeyError(entry.name)
    if column.kind == "date" and column.largest > LAST_DAY + 1:
        raise KeyError(entry.name)
    return column
