"""No graphics card is needed. Torch's `meta` device, which holds no values, plays a broken one."""

import os
import subprocess
import sys

import numpy as np
import pytest
import torch
from threadpoolctl import threadpool_limits
from torch.nn import functional

from ad_viewer.analysis.analyzer import Analyzer
from ad_viewer.models import hardware
from ad_viewer.runtime import precision
from ad_viewer.runtime.devices import DEVICE_VARIABLE, cpu_forced, set_cpu_forced
from ad_viewer.runtime.files import BUNDLED_MODEL
from ad_viewer.runtime.pool import open_pool
from tests.sample import sample_scan  # noqa: F401

CPU, BROKEN = torch.device("cpu"), torch.device("meta")


@pytest.fixture(autouse=True)
def fresh_choice(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    monkeypatch.delenv(DEVICE_VARIABLE, raising=False)
    hardware._choice.cache_clear()
    yield
    hardware._choice.cache_clear()


def test_probabilities_do_not_depend_on_bf16_or_on_threads(sample_scan, monkeypatch):  # noqa: F811
    found, before = [], torch.get_num_threads()
    try:
        for bf16, threads in ((False, 1), (True, 2)):
            monkeypatch.setattr(torch.cpu, "get_capabilities", {"avx512_bf16": bf16}.copy)
            assert (precision.fast_dtype(CPU) == torch.bfloat16) == bf16
            with threadpool_limits(threads):
                torch.set_num_threads(threads)
                case = Analyzer(BUNDLED_MODEL).open("sample", sample_scan)
                levels = case.result().covered
                case.result(levels)
                alone = [case.result([level]) for level in levels]
            found.append([list(each.probabilities.values()) for each in [case.result(), *alone]])
    finally:
        torch.set_num_threads(before)
    assert np.ptp(found, axis=0).max() < 0.005


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_a_sound_card_is_used_and_its_trial_leaves_the_seed_alone(monkeypatch, dtype):
    card = torch.device("cpu", 0)
    monkeypatch.setattr(hardware, "_graphics_card", lambda: card)
    monkeypatch.setattr(hardware, "fast_dtype", lambda _: dtype)
    state = torch.get_rng_state()
    with torch.no_grad():  # whoever asks first may be in such a block
        assert hardware.best_device() is card
    assert hardware.device_note() is None
    assert torch.equal(state, torch.get_rng_state())


@pytest.mark.skipif(torch.cuda.is_available() or sys.platform == "darwin", reason="has a card")
@pytest.mark.parametrize("backend", [torch.cuda, torch.backends.mps])
def test_a_card_that_is_listed_but_cannot_run_is_not_used(monkeypatch, backend):
    monkeypatch.setattr(backend, "is_available", lambda: True)
    assert hardware.best_device() == CPU
    assert "failed a trial" in hardware.device_note()


def test_a_card_with_right_outputs_and_wrong_gradients_is_not_used(monkeypatch):
    sound, calls = functional.batch_norm, []

    def batch_norm(maps, *arguments, **options):
        calls.append(None)
        if len(calls) > 1:  # the first is the processor's
            maps.register_hook(lambda gradient: gradient.transpose(2, 3))
        return sound(maps, *arguments, **options)

    monkeypatch.setattr(hardware, "_graphics_card", lambda: torch.device("cpu", 0))
    monkeypatch.setattr(functional, "batch_norm", batch_norm)
    assert hardware.best_device() == CPU
    assert "wrong results" in hardware.device_note()


def test_work_that_fills_the_card_is_repeated_on_the_processor():
    hardware._choice().device, used = BROKEN, []

    def work():
        used.append(hardware.best_device())
        if used[-1] == BROKEN:
            raise torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2.00 GiB")
        return "done"

    assert [hardware.with_cpu_fallback(work) for _ in range(2)] == ["done", "done"]
    assert used == [BROKEN, CPU, CPU]
    assert "ran out of memory" in hardware.device_note()


def test_a_fault_of_the_work_itself_is_not_hidden():
    hardware._choice().device = BROKEN
    with pytest.raises(RuntimeError, match="shape"):
        hardware.with_cpu_fallback(lambda: torch.zeros(3).view(2, 2))


def test_the_stored_setting_and_the_variable_force_the_processor(monkeypatch):
    monkeypatch.setattr(hardware, "_graphics_card", lambda: pytest.fail("the card was touched"))
    assert not cpu_forced()
    set_cpu_forced(True)
    assert (hardware.best_device(), hardware.device_note()) == (CPU, None)
    script = (
        "import sys; from ad_viewer.runtime.devices import cpu_forced\n"
        "assert cpu_forced() and not {'torch', 'PySide6'} & sys.modules.keys()"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
    monkeypatch.setenv(DEVICE_VARIABLE, "auto")
    assert not cpu_forced()
    set_cpu_forced(False)
    monkeypatch.setenv(DEVICE_VARIABLE, "CPU")
    assert cpu_forced()


def test_a_pool_hands_the_setting_to_workers_that_cannot_read_it():
    set_cpu_forced(True)
    with open_pool(2) as pool:
        assert list(pool.run(os.getenv, [DEVICE_VARIABLE])) == [(0, "cpu")]


def test_mps_never_gets_channels_last():
    assert precision.layout(torch.device("mps")) == torch.contiguous_format
    assert precision.layout(CPU) == torch.channels_last
