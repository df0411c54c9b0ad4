# The recommended recipe. `mmcrpn fit DATA --out DIR --dry-run` fits its sizes to your objects.
_base_ = [
    "./_base_/models/faster-rcnn_r50_fpn.py",
    "./_base_/datasets/coco.py",
    "./_base_/schedules/schedule_cosine.py",
]

model = dict(
    type="TiledFasterRCNN",
    tile_size=1024,
    tile_overlap=128,
    tile_scale=1.0,
    backbone=dict(
        depth=18,
        frozen_stages=-1,
        norm_cfg=dict(requires_grad=False),
        init_cfg=dict(source="timm/resnet18.tv_in1k"),
    ),
    neck=dict(in_channels=[64, 128, 256, 512], out_channels=128, norm_cfg=dict(type="BN")),
    rpn_head=dict(
        type="CRPNHead",
        in_channels=128,
        feat_channels=128,
        anchor_generator=dict(scales=[3, 4.24], center_offset=0.5),
        sampling="refill",
        loss_cls=dict(
            type="CascadeRejectionLoss", stage_weights=[0.25, 0.25, 0.5, 1], reject_positives=False
        ),
        loss_bbox=dict(loss_weight=3),
    ),
    roi_head=dict(
        bbox_roi_extractor=dict(
            roi_layer=dict(sampling_ratio=2), out_channels=128, featmap_strides=[4]
        ),
        bbox_head=dict(in_channels=128, fc_out_channels=512, reg_class_agnostic=True),
    ),
    train_cfg=dict(
        rpn=dict(assigner=dict(pos_iou_thr=0.5, neg_iou_thr=0.45, min_pos_iou=0.1)),
        rpn_proposal=dict(nms_pre=1000, max_per_img=300),
        rcnn=dict(sampler=dict(num=128, pos_fraction=0.5)),
    ),
    test_cfg=dict(
        rpn=dict(nms_pre=3000, max_per_img=1000, nms=dict(iou_threshold=0.6)),
        rcnn=dict(score_thr=0.01),
    ),
)

# Photos keep their size. To enlarge them, set both RandomWindow's scale and tile_scale.
_base_.train_pipeline[0] = dict(type="LoadCachedImage")
_base_.train_pipeline[2] = dict(type="RandomWindow", size=512, scale=1.0)
del _base_.test_pipeline[1]
train_dataloader = dict(
    batch_size=8,
    num_workers=4,
    sampler=dict(type="PhotoPoolSampler"),
    batch_sampler=None,
    dataset=dict(pipeline=_base_.train_pipeline),
)
val_dataloader = test_dataloader = dict(dataset=dict(pipeline=_base_.test_pipeline))
val_evaluator = test_evaluator = [dict(type="BenchmarkMetric", protocol="voc12")]
default_hooks = dict(checkpoint=dict(save_best="ap50"))
