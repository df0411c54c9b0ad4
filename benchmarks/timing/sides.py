"""A training step and a prediction of each detector that `benchmarks/speed.py` times."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from mmdet.registry import MODELS
from mmengine.config import Config
from mmengine.device import get_device
from mmengine.optim import build_optim_wrapper
from torch import Tensor, nn
from torchvision.models import detection, vgg
from torchvision.ops import MultiScaleRoIAlign

from mmcrpn.inference.loading import read_checkpoint
from mmcrpn.models.graphs import StepGraphs
from timing import ON_GPU

Tasks = dict[str, Callable[[], Any]]
# The weights stay put, and so does the work of NMS.
LEARNING_RATE = 1e-9


def build(cfg: Config, weights: Path | None) -> Any:
    torch.manual_seed(0)
    model = MODELS.build(cfg.model)
    model.init_weights()
    if weights:
        # A plain RPN takes a cascade's last stage.
        model.load_state_dict(read_checkpoint(weights)["state_dict"], strict=False)
    cfg.optim_wrapper.optimizer.lr = LEARNING_RATE
    return model.to(get_device(), memory_format=torch.channels_last) if ON_GPU else model


def autotuned(tasks: Tasks) -> Tasks:
    """The shipped configs leave cuDNN's autotuning off, so only the rivals get it."""
    tuning = torch.backends.cudnn.flags(enabled=True, benchmark=True)
    return {name: tuning(task) for name, task in tasks.items()} if ON_GPU else tasks


def mmdet_tasks(model: Any, cfg: Config, batch: dict[str, Any]) -> Tasks:
    optimizer = build_optim_wrapper(model, cfg.optim_wrapper)

    @torch.no_grad()
    def predict() -> None:
        with torch.autocast(get_device(), enabled=cfg.test_cfg.get("fp16", False)):
            model.test_step(batch)

    return {
        "train": lambda: model.train_step(batch, optimizer),
        "predict": predict,
        "mode": model.train,
    }


class DenseLayers(nn.Module):
    """A detector's convolutions and fully connected layers, with no boxes."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model

    def forward(self, images: Tensor, pooled: Tensor) -> dict[str, Tensor]:
        with self.model._autocast(images.device):
            head, features = self.model.rpn_head, self.model.extract_feat(images)
            hidden = [stage.rpn_conv(features[0]) for stage in [*head.early_stages, head]]
            outputs = [*hidden, *self.model.roi_head.bbox_head(pooled)]
        return {"loss": sum(output.mean(dtype=torch.float32) for output in outputs)}


def dense_tasks(model: Any, cfg: Config, batch: dict[str, Any]) -> Tasks:
    """The floor: what a step would take if all else were free."""
    layers, graphs = DenseLayers(model), StepGraphs()
    optimizer = build_optim_wrapper(model, cfg.optim_wrapper)
    images = model.data_preprocessor(batch)["inputs"].contiguous(memory_format=torch.channels_last)
    pooled = {
        training: images.new_zeros(len(images) * rois, 512, 7, 7).normal_()
        for training, rois in [
            (True, cfg.model.train_cfg.rcnn.sampler.num),
            (False, cfg.model.test_cfg.rpn.max_per_img),
        ]
    }

    def run() -> Tensor:
        return graphs(layers, "", images, pooled[layers.training])["loss"]

    return {
        "train": lambda: optimizer.update_params(run()),
        "predict": torch.no_grad()(run),
        "mode": layers.train,
    }


def torchvision_tasks(stock: Any, cfg: Config, batch: dict[str, Any]) -> Tasks:
    """torchvision's Faster R-CNN with the VGG16 weights and the settings of mmdet's."""
    train, test = cfg.model.train_cfg, cfg.model.test_cfg
    backbone: Any = vgg.make_layers(vgg.cfgs["D"])[:-1]
    backbone.load_state_dict(stock.backbone.features.state_dict())
    backbone[:10].requires_grad_(False)
    backbone.out_channels = 512
    height, width = batch["inputs"][0].shape[1:]
    model = detection.FasterRCNN(
        backbone,
        min_size=height,
        max_size=width,
        rpn_anchor_generator=detection.rpn.AnchorGenerator(((128, 256, 512),)),
        box_roi_pool=MultiScaleRoIAlign(["0"], 7, 2),
        box_head=detection.faster_rcnn.TwoMLPHead(512 * 7 * 7, 4096),
        box_predictor=detection.faster_rcnn.FastRCNNPredictor(4096, 21),
        rpn_pre_nms_top_n_train=train.rpn_proposal.nms_pre,
        rpn_post_nms_top_n_train=train.rpn_proposal.max_per_img,
        rpn_pre_nms_top_n_test=test.rpn.nms_pre,
        rpn_post_nms_top_n_test=test.rpn.max_per_img,
        box_batch_size_per_image=train.rcnn.sampler.num,
        box_score_thresh=test.rcnn.score_thr,
        box_nms_thresh=test.rcnn.nms.iou_threshold,
        box_detections_per_img=20 * test.rpn.max_per_img,
    ).to(get_device(), memory_format=torch.channels_last if ON_GPU else torch.contiguous_format)
    optimizer = torch.optim.SGD(model.parameters(), LEARNING_RATE, 0.9, weight_decay=0.0005)
    scaler = torch.amp.GradScaler(enabled=ON_GPU)

    def forward() -> Any:
        images = [image.to(get_device()) / 255 for image in batch["inputs"]]
        truth = [sample.gt_instances.to(get_device()) for sample in batch["data_samples"]]
        with torch.autocast(get_device(), enabled=ON_GPU):
            return model(images, [{"boxes": one.bboxes, "labels": one.labels + 1} for one in truth])

    def step() -> None:
        scaler.scale(sum(forward().values())).backward()
        scaler.step(optimizer)
        scaler.update()
        optimizer.zero_grad()

    return {"train": step, "predict": torch.no_grad()(forward), "mode": model.train}
