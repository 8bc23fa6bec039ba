"""Where machine code is kept, which processor it is for, and the processes that compile it."""

import multiprocessing
import os
import shutil
import subprocess
import sys
import time
from functools import partial

import pytest

from regsel_desktop import files
from regsel_desktop.engine.compiled import store
from regsel_desktop.progress import Cancelled, Progress
from regsel_desktop.runtime import compiler
from tests.support import ROOT

KERNEL = """from regsel_desktop.engine.compiled.kernel import kernel
{imports}
@kernel()
def {name}():
    return {value}
"""
# Its arguments are the cache folder, and the features that the processor pretends to lack.
CALL = """
import pathlib, sys, platformdirs
from llvmlite import binding
platformdirs.user_cache_path = lambda *_, **__: pathlib.Path(sys.argv[1])
features = binding.get_host_cpu_features()
features.update(dict.fromkeys(sys.argv[2:], False))
binding.get_host_cpu_features = lambda: features
from regsel_desktop.engine.outer import outer
print(outer(), "loaded" if outer._compiled.stats.cache_hits else "compiled")
"""


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setattr(files.platformdirs, "user_cache_path", lambda *_, **__: tmp_path / "cache")
    store.own_folder.cache_clear()
    yield tmp_path / "cache"
    store.own_folder.cache_clear()


def install(place, value):
    """A copy of the package with two more kernels, one of which calls the other."""
    engine = place / "regsel_desktop" / "engine"
    shutil.copytree(ROOT / "regsel_desktop", engine.parent, dirs_exist_ok=True, ignore=lambda *_: ["__pycache__"])
    (engine / "inner.py").write_text(KERNEL.format(imports="", name="inner", value=value))
    (engine / "outer.py").write_text(KERNEL.format(imports="from .inner import inner", name="outer", value="inner()"))
    return place


def call(place, cache, *lacking, **variables):
    usual = {name: value for name, value in os.environ.items() if not name.startswith("NUMBA_")}
    command = [sys.executable, "-B", "-c", CALL, cache, *lacking]
    return subprocess.check_output(command, cwd=place, env=usual | variables, text=True).strip()


def test_kernels_are_kept_across_a_move_but_not_across_a_change_to_another_file(tmp_path, cache):
    assert call(install(tmp_path / "first", 1), cache) == "1 compiled"
    assert call(install(tmp_path / "moved", 1), cache) == "1 loaded"
    assert call(install(tmp_path / "moved", 2), cache) == "2 compiled"
    assert not list((tmp_path / "moved").rglob(f"*{store.SUFFIX}"))


@pytest.mark.skipif(not store.X86_64_V3.runs_here(), reason="needs a processor with AVX2")
def test_shipped_kernels_serve_only_a_processor_with_all_their_features(tmp_path, cache):
    app = install(tmp_path / "built", 1)
    assert call(app, app / "regsel_desktop", **store.X86_64_V3.variables) == "1 compiled"
    app = app.rename(tmp_path / "moved")
    assert call(app, cache) == "1 loaded"
    assert not list(cache.rglob(f"*{store.SUFFIX}"))
    assert call(app, cache, "bmi2") == "1 compiled"
    assert list(cache.rglob(f"*{store.SUFFIX}"))


def test_kernels_run_where_nothing_can_be_kept(tmp_path, cache, regsel):
    cache.write_text("a file in the folder's place")
    assert call(install(tmp_path / "first", 1), cache) == "1 compiled"
    assert not list(tmp_path.rglob(f"*{store.SUFFIX}"))
    assert not compiler.Compiler().is_running()
    assert "nowhere to keep" in regsel.refusal("compile")


def test_only_long_unused_stores_are_removed(cache):
    current = files.kernel_folder()
    for folder, days in ((current, 90), (current.with_name("old"), 31), (current.with_name("recent"), 29)):
        folder.mkdir(exist_ok=True)
        last_used = time.time() - days * 86400
        os.utime(folder, (last_used, last_used))
    assert files.kernel_folder() == current
    assert {folder.name for folder in current.parent.iterdir()} == {current.name, "recent"}


def test_no_process_starts_once_the_store_is_full(regsel):
    status, out, _ = regsel.run("compile")
    assert (status, out.strip()) == (0, f"The compiled searches are in {store.own_folder()}")
    assert not compiler.Compiler().is_running()


def compile_one_kernel(folder, seconds_after, group):
    """In place of the other process's work."""
    (folder / group).mkdir(parents=True)
    (folder / group / f"types{store.SUFFIX}").touch()
    time.sleep(seconds_after)


def test_a_group_that_has_lost_a_file_is_compiled_again_and_a_job_waits_for_its_own_kernel_alone(cache, monkeypatch):
    folder = store.own_folder()
    folder.mkdir()
    (folder / "generalized.txt").write_text("")
    (folder / "least-squares.txt").write_text(f"gone/types{store.SUFFIX}")
    monkeypatch.setattr(compiler, "_fill_store", partial(compile_one_kernel, folder, 60))
    before = set(multiprocessing.active_children())
    started = compiler.Compiler()
    try:
        assert started.wait_for("least-squares", Progress())
        (child,) = set(multiprocessing.active_children()) - before
        impatient = Progress()
        impatient.cancel()
        with pytest.raises(Cancelled):
            started.wait_for("another", impatient)
    finally:
        started.close()
    assert not child.is_alive()


def test_no_job_waits_for_processes_that_have_ended_early(cache, monkeypatch, regsel):
    monkeypatch.setattr(compiler, "_fill_store", id)
    assert not compiler.Compiler().wait_for("any", Progress())
    assert "could not all be compiled" in regsel.refusal("compile")
