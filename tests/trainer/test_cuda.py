"""What only a real card can show. With one, every other test of the trainer runs on it too."""

import pytest
import torch

from ad_viewer.analysis.analyzer import Analyzer
from ad_viewer.models import hardware
from ad_viewer.runtime.devices import DEVICE_VARIABLE
from tests.commands import read_rows
from tests.trainer.test_runs import SMALL, TUNED, cohort, outputs, table, train  # noqa: F401
from trainer.events import read_events

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA card")

AUGMENTED = tuple(
    f"augment.{name}=0.1" for name in ("spoil", "strip", "noise", "blur", "gamma", "bias", "crop")
)


@pytest.fixture(autouse=True)
def fresh_choice(monkeypatch):
    monkeypatch.setenv(DEVICE_VARIABLE, "auto")
    hardware._choice.cache_clear()
    yield
    hardware._choice.cache_clear()


@pytest.mark.parametrize(
    "overrides",
    [SMALL, (*TUNED, *AUGMENTED), (*TUNED, "members.0.head=prototype")],
    ids=["frozen", "tuned", "prototypes"],
)
def test_the_processor_repeats_what_the_card_predicted(cohort, tmp_path, overrides):  # noqa: F811
    out = train(cohort, tmp_path, (*overrides, "keep_folds=true"))
    assert (hardware.best_device().type, hardware.device_note()) == ("cuda", None)
    analyzer, apart = Analyzer(out / "folds/0"), []
    for row in [row for row in read_rows(out / "predictions.csv") if row["fold"] == "0"]:
        found = analyzer.analyze(cohort / row["scan"]).probabilities
        apart += [abs(found[name] - float(row[f"p_{name}"])) for name in found]
    assert max(apart) < 0.001


def test_a_card_that_fills_up_leaves_the_run_to_the_processor(cohort, tmp_path, monkeypatch):  # noqa: F811
    assert hardware.best_device().type == "cuda"
    torch.cuda.empty_cache()
    torch.cuda.set_per_process_memory_fraction(0.0)  # of this process alone
    try:
        mended = train(cohort, tmp_path / "mended", TUNED)
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)
    problems = [event for event in read_events(mended)[0] if event["kind"] == "problem"]
    assert sum("ran out of memory" in each["message"] for each in problems) == 1
    monkeypatch.setenv(DEVICE_VARIABLE, "cpu")
    hardware._choice.cache_clear()
    assert outputs(mended) == outputs(train(cohort, tmp_path / "processor", TUNED))
