"""Tables and model files."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from gating.io.model_file import load_model

__all__ = ["load_model"]


def __getattr__(name: str) -> Any:
    # Reading a table should not cost the import of pydantic and the models.
    if name == "load_model":
        from gating.io.model_file import load_model

        return load_model
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
