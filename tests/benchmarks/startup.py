"""How soon the Linux bundle paints its window, beside a bare PySide6 window that is frozen the same way.

    python3 packaging/run.py build
    .venv/bin/python tests/benchmarks/startup.py [EXECUTABLE]

Needs Xvfb. The clock runs from the launch until the screen's own memory shows the window.
"""

import mmap
import os
import statistics
import struct
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROUNDS = 15
BARE = """
from PySide6.QtWidgets import QApplication, QLabel, QMainWindow
application = QApplication([])
window = QMainWindow()
window.setCentralWidget(QLabel("Hello"))
window.resize(1440, 900)
window.show()
application.exec()
"""


def freeze_bare(folder):
    (folder / "bare.py").write_text(BARE)
    subprocess.run([sys.executable, "-m", "PyInstaller", "--log-level", "ERROR", "bare.py"], cwd=folder, check=True)
    for theme in folder.rglob("libqgtk3.so"):  # RegSel leaves it out, and loading it would slow the rival
        theme.unlink()
    return folder / "dist" / "bare" / "bare"


def is_painted(screen):
    """Whether a pixel well inside an XWD image is no longer black."""
    header = struct.unpack_from(">25I", screen)
    header_bytes = header[0]
    width = header[4]
    height = header[5]
    line_bytes = header[12]
    colour_count = header[19]
    first_pixel = header_bytes + 12 * colour_count
    place = first_pixel + line_bytes * (height // 2) + 4 * (width // 3)
    return any(screen[place : place + 3])


def seconds_to_paint(executable, screen, environment):
    while is_painted(screen):
        time.sleep(0.01)
    started = time.perf_counter()
    with subprocess.Popen([executable], env=environment) as process:
        while not is_painted(screen):
            assert process.poll() is None, f"{executable} ended"
            time.sleep(0.001)
        seconds = time.perf_counter() - started
        process.kill()
    return seconds


def median_seconds(programs, folder):
    """For each program by name. They take turns on one virtual screen, whose memory is a file in the folder."""
    seconds = {name: [] for name in programs}
    command = ["Xvfb", "-displayfd", "1", "-screen", "0", "1440x900x24", "-br", "-noreset", "-fbdir", folder]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            display = server.stdout.readline().strip()
            environment = os.environ | {"DISPLAY": f":{display}", "HOME": folder}
            with Path(folder, "Xvfb_screen0").open("rb") as file:
                screen = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
            for _ in range(ROUNDS):
                for name, program in programs.items():
                    seconds[name].append(seconds_to_paint(program, screen, environment))
        finally:
            server.terminate()
    return {name: statistics.median(times) for name, times in seconds.items()}


def main():
    regsel = Path(__file__).parents[2] / "dist" / "RegSel" / "regsel-desktop"
    if len(sys.argv) > 1:
        regsel = Path(sys.argv[1])
    with tempfile.TemporaryDirectory() as folder:
        medians = median_seconds({"bare": freeze_bare(Path(folder)), "RegSel": regsel}, folder)
    bare = medians["bare"]
    ours = medians["RegSel"]
    print(f"bare {bare:.3f} s, RegSel {ours:.3f} s, ratio {ours / bare:.2f} (medians of {ROUNDS})")


if __name__ == "__main__":
    main()
