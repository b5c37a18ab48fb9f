"""What a model may lack. Each extension is one file, which serves ``free=``, `diagnose` and `improve`."""

import pkgutil
from importlib import import_module

from gating.fitting.extensions.extension import REGISTRY, SensorError

for _module in pkgutil.iter_modules(__path__):
    import_module(f"{__name__}.{_module.name}")

EXTENSIONS = sorted(REGISTRY, key=lambda own: own.order)
SENSOR_ERRORS = {own.name: own for own in EXTENSIONS if isinstance(own, SensorError)}
