"""Registered models. `mmcrpn.ops` has the mathematics and the key to the shape letters."""

from mmcrpn.models.assigner import IgnoreAwareAssigner
from mmcrpn.models.detector import TunedFasterRCNN
from mmcrpn.models.imagenet import ImageNetWeights
from mmcrpn.models.preprocessor import AsyncPreprocessor
from mmcrpn.models.proposal.crpn_head import CRPNHead
from mmcrpn.models.proposal.loss import CascadeRejectionLoss
from mmcrpn.models.proposal.probanet_head import ProbaNetHead
from mmcrpn.models.roi.extractor import TorchvisionRoIExtractor
from mmcrpn.models.roi.head import BatchedRoIHead
from mmcrpn.models.roi.rfcn import RFCNBBoxHead, RFCNRoIHead
from mmcrpn.models.tiled import TiledFasterRCNN
from mmcrpn.models.vgg import TappedVGG16, VGG16BBoxHead

__all__ = [
    "AsyncPreprocessor",
    "BatchedRoIHead",
    "CRPNHead",
    "CascadeRejectionLoss",
    "IgnoreAwareAssigner",
    "ImageNetWeights",
    "ProbaNetHead",
    "RFCNBBoxHead",
    "RFCNRoIHead",
    "TappedVGG16",
    "TiledFasterRCNN",
    "TorchvisionRoIExtractor",
    "TunedFasterRCNN",
    "VGG16BBoxHead",
]
