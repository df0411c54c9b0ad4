default_scope = "mmdet"

default_hooks = dict(
    runtime_info=dict(type="DeferredInfoHook"),
    timer=dict(type="IterTimerHook"),
    logger=dict(type="LoggerHook", interval=20, log_metric_by_epoch=False),
    param_scheduler=dict(type="ParamSchedulerHook"),
    checkpoint=dict(type="SafeCheckpointHook", by_epoch=False, interval=2000, max_keep_ckpts=2),
    sampler_seed=dict(type="DistSamplerSeedHook"),
    visualization=dict(type="GatheredVisualizationHook"),
)
custom_hooks = [dict(type="NumClassCheckHook")]

# On a machine with no GPU, gloo takes the place of NCCL.
env_cfg = dict(
    cudnn_benchmark=False, mp_cfg=dict(opencv_num_threads=0), dist_cfg=dict(backend="nccl")
)

visualizer = dict(
    type="DetLocalVisualizer", vis_backends=[dict(type="LocalVisBackend")], name="visualizer"
)
log_processor = dict(
    type="LogProcessor",
    by_epoch=False,
    window_size=20,
    mean_pattern=r".*(loss|time|grad_norm|acc|rejected|hard_share|gate).*",
)
log_level = "INFO"
load_from = None
resume = False

val_cfg = dict(type="ValLoop")
test_cfg = dict(type="TestLoop")
