import csv
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import norm

from ad_viewer.anatomy.label_map import LabelMap
from ad_viewer.anatomy.norms import bundled_norms
from ad_viewer.anatomy.standings import standings
from ad_viewer.anatomy.structures import STRUCTURES
from ad_viewer.anatomy.volumes import Anatomy

CURVES = bundled_norms().curves
keys, sexes = st.sampled_from(sorted(CURVES)), st.sampled_from(["F", "M", ""])


def placed(age=70, sides_known=True, withheld=(), head=1430, estimated=False, **factors):
    """A usual woman of 70, with some volumes multiplied."""
    volumes = {structure.key: 20.0 for structure in STRUCTURES} | {"intracranial": head}
    for key, curve in CURVES.items():
        volumes[key] = float(curve.volumes(50, np.array(70), "F", 1430)) * factors.get(key, 1)
    empty = np.zeros((2, 2, 2), np.uint8)
    kept = {key: value for key, value in volumes.items() if key not in withheld}
    anatomy = Anatomy(LabelMap(empty, empty, np.eye(4)), kept, dict.fromkeys(withheld, "Cut."))
    anatomy = replace(anatomy, head_estimated=estimated)
    return {each.key: each for each in standings(anatomy, age, "F", sides_known)}


def test_the_structures_are_those_of_the_table(shared):
    with (shared / "anatomy/structures.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert {row["name"]: int(row["number"]) for row in rows} == {
        s.key: s.number for s in STRUCTURES
    }
    assert CURVES.keys() == {row["name"] for row in rows if row["centiles"]} | {"brain"}


@given(keys, st.floats(18, 95), sexes, st.floats(1100, 1900), st.sampled_from([45, 50, 75, 95]))
def test_a_volume_on_a_curve_has_that_curves_deviation(key, age, sex, head, percentile):
    volume = CURVES[key].volumes(percentile, np.array(age), sex, head)
    assert CURVES[key].deviation(volume, age, sex, head) == pytest.approx(
        norm.ppf(percentile / 100), abs=1e-6
    )


@given(keys, st.floats(18, 94), sexes)
def test_no_birthday_moves_a_volume_far(key, age, sex):
    volume = CURVES[key].volumes(25, np.array(age), sex, 1430)
    before, after = (CURVES[key].deviation(volume, years, sex, 1430) for years in (age, age + 1))
    assert abs(after - before) < 0.25


def test_only_the_way_of_atrophy_is_abnormal():
    found = placed(
        hippocampus_left=0.6,
        hippocampus_right=1.5,
        lateral_ventricle_left=4,
        lateral_ventricle_right=0.2,
    )
    assert {key for key, each in found.items() if each.abnormal} == {
        "hippocampus_left",
        "lateral_ventricle_left",
    }
    assert (found["hippocampus_left"].percentile, found["brain"].percentile) == (1, 50)
    assert found["lateral_ventricle_left"].percentile > 95
    assert found["hippocampus_asymmetry"].value < -70
    left, horn = found["hippocampus_left"].value, found["temporal_horn_left"].value
    assert found["hippocampal_occupancy_left"].value == round(100 * left / (left + horn), 1)


def test_the_same_hippocampus_is_smaller_for_the_young_and_for_a_large_head():
    ranks = [placed(**who)["hippocampus_left"].percentile for who in ({"age": 40}, {}, {"age": 90})]
    assert ranks == sorted(set(ranks))
    assert placed(head=1700)["hippocampus_left"].percentile < 25


def test_an_estimated_head_size_that_is_a_little_off_marks_no_healthy_brain():
    assert placed(head=1430 * 1.08)["brain"].abnormal
    assert not placed(head=1430 * 1.08, estimated=True)["brain"].abnormal
    assert placed(estimated=True, hippocampus_left=0.7)["hippocampus_left"].abnormal


@pytest.mark.parametrize("age", [None, 12, 99])
def test_there_are_volumes_but_no_percentiles_outside_the_norms(age):
    assert all(each.value is not None and not each.percentile for each in placed(age).values())


def test_what_rests_on_a_withheld_volume_is_withheld_too():
    found = placed(withheld=["hippocampus_left"])
    assert {key: each.reason for key, each in found.items() if each.value is None} == dict.fromkeys(
        ["hippocampus_left", "hippocampal_occupancy_left", "hippocampus_asymmetry"], "Cut."
    )


def test_unknown_sides_give_only_their_mean():
    known, found = placed(hippocampus_left=0.6), placed(sides_known=False, hippocampus_left=0.6)
    sides = [known[f"hippocampus_{side}"].value for side in ("left", "right")]
    assert found["hippocampus_both"].value == pytest.approx(np.mean(sides), abs=1e-3)
    assert not [key for key, each in found.items() if each.side in ("left", "right") and each.value]
    assert "hippocampus_asymmetry" not in found
