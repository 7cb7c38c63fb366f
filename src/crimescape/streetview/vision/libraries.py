"""Import the `vision` extra's libraries so that they send nothing and print nothing."""

import os
import sys
from importlib.util import find_spec
from typing import Any

from crimescape.errors import InputError

_EXTRA = ("openvino", "safetensors", "torch", "transformers")


def require_extra() -> None:
    if missing := [name for name in _EXTRA if find_spec(name) is None]:
        raise InputError(
            f"Segmenting photos needs {', '.join(missing)}. In crimescape's folder, run "
            '`pip install ".[vision]"`. Or bring shares with `streetview import-shares`.'
        )
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")


def openvino() -> Any:
    # Importing OpenVINO reports to Intel. When this package is hidden, it uses a silent stub.
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
    import openvino
    from openvino.tools.ovc import telemetry_stub

    for name, module in list(sys.modules.items()):  # in case the caller imported it earlier
        if name.startswith("openvino.tools.ovc.") and hasattr(module, "tm"):
            vars(module)["tm"] = telemetry_stub
    return openvino


def transformers() -> Any:
    import transformers

    logging: Any = transformers.utils.logging
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    return transformers
