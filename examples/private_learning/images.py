"""CIFAR-10 through a frozen ResNet-18."""

import sys
import tarfile
from io import BytesIO
from pathlib import PurePosixPath

import numpy as np

from .runs import kept

MODEL = "resnet18.a1_in1k"
_AT_ONCE = 2000


def read_images(path):
    """From an archive or a folder with train/CLASS/ and test/CLASS/: each image's pixels, class and split."""
    from PIL import Image

    def files():
        if path.is_dir():
            yield from ((one.as_posix(), one.read_bytes()) for one in path.rglob("*") if one.is_file())
        else:
            with tarfile.open(path) as archive:
                yield from ((one.name, archive.extractfile(one).read()) for one in archive if one.isfile())

    found = sorted(
        (parts[-3:], content)
        for name, content in files()
        if (parts := PurePosixPath(name).parts)[-3:-2] in (("train",), ("test",))
        and parts[-1].lower().endswith((".jpg", ".jpeg", ".png"))
        and not parts[-1].startswith(".")
    )
    if {parts[0] for parts, _ in found} != {"train", "test"}:
        sys.exit(f"{path} must hold images under train/CLASS/ and test/CLASS/.")
    pixels = np.stack([np.asarray(Image.open(BytesIO(content)).convert("RGB")) for _, content in found])
    labels = np.unique([parts[1] for parts, _ in found], return_inverse=True)[1]
    return pixels, labels, np.array([parts[0] == "train" for parts, _ in found])


def features_of(pixels, size, folder, threads):
    """Each image's 512 numbers, centred and scaled by their own mean and length, so no other image bears on them."""
    import timm
    import torch

    torch.set_num_threads(threads)
    network = timm.create_model(MODEL, pretrained=True, num_classes=0).eval().to(memory_format=torch.channels_last)
    mean, deviation = (torch.tensor(network.pretrained_cfg[name])[:, None, None] for name in ("mean", "std"))

    @torch.no_grad()
    def embedded(images):
        batches = (torch.from_numpy(images).permute(0, 3, 1, 2) / 255).split(50)
        scaled = (torch.nn.functional.interpolate((one - mean) / deviation, size, mode="bilinear") for one in batches)
        return torch.cat([network(one) for one in scaled]).numpy()

    parts = []
    for start in range(0, len(pixels), _AT_ONCE):
        parts.append(kept(folder / f"{start}.npy", lambda start=start: embedded(pixels[start : start + _AT_ONCE])))
        print(f"features: {start + len(parts[-1]):,} of {len(pixels):,} images", file=sys.stderr)
    features = np.concatenate(parts)
    features -= features.mean(axis=1, keepdims=True)
    return features / np.linalg.norm(features, axis=1, keepdims=True)
