"""Taking many windows from a large photo for each time that it is decoded."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from mmcv.transforms import LoadImageFromFile
from mmdet.registry import DATA_SAMPLERS, TRANSFORMS
from mmengine.dataset import DefaultSampler

# Each process that loads data keeps this many pixels decoded: 600 MB.
CACHED_PIXELS = 200_000_000
# A photo gives a window for each this many pixels, up to the most in a row.
PIXELS_PER_WINDOW = 500_000
MOST_WINDOWS = 32


@TRANSFORMS.register_module()
class LoadCachedImage(LoadImageFromFile):
    """`LoadImageFromFile` that keeps the latest images. The pixels are read-only."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.cache: dict[str, dict[str, Any]] = {}
        self.pixels = 0

    def transform(self, results: dict[str, Any]) -> dict[str, Any]:
        path = results["img_path"]
        loaded = self.cache.pop(path, None)
        if loaded is None:
            loaded = super().transform({"img_path": path})
            loaded["img"].flags.writeable = False
            self.pixels += np.prod(loaded["ori_shape"])
            while self.cache and self.pixels > CACHED_PIXELS:
                self.pixels -= np.prod(self.cache.pop(next(iter(self.cache)))["ori_shape"])
        self.cache[path] = loaded
        return results | loaded


@DATA_SAMPLERS.register_module()
class PhotoPoolSampler(DefaultSampler):
    """Shuffles the photos into pools that fit `LoadCachedImage`, and draws each several times."""

    def __init__(self, dataset: Any, **kwargs: Any) -> None:
        super().__init__(dataset, **kwargs)
        infos = map(dataset.get_data_info, range(len(dataset)))
        self.pixels = [info["width"] * info["height"] for info in infos]
        self.repeats = int(np.clip(np.mean(self.pixels) // PIXELS_PER_WINDOW, 1, MOST_WINDOWS))
        # So that a few small images still fill a batch.
        self.repeats = max(self.repeats, MOST_WINDOWS // self.num_samples)

    def __len__(self) -> int:
        return self.num_samples * self.repeats

    def __iter__(self) -> Iterator[int]:
        random = np.random.default_rng([self.seed, self.epoch, self.rank])
        pools: list[list[int]] = []
        room = 0
        for index in super().__iter__():
            if self.pixels[index] > room:
                pools.append([])
                room = CACHED_PIXELS
            pools[-1].append(index)
            room -= self.pixels[index]
        for pool in pools:
            yield from random.permutation(pool * self.repeats).tolist()
