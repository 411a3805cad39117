"""scikit-learn's protocol for parameters, for dataclasses that should not wait for its import."""

from dataclasses import dataclass, fields
from typing import Any, Self

from genoml_fast.errors import check_choice


@dataclass(eq=False)
class Parameters:
    def get_params(self, deep: bool = True) -> dict[str, Any]:
        own = {field.name: getattr(self, field.name) for field in fields(self)}
        parts = {name: part for name, part in own.items() if deep and isinstance(part, Parameters)}
        return own | {
            f"{name}__{inner}": value
            for name, part in parts.items()
            for inner, value in part.get_params().items()
        }

    def set_params(self, **parameters: Any) -> Self:
        for key in sorted(parameters):
            name, _, inner = key.partition("__")
            check_choice(f"a parameter of {type(self).__name__}", name, self.get_params(False))
            if inner:
                getattr(self, name).set_params(**{inner: parameters[key]})
            else:
                setattr(self, name, parameters[key])
        return self
