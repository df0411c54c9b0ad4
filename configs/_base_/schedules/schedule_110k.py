# C-RPNs, section 4.1, for Pascal VOC.
_base_ = "../default_runtime.py"

train_cfg = dict(type="ResumableIterLoop", max_iters=110_000, val_interval=10_000)
optim_wrapper = dict(
    type="OptimWrapper",
    constructor="FusedOptimizerConstructor",
    optimizer=dict(type="SGD", lr=0.001, momentum=0.9, weight_decay=0.0005),
)
param_scheduler = [dict(type="MultiStepLR", by_epoch=False, milestones=[80_000], gamma=0.1)]
auto_scale_lr = dict(enable=False, base_batch_size=1)
