"""The equations of C-RPNs, under the paper's names.

Scores are log probabilities, (..., 2), indexed by the paper's classes: BACKGROUND and OBJECT.
"""

import math

import torch
from torch import Tensor

BACKGROUND, OBJECT = 0, 1


def feature_chain(previous: Tensor, current: Tensor, fusion_rate: float) -> Tensor:
    """Equation 1: h_t = lambda_f h_(t-1) + (1 - lambda_f) f_t."""
    return torch.lerp(current, previous.to(current.dtype), fusion_rate)


def score_chain(log_scores: Tensor, fusion_rate: float) -> Tensor:
    """Equation 2 for all T stages: s_t = lambda_f s_(t-1) + (1 - lambda_f) c_t, in log space."""
    if fusion_rate == 0:
        return log_scores
    previous_weight, current_weight = math.log(fusion_rate), math.log1p(-fusion_rate)
    chained = [log_scores[0]]
    for current in log_scores[1:]:
        chained.append(torch.logaddexp(chained[-1] + previous_weight, current + current_weight))
    return torch.stack(chained)


def paper_stage_weights(num_stages: int) -> tuple[float, ...]:
    """Equation 5: alpha_t = 1 / 10^(T - t)."""
    return tuple(10.0**-remaining for remaining in reversed(range(num_stages)))


def true_class_scores(log_scores: Tensor, is_object: Tensor) -> Tensor:
    """The paper's s_(t, k*): drops the last axis of `log_scores`."""
    return torch.where(is_object, log_scores[..., OBJECT], log_scores[..., BACKGROUND])


def log_limit(reject_threshold: float) -> float:
    """A probability can round up to 1, yet r = 1 means that nothing is rejected."""
    return math.log(reject_threshold) if reject_threshold < 1 else math.inf


def reaches_stage(log_confidence: Tensor, reject_threshold: float) -> Tensor:
    """Equation 6, mu_t: whether every stage before t had a (T, ...) confidence under r.

    The paper prints s_t inside the product over earlier stages i; it has to be s_i.
    """
    limit = log_limit(reject_threshold)
    reaches = [torch.ones_like(log_confidence[0], dtype=torch.bool)]
    for confidence in log_confidence[:-1]:
        reaches.append(reaches[-1] & (confidence < limit))
    return torch.stack(reaches)
