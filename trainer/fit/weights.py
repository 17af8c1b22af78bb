"""What stands in the way of a backbone or its starting weights, in a user's words."""

from functools import cache
from pathlib import Path

import timm
from huggingface_hub import (
    constants,
    get_hf_file_metadata,
    hf_hub_download,
    hf_hub_url,
    try_to_load_from_cache,
)
from huggingface_hub.errors import HfHubHTTPError
from safetensors import SafetensorError
from safetensors.torch import load

from ad_viewer.models.backbones import BackboneError, Features, check_backbone
from ad_viewer.models.manifest import MemberSpec

_FILE = "model.safetensors"


@cache
def backbone_fault(name: str, stride: int | None, sides: frozenset[int]) -> str | None:
    try:
        check_backbone(name, stride, sorted(sides))
    except BackboneError as error:
        return str(error)
    return None


def weights_fault(name: str, download: bool) -> str | None:
    """Weights come from the hub alone, although timm knows other places."""
    published = timm.get_pretrained_cfg(name)
    if not (published and (repository := published.hf_hub_id)):
        return f"The backbone {name} has no weights on huggingface.co."
    file = published.hf_hub_filename or _FILE
    if isinstance(try_to_load_from_cache(repository, file), str):
        return None
    try:
        get_hf_file_metadata(hf_hub_url(repository, file), timeout=constants.HF_HUB_ETAG_TIMEOUT)
        if download:
            hf_hub_download(repository, file)
    except HfHubHTTPError as error:
        status = error.response.status_code
        return f"huggingface.co does not give the weights of {name} (HTTP status {status})."
    except Exception as error:  # the hub's client raises many kinds
        return f"The weights of {name} cannot be downloaded: {str(error).rstrip('.')}."
    return None


def given_weights_fault(spec: MemberSpec, path: Path) -> str | None:
    try:
        Features(spec, pretrained=False).load_state_dict(load(path.read_bytes()))
    except OSError as error:
        return f"The backbone weights {path} cannot be read: {error.strerror}."
    except (SafetensorError, RuntimeError):
        return f"{path} does not hold weights that fit the member {spec.name}."
    return None
