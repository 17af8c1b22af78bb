import torch

from ad_viewer.models import hardware
from tests.trainer.test_runs import cohort, outputs, table, train  # noqa: F401
from trainer.events import read_events


def test_a_run_whose_card_fails_ends_as_on_the_processor_and_says_so_once(
    cohort,  # noqa: F811
    tmp_path,
    monkeypatch,
    capsys,
):
    """Torch's `meta` device takes the networks and the tiles, and fails when asked for a value."""
    sound = train(cohort, tmp_path / "sound")
    monkeypatch.setattr(hardware._choice(), "device", torch.device("meta"))
    monkeypatch.setattr(hardware._choice(), "note", None)
    mended = train(cohort, tmp_path / "mended")
    assert outputs(mended) == outputs(sound)
    problems = [event for event in read_events(mended)[0] if event["kind"] == "problem"]
    [told] = [each for each in problems if "graphics card failed" in each["message"]]
    assert not told["fatal"]
    assert capsys.readouterr().err.count(told["message"]) == 1
