"""Parameters are declared once, here. Widgets, commands and model files read the declaration."""

import dataclasses
from collections.abc import Mapping
from typing import Any, ClassVar, Self, TypeVar

from sparsight.errors import InputError

Value = TypeVar("Value", bool, int, float, str)

_TRUTH = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


@dataclasses.dataclass(frozen=True)
class Declaration:
    """What a user needs to know about one parameter."""

    help: str
    unit: str = ""
    limits: tuple[float, float] | None = None
    choices: tuple[str, ...] = ()


def setting(
    default: Value,
    help: str,
    *,
    unit: str = "",
    limits: tuple[float, float] | None = None,
    choices: tuple[str, ...] = (),
) -> Value:
    """Declare a field of a `Settings` dataclass."""
    return dataclasses.field(default=default, metadata={Declaration: Declaration(help, unit, limits, choices)})


@dataclasses.dataclass(frozen=True)
class Settings:
    """Base of every method's parameters, which are checked when they are made."""

    PRESETS: ClassVar[dict[str, dict[str, Any]]] = {"default": {}}

    def __post_init__(self) -> None:
        for name, declared in self.declarations().items():
            value = getattr(self, name)
            if declared.limits and not declared.limits[0] <= value <= declared.limits[1]:
                low, high = declared.limits
                raise InputError(f"{name} must be from {low:g} to {high:g}, not {value}")
            if declared.choices and value not in declared.choices:
                raise InputError(f"{name} must be one of {', '.join(declared.choices)}, not {value!r}")

    @classmethod
    def declarations(cls) -> dict[str, Declaration]:
        """Each parameter's help, unit and range, by name."""
        return {field.name: field.metadata[Declaration] for field in dataclasses.fields(cls)}

    @classmethod
    def create(cls, preset: str = "default", changes: Mapping[str, Any] | None = None) -> Self:
        """A preset with some parameters changed. Values may be given as text."""
        if preset not in cls.PRESETS:
            raise InputError(f"there is no preset {preset!r}; choose from {', '.join(cls.PRESETS)}")
        values = cls.PRESETS[preset] | dict(changes or {})
        return cls(**{name: cls._converted(name, value) for name, value in values.items()})

    @classmethod
    def _converted(cls, name: str, value: Any) -> Any:
        if name not in cls.declarations():
            raise InputError(f"there is no setting {name!r}; choose from {', '.join(cls.declarations())}")
        kind = type(getattr(cls, name))
        try:
            return _TRUTH[str(value).lower()] if kind is bool else kind(str(value))
        except (KeyError, ValueError):
            expected = {bool: "true or false", int: "a whole number"}.get(kind, "a number")
            raise InputError(f"{name} must be {expected}, not {value!r}") from None
