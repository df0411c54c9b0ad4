"""The RoI stage: pooling, the batched head and R-FCN."""
