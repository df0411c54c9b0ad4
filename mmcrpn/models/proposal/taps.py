"""Finding each stage's input among the backbone's outputs."""

from collections.abc import Sequence

from torch import Tensor
from torch.nn.functional import avg_pool2d

from mmcrpn.errors import check_setting


def read_taps(features: Sequence[Tensor], taps: Sequence[str | int]) -> list[Tensor]:
    """Pick maps by name or position, each average-pooled to the size of the last."""
    names = getattr(features, "_fields", ())
    available = {**dict(enumerate(features)), **dict(zip(names, features, strict=False))}
    check_setting(
        all(tap in available for tap in taps),
        "rpn_head.taps",
        taps,
        f"among the backbone's outputs, {list(names or available)} (set backbone.taps to add "
        "some, or rpn_head.taps=None to run the stages on every output)",
    )
    height, width = available[taps[-1]].shape[-2:]
    maps = []
    for tap in taps:
        found = available[tap]
        ratio = round(int(found.shape[-1]) / int(width) - 0.25)
        maps.append(avg_pool2d(found, ratio) if ratio > 1 else found)
    check_setting(
        all(found.shape[-2:] == (height, width) for found in maps),
        "rpn_head.taps",
        taps,
        "in order from shallow to deep, with sizes that are multiples of the last one's",
    )
    return maps
