# AdamW with a warm-up and a cosine decay. To change its length, set train_cfg.max_iters alone.
_base_ = "../default_runtime.py"

train_cfg = dict(type="ResumableIterLoop", max_iters=10_000, val_interval=2000)
optim_wrapper = dict(
    type="OptimWrapper",
    constructor="FusedOptimizerConstructor",
    optimizer=dict(type="AdamW", lr=0.0005, weight_decay=0.05),
    paramwise_cfg=dict(custom_keys=dict(backbone=dict(lr_mult=0.2)), merge_groups=True),
)
param_scheduler = [
    dict(type="LinearLR", by_epoch=False, start_factor=0.02, end=50),
    dict(type="CosineAnnealingLR", by_epoch=False),
]
