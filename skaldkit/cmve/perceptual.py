"""How alike two pictures look to a network, in the manner of LPIPS."""

from functools import cache
from typing import Any

import numpy as np
from PIL import Image

from skaldkit.cmve.formulas import perceptual_features
from skaldkit.errors import ModelError

SIDE = 64  # the size of the patches on which LPIPS was checked against people
LAYERS = {
    "resnet18": ("layer1", "layer2", "layer3", "layer4"),
    "alexnet": ("features.1", "features.4", "features.7", "features.9", "features.11"),
}


def look_of(picture: np.ndarray, backbone: str) -> np.ndarray:
    """The features of an RGB picture, for `formulas.perceptual_similarity`."""
    from skaldkit.cmve.pretrained import imagenet_pixels
    from skaldkit.devices import device_turn

    patch = np.asarray(Image.fromarray(picture).resize((SIDE, SIDE)))
    with device_turn():
        layers = [layer.cpu().numpy() for layer in _network(backbone)(imagenet_pixels([patch])).values()]
    return perceptual_features(layers)[0]


@cache
def _network(backbone: str) -> Any:
    import timm
    from torchvision.models import AlexNet_Weights, alexnet
    from torchvision.models.feature_extraction import create_feature_extractor

    from skaldkit.cmve.pretrained import frozen
    from skaldkit.models import loading

    if backbone == "resnet18":
        with loading("timm/resnet18.a1_in1k"):
            model = timm.create_model("resnet18.a1_in1k", pretrained=True)
        return frozen(create_feature_extractor(model, list(LAYERS[backbone])))
    network = create_feature_extractor(alexnet(), list(LAYERS[backbone]))
    try:
        weights = AlexNet_Weights.IMAGENET1K_V1.get_state_dict(check_hash=True, weights_only=True)
    except (OSError, RuntimeError) as error:
        raise ModelError(
            f"Cannot load AlexNet: {error}. torchvision downloads it on first use, into TORCH_HOME. "
            'Check the connection, or use backbone="resnet18".'
        ) from error
    network.load_state_dict({name: weights[name] for name in network.state_dict()})
    return frozen(network)
