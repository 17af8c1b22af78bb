"""The hub is a mock here, with the weights that each test gives it."""

import shlex
from types import SimpleNamespace

import pytest
from huggingface_hub.errors import HfHubHTTPError
from safetensors.torch import save_file

from ad_viewer.models.backbones import Features
from ad_viewer.runtime.files import BUNDLED_MODEL
from trainer.fit import weights
from trainer.recipes.loading import load_recipe
from trainer.recipes.readiness import Check, find_faults


@pytest.fixture
def hub(monkeypatch):
    served, fetched = set(), []

    def metadata(url, timeout):
        if not any(f"/{name}/" in url for name in served):
            response = SimpleNamespace(status_code=404, headers={}, request=None)
            raise HfHubHTTPError("Not found", response=response)

    monkeypatch.setattr(weights, "try_to_load_from_cache", lambda *_: None)
    monkeypatch.setattr(weights, "get_hf_file_metadata", metadata)
    monkeypatch.setattr(weights, "hf_hub_download", lambda name, _: fetched.append(name))
    return served, fetched


def faults(*overrides, base=None, download=False):
    return find_faults(Check(load_recipe("quick", overrides, base), base, download))


@pytest.mark.parametrize(
    ("members", "said"),
    [
        ("resnet18.a1_in1k,mobilenetv1_100", "weights of mobilenetv1_100 (HTTP status 404)"),
        ("[{backbones=['resnet18.a1_in1k', 'mobilenetv1_100', 'resnet10t']}]", "resnet10t"),
        ("mobilenetv2_100.ra_in1k,mobilenetv1_100,resnet10t", "mobilenetv1_100"),
        ("legacy_xception", "legacy_xception has no weights on huggingface.co"),
        ("vit_tiny_patch16_224", "vit_tiny_patch16_224 cannot work"),
        ("resnett18", "no backbone named 'resnett18'"),
    ],
)
def test_the_remedy_as_printed_cures_the_fault(hub, members, said):
    served, fetched = hub
    served |= {"resnet18.a1_in1k", "mobilenetv2_100.ra_in1k", "mobilenetv3_large_100.ra_in1k"}
    found = faults(f"members={members}")
    assert said in found[0].message
    remedies = [shlex.split(fault.problem.remedy)[-1] for fault in found]
    assert not faults(f"members={members}", *remedies)
    assert not fetched


def test_a_real_run_fetches_its_weights_at_once(hub):
    served, fetched = hub
    served |= {"resnet18.a1_in1k", "mobilenetv2_100.ra_in1k"}
    assert not faults(download=True)
    assert fetched == ["timm/resnet18.a1_in1k", "timm/mobilenetv2_100.ra_in1k"]


def test_without_the_hub_only_what_needs_no_download_can_start(hub):
    [fault] = faults("members=resnet18")
    assert "fine-tune the bundled model" in fault.problem.remedy
    assert not faults(base=BUNDLED_MODEL)
    assert not faults("members=resnet18", "members.0.pretrained=false")


def test_a_file_of_ones_own_weights_must_be_there_and_fit(hub, tmp_path):
    path = tmp_path / "own.safetensors"
    own = ("members=resnet10t", "members.0.stride=4", f"backbone_weights={path}")
    assert "cannot be read" in faults(*own)[0].message
    save_file(Features(load_recipe("quick", own).members[0], False).state_dict(), path)
    assert not faults(*own)
    assert "fit the member resnet10t" in faults(*own, "members.0.stride=8")[0].message
