"""Whatever state the kernel cache is in, training works and gives the same model."""

import os
import shutil
import signal
import subprocess
import sys
import tarfile
from pathlib import Path
from unittest.mock import patch

import pytest

import glassboost as gb
from glassboost.kernels import cache, compiler, thread_pool
from glassboost.kernels.compiler import Kernel
from glassboost.training.warm_up import all_kernels

TRAIN = """
from unittest.mock import patch
import numpy as np, pandas as pd, glassboost as gb
from glassboost.kernels.compiler import Kernel

frame = pd.DataFrame({"x": np.arange(200.0), "y": np.arange(200) % 7 / 2})
with patch.object(Kernel, "_compile", autospec=True, side_effect=Kernel._compile) as compiling:
    total = gb.train(frame, "y", loss="squared_error", n_estimators=3).predict(frame[:50]).sum()
compiled = sorted(call.args[0].function.__name__ for call in compiling.call_args_list)
"""
SMALL_KERNELS = ("apply_output", "boost", "for_each_output", "grow_output", "prepare_grower")


def train_in_new_process(before="", **variables):
    """Return the sum of some predictions, and the names of the kernels that had to be compiled."""
    command = [sys.executable, "-c", f"{before}\n{TRAIN}\nprint(total, *compiled)"]
    result = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True, timeout=300)
    assert (result.returncode, result.stderr) == (0, "")
    total, *compiled = result.stdout.split()
    return float(total), compiled


@pytest.fixture(scope="module")
def total():
    names = {}
    exec(TRAIN, names)
    return names["total"]


@pytest.fixture
def folder(total, tmp_path, monkeypatch):
    """A copy of a cache that holds what TRAIN needs. It is in use for the length of the test."""
    copy = tmp_path / "cache" / cache.cache_folder().name
    shutil.copytree(cache.cache_folder(), copy, ignore=shutil.ignore_patterns(".*"))
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(copy.parent))
    monkeypatch.setattr(cache, "unwritten", {})
    return copy


def flipped(content, place):
    return content[:place] + bytes([content[place] ^ 1]) + content[place + 1 :]


def test_damaged_files_are_compiled_again_and_mended(folder, total):
    other = next(folder.glob("prediction.predict-*")).read_bytes()
    damages = (
        lambda content: b"",
        lambda content: content[: len(content) // 2],
        lambda content: bytes(len(content)),
        lambda content: flipped(content, len(content) // 3),
        lambda content: other,
    )
    for name, damage in zip(SMALL_KERNELS, damages, strict=True):
        for file in folder.glob(f"boosting.{name}-*"):
            file.write_bytes(damage(file.read_bytes()))
    assert train_in_new_process() == (total, list(SMALL_KERNELS))
    assert all(each.is_cached for each in all_kernels() if each.function.__name__ in SMALL_KERNELS)


def test_a_change_to_any_byte_is_noticed(folder):
    cache.write("entry", b"machine code")
    assert cache.read("entry") == b"machine code"
    whole = (folder / "entry").read_bytes()
    for place in range(len(whole)):
        for damaged in (flipped(whole, place), whole[:place]):
            (folder / "entry").write_bytes(damaged)
            assert cache.read("entry") is None


def test_a_read_only_copy_through_tar_serves_an_installation_that_moved_with_it(folder, total, tmp_path):
    with tarfile.open(tmp_path / "image.tar", "w", format=tarfile.USTAR_FORMAT) as archive:  # whole seconds
        archive.add(folder, f"cache/{folder.name}")
        archive.add(Path(gb.__file__).parent, "code/glassboost")
    image = tmp_path / "image"
    with tarfile.open(tmp_path / "image.tar") as archive:
        archive.extractall(image, filter="data")
    (image / "cache" / folder.name).chmod(0o555)
    check = f"import glassboost; assert glassboost.__file__.startswith({str(image)!r})"
    found = train_in_new_process(check, NUMBA_CACHE_DIR=str(image / "cache"), PYTHONPATH=str(image / "code"))
    assert found == (total, [])


@pytest.mark.skipif(sys.platform == "win32", reason="It has no limit on a file's size.")
def test_a_full_disk_does_not_stop_training(folder, total):
    for file in folder.glob("boosting.boost-*"):
        file.unlink()
    before = set(folder.iterdir())
    fill = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (1000, -1))"
    assert train_in_new_process(fill, PYTHONDONTWRITEBYTECODE="1") == (total, ["boost"])
    assert set(folder.iterdir()) == before


def test_what_cannot_be_written_serves_this_process(folder):
    shutil.rmtree(folder)
    folder.write_text("a file in the folder's place")
    with patch.object(Kernel, "_compile", autospec=True, side_effect=Kernel._compile) as compiling:
        assert Kernel(thread_pool._serve.function).address and Kernel(thread_pool._serve.function).address
    assert compiling.call_count == 1
    cache.mark_warm()
    assert not cache.is_warm()


def test_ctrl_c_while_compiling_is_kept_until_the_kernel_is_whole(folder, monkeypatch):
    shutil.rmtree(folder)
    compile_kernel = compiler.compile_kernel

    def interrupted(*arguments):
        signal.raise_signal(signal.SIGINT)
        return compile_kernel(*arguments)

    monkeypatch.setattr(compiler, "compile_kernel", interrupted)
    kernel, handler = (
        Kernel(thread_pool._serve.function),
        signal.signal(signal.SIGINT, signal.default_int_handler),
    )
    try:
        with pytest.raises(KeyboardInterrupt):
            _ = kernel.address
    finally:
        signal.signal(signal.SIGINT, handler)
    assert kernel.is_cached and kernel.address
