"""C-RPNs and ProbaNet for MMDetection.

mmcrpn.pth imports this module when Python starts, so it must stay free of heavy imports.
"""

from mmcrpn import compat

__version__ = "0.2.0"

compat.install()

TYPE_CHECKING = False
if TYPE_CHECKING:
    from mmcrpn.inference.detector import Detector as Detector


def __getattr__(name: str) -> object:
    if name != "Detector":
        raise AttributeError(f"module 'mmcrpn' has no attribute {name!r}")
    from mmcrpn.inference.detector import Detector

    return Detector
