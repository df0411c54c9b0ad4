"""Registered data sets, transforms and samplers."""

from mmcrpn.datasets.photos import LoadCachedImage, PhotoPoolSampler
from mmcrpn.datasets.survey_coco import SurveyCocoDataset
from mmcrpn.datasets.voc_devkit import VOCDevkitDataset
from mmcrpn.datasets.windows import RandomWindow

__all__ = [
    "LoadCachedImage",
    "PhotoPoolSampler",
    "RandomWindow",
    "SurveyCocoDataset",
    "VOCDevkitDataset",
]
