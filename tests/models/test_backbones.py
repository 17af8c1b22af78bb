import pytest
import timm
import torch
from captum.attr import LayerGradCam

from ad_viewer.models.backbones import BackboneError, Features, check_backbone
from ad_viewer.models.ensemble import explain
from ad_viewer.models.hardware import for_inference
from ad_viewer.models.heads import Head
from ad_viewer.models.manifest import MemberSpec
from ad_viewer.models.member import Member
from ad_viewer.runtime.precision import PRECISION_VARIABLE

PUBLISHED = [
    "resnet18",
    "resnet34",
    "resnet50",
    "resnet152",
    "nasnetalarge",
    "mnasnet_100",
    "mobilenetv1_100",
    "mobilenetv2_100",
    "mobilenetv3_large_100",
    "densenet201",
    "legacy_xception",
    "xception41",
    "efficientnet_b0",
    "tf_efficientnetv2_s",
    "inception_v3",
    "inception_resnet_v2",
    "vgg16",
    "vgg19",
]


def untrained_member(*backbones, **fields):
    """With batch norms that have seen data, so that activations neither vanish nor explode."""
    torch.manual_seed(0)
    spec = MemberSpec(name="member", backbones=backbones, **fields)
    member = Member(spec, Features(spec, pretrained=False), ["view"], classes=3)
    for module in member.modules():
        module.momentum = 1.0
    with torch.no_grad():
        member.features.train()(torch.rand(4, 1, 112, 112))
        for tensor in [
            *member.head("view").score.parameters(),
            *member.head("view").score.buffers(),
        ]:
            tensor.normal_()
    return member.eval()


def assert_equals_captum(member, tiles):
    maps = member.features(tiles).detach()
    _, cams = explain(member.head("view"), maps)
    whole = LayerGradCam(member, member.head("view").standardise)
    for target in range(3):
        expected = whole.attribute(tiles.requires_grad_(), target, "view", relu_attributions=True)
        expected = expected[:, 0].detach() * maps[0, 0].numel()
        torch.testing.assert_close(cams[:, target], expected, rtol=1e-3, atol=1e-4 * cams.max())
    assert torch.isfinite(cams).all()
    assert cams.max() > 0


@pytest.mark.parametrize("name", PUBLISHED)
def test_every_backbone_gives_captums_heatmap_and_folds_unchanged(name, monkeypatch):
    member = untrained_member(name).requires_grad_(name.startswith("densenet"))
    tiles = torch.rand(1, 1, 112, 112)
    assert_equals_captum(member, tiles)
    monkeypatch.setenv(PRECISION_VARIABLE, "fp32")
    with torch.no_grad():
        fast, plain = (
            for_inference(member.features, torch.device("cpu"))(tiles),
            member.features(tiles),
        )
    assert (fast - plain).norm() < 0.01 * plain.norm()


@pytest.mark.parametrize(
    "fields",
    [
        {"head": "ordinal"},
        {"head": "prototype"},
        {"hidden": (16,), "batch_norm": True},
        {"pixels": 80},
    ],
)
def test_every_head_gives_captums_heatmap_on_joined_backbones(fields):
    member = untrained_member("resnet18", "mobilenetv2_100", stride=16, **fields)
    assert_equals_captum(member, torch.rand(2, 1, 64, 64))


@pytest.mark.parametrize(
    ("name", "stride"),
    [("resnet18", 8), ("resnet18", None), ("mobilenetv2_100", 16), ("efficientnet_b0", 16)],
)
def test_a_cut_backbone_equals_timms_feature_extraction(name, stride):
    torch.manual_seed(1)
    reference = timm.create_model(name, num_classes=0).train()  # or untrained maps would vanish
    torch.manual_seed(1)
    features = Features(MemberSpec(name="m", backbones=(name,), stride=stride), False).train()
    tiles = torch.rand(2, 1, 64, 64)
    stages = reference.forward_intermediates(
        features.each()[0].normalise(tiles), intermediates_only=True
    )
    [expected] = [maps for maps in stages if maps.shape[-1] == 64 // (stride or 32)]
    torch.testing.assert_close(features(tiles), expected, rtol=1e-3, atol=1e-3)


def test_a_new_typical_map_changes_no_score():
    head = untrained_member("resnet18", stride=8).head("view")
    maps = torch.rand(3, 128, 5, 5)
    before = head(maps)
    head.set_typical(torch.rand(128, 5, 5))
    torch.testing.assert_close(head(maps), before, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("name", ["no_such_net", "hf-hub:someone/resnet18", "local-dir:/etc"])
def test_only_timms_own_names_are_built(name):
    with pytest.raises(BackboneError, match="no backbone named"):
        Features(MemberSpec(name="m", backbones=(name,)), pretrained=False)


@pytest.mark.parametrize(
    ("name", "side", "reason"),
    [
        ("vit_tiny_patch16_224", 224, "certain sizes only"),
        ("swin_tiny_patch4_window7_224", 224, "certain sizes only"),
        ("mambaout_femto", 96, "channels come last"),
        ("xcit_nano_12_p16_224", 96, "no feature map"),
        ("inception_v3", 48, "cannot take tiles of 48 pixels"),
    ],
)
def test_a_backbone_that_cannot_work_is_refused_by_name(name, side, reason):
    with pytest.raises(BackboneError, match=f"{name} cannot work here: .*{reason}"):
        check_backbone(name, None, [side])


@pytest.mark.parametrize("name", ["convnext_atto", "mobilevit_xxs"])
def test_a_backbone_of_any_family_passes_if_it_gives_a_map(name):
    check_backbone(name, None, [64])
    assert_equals_captum(untrained_member(name), torch.rand(1, 1, 64, 64))


def test_a_channel_that_was_silent_in_training_is_not_blown_up():
    head = Head(MemberSpec(name="m", backbones=("resnet18",), batch_norm=True), 2, classes=2)
    for _ in range(200):
        head.embed(torch.randn(8, 2, 1, 1) * torch.tensor([1, 0])[:, None, None])
    assert head.eval().embed(torch.ones(1, 2, 1, 1))[0, 1].item() == pytest.approx(31.5, abs=0.1)
