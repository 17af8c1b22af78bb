"""What a Result makes of given logits and maps. No network runs here."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from ad_viewer.analysis.exports import to_json
from ad_viewer.analysis.report.wording import agreement, headline, stage
from ad_viewer.analysis.result import Result, TileScore
from ad_viewer.analysis.visit import Visit
from ad_viewer.imaging.scan import Grid
from ad_viewer.imaging.slicing.tiles import Patch, Tile
from ad_viewer.models.manifest import Card, read_manifest
from ad_viewer.runtime.files import BUNDLED_MODEL

BUNDLED = read_manifest(BUNDLED_MODEL)
LEVEL = BUNDLED.slicing.default_levels[0]
LOGITS = arrays(float, (3, 3), elements=st.floats(-4, 4))
AGES = st.floats(18, 110)
RULES = st.sampled_from(BUNDLED.fusion_rules)
PLAIN = {"scale": 1, "bias": [0, 0, 0]}
THIRDS = {"kind": "average", "weights": [1 / 3] * 3}


def model(ordered=True, card=None, **rules):
    """The bundled manifest with plain, known fusion."""
    rules = dict.fromkeys(BUNDLED.fusion_rules, THIRDS) | rules
    fusion = {"ordered": ordered, "members": [PLAIN] * 3, "rules": rules, "default": "mean"}
    update = {"fusion": type(BUNDLED.fusion)(**fusion), "card": card or Card()}
    return BUNDLED.model_copy(update=update)


def seen(logits, view="all", side=20, heat=None, centre=(50, 50)):
    patch = Patch(LEVEL, centre, (side, side), False, np.ones((100, 100), bool))
    heat = dict.fromkeys(range(3), 0) if heat is None else heat
    cams = {member: np.full((3, 4, 4), value, np.float32) for member, value in heat.items()}
    return TileScore(Tile(view, (patch,)), logits, cams)


def judged(*evidence, manifest=BUNDLED, **choices):
    return Result(
        Visit("scan"),
        "scored",
        manifest,
        grid=Grid((100, 200, 100), np.eye(4)),
        entropies={LEVEL: 1.0},
        default_selection=(LEVEL,),
        selection=(LEVEL,),
        evidence=evidence,
        **{"fusion": manifest.default_fusion} | choices,
    )


def saying(*probabilities, **options):
    logits = np.broadcast_to(np.log(probabilities), (3, 3))
    return judged(seen(logits), manifest=model(**options))


@given(LOGITS, AGES, AGES, RULES)
def test_the_same_brain_never_looks_better_in_someone_younger(logits, one, other, rule):
    younger, older = (judged(seen(logits), age=age, fusion=rule) for age in sorted((one, other)))
    assert younger.probabilities["CN"] <= older.probabilities["CN"] + 1e-12


@given(LOGITS, RULES)
def test_no_year_of_age_is_a_cliff(logits, rule):
    result = judged(seen(logits), fusion=rule)
    normal = [replace(result, age=age).probabilities["CN"] for age in range(18, 111)]
    assert np.abs(np.diff(normal)).max() <= 0.04
    assert normal[0] < normal[-1] or rule != BUNDLED.default_fusion


def test_an_age_beyond_the_fitted_ones_is_judged_as_the_nearest_and_says_so():
    low, high = BUNDLED.age_span
    result = judged(seen(np.zeros((3, 3))))
    for age, nearest in ((30, low), (105, high)):
        beyond, at_end = replace(result, age=age), replace(result, age=nearest)
        assert beyond.probabilities == at_end.probabilities
        assert f"judged as at age {int(nearest)}" in headline(beyond)
        assert f"allowing for age {int(nearest)}" in headline(at_end)
        assert f"Age {age} is outside" in " ".join(beyond.warnings)
        assert not at_end.warnings
    assert replace(result, age=np.nan).probabilities == result.probabilities


@given(st.floats(0, 18, exclude_max=True), st.none() | AGES)
def test_a_child_gets_no_answer_until_the_age_is_corrected(age, corrected):
    adult = judged(seen(np.eye(3)), age=corrected)
    child = replace(adult, age=age)
    record = to_json(child)
    assert (record["status"], "under 18" in record["reason"]) == ("refused", True)
    assert record["label"] is record["probabilities"] is record["members"] is None
    assert not (child.votes or child.by_level or child.members_before_fusion)
    with pytest.raises(ValueError, match="Only a scored scan"):
        child.heatmap("AD")
    assert to_json(replace(child, age=corrected)) == to_json(adult)


def test_another_refusal_outlasts_any_age():
    refused = Result(Visit("scan"), "refused", BUNDLED, "It is a T2.")
    assert replace(replace(refused, age=9), age=70).reason == "It is a T2."


@given(LOGITS, st.none() | AGES, RULES)
def test_a_member_is_shown_as_the_answer_if_all_said_the_same(logits, age, rule):
    fusion = BUNDLED.fusion.model_copy(update={"members": BUNDLED.fusion.members[:1] * 3})
    options = {
        "manifest": BUNDLED.model_copy(update={"fusion": fusion}),
        "age": age,
        "fusion": rule,
    }
    for own, shown in zip(logits, judged(seen(logits), **options).members.values(), strict=True):
        assert shown == pytest.approx(judged(seen(np.tile(own, (3, 1))), **options).probabilities)


def test_a_rule_that_contradicts_every_member_is_inconclusive():
    """A stacker that finds disease in any difference between the first two members."""
    apart = np.zeros((9, 2))
    apart[[0, 3]] = [[1, -1], [-1, 1]]
    layers = [
        {"weight": apart.tolist(), "bias": [0, 0]},
        {"weight": [[0, 0, 9], [0, 0, 9]], "bias": [3, 0, 0]},
    ]
    logits = np.array([[1.0, 0, 0], [4, 0, 0], [2, 0, 0]])
    result = judged(seen(logits), manifest=model(mean={"kind": "network", "layers": layers}))
    assert result.probabilities["AD"] > 0.9
    assert agreement(result).startswith("All 3 members say normal")
    assert headline(result).startswith("Inconclusive")


@pytest.mark.parametrize(
    ("probabilities", "if_ordered", "if_not"),
    [
        ((0.32, 0.31, 0.37), True, True),
        ((0.55, 0.25, 0.20), True, False),
        ((0.10, 0.45, 0.45), False, True),
        ((0.80, 0.10, 0.10), False, False),
    ],
)
def test_a_near_tie_on_the_headlines_question_is_inconclusive(probabilities, if_ordered, if_not):
    for ordered, expected in ((True, if_ordered), (False, if_not)):
        assert headline(saying(*probabilities, ordered=ordered)).startswith("Incon") == expected


def test_the_headline_is_normal_or_not_with_its_spread_and_the_stage_comes_after():
    result = saying((0.1, 0.2, 0.7), (0.2, 0.2, 0.6), (0.3, 0.2, 0.5))
    expected = "Does not resemble the normal group: CN 20% (members range from 10% to 30%)."
    assert headline(result) == expected
    assert "leans to AD rather than MCI" in stage(result)
    assert "cannot tell MCI from AD" in stage(saying(0.1, 0.44, 0.46))
    assert stage(saying(0.8, 0.1, 0.1)) == ""


@pytest.mark.parametrize(("low", "warned"), [(0.41, True), (0.55, False)])
def test_a_model_no_better_than_chance_says_so(low, warned):
    card = Card(performance={"auc": {"value": 0.65, "low": low, "high": 0.8}})
    warnings = to_json(saying(0.9, 0.05, 0.05, card=card))["warnings"]
    assert any("no better than chance" in warning for warning in warnings) == warned


def test_heat_is_of_disease_whatever_the_answer():
    normal = saying(0.9, 0.05, 0.05)
    assert (normal.label, normal.heatmap().class_name) == ("CN", "AD")
    assert [normal.heatmap(name).tone for name in BUNDLED.classes] == ["normal", *["disease"] * 2]
    assert saying(0.9, 0.05, 0.05, ordered=False).heatmap().tone == "neither"


def test_the_heatmap_follows_the_rule_in_use():
    third_only = np.vstack([np.zeros((6, 3)), np.eye(3)]).tolist()
    manifest = model(
        weighted={"kind": "average", "weights": [0, 0.25, 0.75]},
        vote={"kind": "vote"},
        stacked={"kind": "network", "layers": [{"weight": third_only, "bias": [0, 0, 0]}]},
    )
    result = judged(seen(np.zeros((3, 3)), heat={0: 1.8, 1: 0.8, 2: 0.4}), manifest=manifest)
    for rule, logits in {"mean": 1, "vote": 1, "weighted": 0.5, "stacked": 0.4}.items():
        heat = replace(result, fusion=rule).heatmap().values
        assert np.nanmax(heat) == pytest.approx(logits / 2)


def test_equal_evidence_is_equal_heat_in_total_whatever_the_size_and_overlap_of_tiles():
    small = seen(np.zeros((3, 3)), "crop", 20, {0: 3}, centre=(49.5, 49.5))
    large = seen(np.zeros((3, 3)), "slice", 80, {2: 3}, centre=(49.5, 49.5))
    heat = judged(small, large, manifest=model()).heatmap().values[:, 0]
    outside, inside = heat[0, 0], heat[40, 40]
    assert outside * 80**2 == pytest.approx((inside - outside) * 20**2)
    assert inside - outside == pytest.approx(3 / 3 / 2)  # not halved by the other's tile over it
