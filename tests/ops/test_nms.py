import pytest
import tiny
import torch
import torchvision

from mmcrpn.ops import nms

CASES = ["random", "crowded", "tied", "chained", "unusable"]


def lists(case):
    """Two lists of 200 boxes, and which are usable."""
    torch.manual_seed(0)
    boxes = tiny.random_boxes(400, 40 if case == "crowded" else 200)
    if case == "tied":  # Repeats, boxes with no area, and overlaps of exactly a half.
        boxes = (tiny.random_boxes(400, 40) / 8).round()
    if case == "chained":  # Each box suppresses the next, which frees the one after.
        boxes = torch.tensor([0.0, 0, 10, 10]) + torch.arange(400)[:, None] * torch.tensor(
            [2, 0] * 2
        )
    usable = torch.rand(2, 200) > 0.1
    if case == "unusable":
        usable[0], usable[1, :150] = False, False
    return boxes.view(2, 200, 4), usable


def check(keep_best, case, limit, device="cpu"):
    boxes, usable = lists(case)
    found = keep_best(boxes.to(device), usable.to(device), 0.5, limit).tolist()
    for places, row, mask in zip(found, boxes, usable, strict=True):
        index = mask.nonzero()[:, 0]
        expected = index[torchvision.ops.nms(row[index], -index.float(), 0.5)].tolist()
        assert places == (expected + [-1] * limit)[:limit]


@pytest.mark.parametrize("limit", [1, 30, 300])
@pytest.mark.parametrize("case", CASES)
def test_equals_torchvision(case, limit):
    check(nms.keep_best, case, limit, "cuda" if torch.cuda.is_available() else "cpu")


def test_the_kernel_equals_torchvision_in_tritons_interpreter(monkeypatch):
    pytest.importorskip("triton", minversion="3.3")
    monkeypatch.setenv("TRITON_INTERPRET", "1")
    monkeypatch.setenv("PYTHONPATH", f"{tiny.ROOT}/tests:{tiny.ROOT}/tests/ops")
    tiny.succeed(
        "-c",
        "from test_nms import *; from mmcrpn.ops.nms_kernel import keep_best_on_device as kernel\n"
        "for case in CASES: check(kernel, case, 30), check(kernel, case, 300)",
    )


def test_the_kernel_compiles_for_a_gpu():
    triton = pytest.importorskip("triton", minversion="3.3")
    from triton.backends.compiler import GPUTarget

    from mmcrpn.ops.nms_kernel import BLOCK, suppress

    types = ["*fp32", "*i32", "*i32", "fp32", "i32", "i32", "constexpr"]
    signature = dict(zip(suppress.arg_names, types, strict=True))
    source = triton.compiler.ASTSource(suppress, signature, {"block": BLOCK})
    options = {"num_warps": 8, "enable_fp_fusion": False}
    compiled = triton.compile(source, GPUTarget("cuda", 90, 32), options)
    assert compiled.asm["cubin"]
    assert "fma.rn.f32" not in compiled.asm["ptx"]
