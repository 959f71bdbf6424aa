"""Fit the probe that finds subjects among DINO's patches: python -m tools.train_subjects FOLDER...

It learns heads from the boxes of dlib's face detector, and figures from DETR's of people, animals and
vehicles. Each counts only in frames where its detector finds something.
"""

import sys
from pathlib import Path

import dlib
import numpy as np
import torch
import torch.nn.functional as F
from safetensors.torch import save_file

from skaldkit.cmve import objects
from skaldkit.cmve.pretrained import imagenet_pixels
from skaldkit.footage.finding import find_videos
from skaldkit.media.pictures import to_rgb
from skaldkit.media.video import Video
from skaldkit.render import subjects

FRAMES = 6  # of each video; DETR sees a third of them
FIGURES = [*range(1, 10), *range(16, 26), 88]  # of COCO's kinds
DECAY = 1e-3
find_faces = dlib.get_frontal_face_detector()


def heads(picture):
    mask = torch.zeros(picture.shape[:2])
    for face in find_faces(picture):
        mask[max(0, face.top()) : face.bottom(), max(0, face.left()) : face.right()] = 2
    return mask


@torch.no_grad()
def figures(picture):
    found = objects._detector()(pixel_values=imagenet_pixels([picture]))
    sure = found.logits[0].softmax(dim=-1)[:, FIGURES].amax(dim=-1) > objects.CONFIDENCE
    x, y, width, height = found.pred_boxes[0, sure].T[..., None, None]
    down, across = (torch.linspace(0, 1, side) for side in picture.shape[:2])
    return (((across - x) / width) ** 4 + ((down[:, None] - y) / height) ** 4 < 0.45**4).any(dim=0).float()


def examples(paths: list[Path], label, frames: int):
    for path in paths:
        with Video(path) as video:
            times_s = (np.arange(frames) + 0.5) / frames * video.info.duration_s
            pictures = [to_rgb(video.frame_at(time_s), (596, 448)) for time_s in times_s]
        for picture in pictures:
            if (mask := label(picture)).any():
                [patches], _ = subjects.look([picture])
                yield patches.flatten(0, 1), F.adaptive_avg_pool2d(mask[None], patches.shape[:2]).flatten()


def fit(found):
    patches, shares = map(torch.cat, zip(*found, strict=True))
    probe = torch.nn.Linear(patches.shape[1], 1)
    optimiser = torch.optim.LBFGS(probe.parameters(), max_iter=200, line_search_fn="strong_wolfe")

    def loss():
        optimiser.zero_grad()
        value = F.binary_cross_entropy_with_logits(probe(patches)[:, 0], shares.clip(max=1))
        (value := value + DECAY * probe.weight.square().sum()).backward()
        return value

    optimiser.step(loss)
    return probe.weight.data, probe.bias.data


if __name__ == "__main__":
    videos = find_videos(sys.argv[1:])[0]
    probes = [fit(examples(videos, heads, FRAMES)), fit(examples(videos, figures, FRAMES // 3))]
    weight, bias = map(torch.cat, zip(*probes, strict=True))
    save_file({"weight": weight, "bias": bias}, subjects.PROBE)
