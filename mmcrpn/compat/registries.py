"""Make mmcrpn's modules part of mmdet's registries, with no `custom_imports`.

A registry imports its locations at its first look-up, so nothing is loaded before then.
Unnecessary once mmengine discovers plug-ins through entry points.
"""

from types import ModuleType

LOCATIONS = {
    "DATASETS": "mmcrpn.datasets",
    "DATA_SAMPLERS": "mmcrpn.datasets",
    "HOOKS": "mmcrpn.engine",
    "LOOPS": "mmcrpn.engine",
    "METRICS": "mmcrpn.evaluation.metrics",
    "MODELS": "mmcrpn.models",
    "OPTIM_WRAPPER_CONSTRUCTORS": "mmcrpn.engine",
    "RUNNERS": "mmcrpn.engine",
    "TASK_UTILS": "mmcrpn.models",
    "TRANSFORMS": "mmcrpn.datasets",
}


def patch(registries: ModuleType) -> None:
    for name, location in LOCATIONS.items():
        registry = getattr(registries, name)
        registry._locations = [*registry._locations, location]
        registry._imported = False
