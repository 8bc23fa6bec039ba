# What PyInstaller puts in the bundle. build.py runs it, and draws the icon first.

import os
import re
import subprocess
import sys
from pathlib import Path

from PyInstaller.building.api import COLLECT, EXE, PYZ
from PyInstaller.building.build_main import Analysis
from PyInstaller.building.osx import BUNDLE
from PyInstaller.config import CONF
from PyInstaller.utils.hooks import collect_submodules, copy_metadata

HERE, WORK = Path(CONF["specpath"]), Path(CONF["workpath"]).parent
ROOT = HERE.parent
sys.path[:0] = [str(HERE), str(ROOT)]

from libraries import unwanted_modules, write_licences  # noqa: E402

from regsel_desktop import __version__  # noqa: E402
from regsel_desktop.data.reading import SUFFIXES  # noqa: E402
from regsel_desktop.engine.compiled.store import common_processor  # noqa: E402
from regsel_desktop.files import SHIPPED_KERNELS, kernel_folder  # noqa: E402
from regsel_desktop.gui.kit.help import LIBRARIES  # noqa: E402
from regsel_desktop.runtime.compiler import GROUPS, files_of  # noqa: E402

ICON = str(WORK / "regsel.png")
# Desktops often lack the first group, and Python needs the rest. Any other library of the system must be the user's
# own, or it would clash with their graphics drivers and font settings.
SYSTEM_LIBRARIES = [
    *(f"libxcb-{part}.so*" for part in ("cursor", "icccm", "image", "keysyms", "render-util", "shape", "util")),
    *(f"lib{name}.so*" for name in ("bz2", "crypto", "ffi", "lzma", "ssl")),
]
UNUSED_MODULES = ["tkinter", "curses", "readline", "sqlite3", "PySide6.QtNetwork", "PIL._avif", "PIL._webp"]
# Qt's translations, and its plug-ins for devices without a desktop or with needs that the bundle does not meet.
UNUSED_QT = re.compile(
    r"PySide6.*(translations|egldeviceintegrations|generic|opengl32sw)|Qt6EglFS"
    r"|libq(eglfs|linuxfb|vnc|minimalegl|vkkhrdisplay|gtk3|pdf|tvirtualkeyboard)",
    re.IGNORECASE,
)


def shipped_kernels():
    """Compile for the common processor, unless the builder's own store has that already. Each file, with its place."""
    processor = common_processor()
    if not processor.runs_here():
        sys.exit(f"Compiling runs the searches, so the build needs a processor with all of {processor.name}.")
    command = [sys.executable, "-m", "regsel_desktop", "compile"]
    subprocess.run(command, cwd=ROOT, env=os.environ | processor.variables, check=True)
    store = kernel_folder()
    paths = {path for group in GROUPS for path in files_of(store / processor.name, group)}
    inside = Path("regsel_desktop", SHIPPED_KERNELS.name)
    return [(str(path), str(inside / path.parent.relative_to(store.parent))) for path in sorted(paths)]


found = Analysis(
    [str(ROOT / "regsel_desktop" / "__main__.py")],
    pathex=[str(ROOT)],
    datas=[
        (str(ROOT / "resources"), "regsel_desktop/resources"),
        (str(ROOT / "docs"), "regsel_desktop/docs"),
        *shipped_kernels(),
        *(entry for name in LIBRARIES for entry in copy_metadata(name)),
    ],
    # Each of these is imported by its name, or from compiled code, where PyInstaller cannot see it.
    hiddenimports=[
        *(module for name in ("regsel_desktop", "pyreadstat") for module in collect_submodules(name)),
        *("PySide6.QtOpenGL", "PySide6.QtOpenGLWidgets", "qtawesome"),
    ],
    excludes=[*unwanted_modules(), *UNUSED_MODULES],
    hooksconfig={"matplotlib": {"backends": ["Agg", "PDF", "SVG"]}},
    # The store of kernels is named after the engine's sources, and python-docx finds its templates by way of parts/.
    module_collection_mode=dict.fromkeys(("regsel_desktop.engine", "regsel_desktop.arrays", "docx.parts"), "pyz+py"),
)
if sys.platform == "linux":
    found.exclude_system_libraries(SYSTEM_LIBRARIES)
binaries, datas = (
    [entry for entry in entries if not UNUSED_QT.search(entry[0])] for entries in (found.binaries, found.datas)
)
# This hook would make matplotlib list the fonts anew at each launch, in a folder that a stopped child leaves behind.
scripts = [entry for entry in found.scripts if entry[0] != "pyi_rth_mplconfig"]
write_licences(WORK / "licences", [source for _, source, _ in binaries])
archive = PYZ(found.pure)


def windows_version():
    from PyInstaller.utils.win32 import versioninfo as info

    numbers = (*map(int, __version__.split(".")[:3]), 0)
    texts = {"ProductName": "RegSel", "FileDescription": "RegSel", "ProductVersion": __version__}
    table = info.StringTable("040904B0", [info.StringStruct(*pair) for pair in texts.items()])
    parts = [info.StringFileInfo([table]), info.VarFileInfo([info.VarStruct("Translation", [0x409, 1200])])]
    return info.VSVersionInfo(info.FixedFileInfo(filevers=numbers, prodvers=numbers), parts)


def executable(name, console):
    return EXE(
        archive,
        scripts,
        [("X utf8", None, "OPTION")],
        exclude_binaries=True,
        name=name,
        console=console,
        icon=None if sys.platform == "linux" else ICON,
        version=windows_version() if sys.platform == "win32" else None,
        codesign_identity=os.environ.get("REGSEL_SIGNING_IDENTITY") or None,
        entitlements_file=str(HERE / "macos" / "entitlements.plist"),
    )


# The names differ by more than case, which Windows and macOS ignore. Linux has no windowed kind: there it is a link.
executables = [executable("regsel", console=True)]
if sys.platform != "linux":
    executables.append(executable("regsel-desktop", console=False))
if sys.platform == "darwin":
    licences = [path for path in (WORK / "licences").rglob("*") if path.is_file()]
    datas += [(str(path.relative_to(WORK)), str(path), "DATA") for path in licences]
folder = COLLECT(*executables, binaries, datas, name="RegSel")

if sys.platform == "darwin":

    def document(name, suffixes, role, rank):
        extensions = [suffix.removeprefix(".") for suffix in suffixes]
        return {
            "CFBundleTypeName": name,
            "CFBundleTypeExtensions": extensions,
            "CFBundleTypeRole": role,
            "LSHandlerRank": rank,
        }

    BUNDLE(
        folder,
        name="RegSel.app",
        icon=ICON,
        version=__version__,
        bundle_identifier="regsel.desktop",
        info_plist={
            "CFBundleExecutable": "regsel-desktop",
            "CFBundleVersion": __version__,
            "LSBackgroundOnly": False,
            "LSMinimumSystemVersion": "14.0",  # Qt's
            "NSHighResolutionCapable": True,
            "CFBundleDocumentTypes": [
                document("RegSel project", [".regsel"], "Editor", "Owner"),
                document("Data", SUFFIXES, "Viewer", "Alternate"),
            ],
        },
    )
