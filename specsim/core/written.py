"""Classes and instances of settings, as the plain data that an experiment file would hold."""

from pydantic import BaseModel
from pydantic_core import PydanticSerializationError

from specsim.core.errors import InputError
from specsim.core.registry import ClassName
from specsim.core.settings import Kind, kinds_in


def as_written(given: object) -> object:
    """A kind's class becomes its name, and an instance its keys. Anything else stays as it is."""
    if isinstance(given, type) and issubclass(given, Kind):
        return ClassName.of(given)
    if not isinstance(given, BaseModel):
        return given
    try:
        keys = given.model_dump(mode="json", exclude_none=True)
    except PydanticSerializationError as error:
        advice = "settings are numbers, text, lists and other settings; put code in a method"
        raise InputError(f"{type(given).__name__} cannot be stored ({error}); {advice}") from error
    for name, field in type(given).model_fields.items():
        key, value = field.alias or name, getattr(given, name)
        # The dump loses the classes of inner kinds, and a None that replaces a default.
        if any(kinds_in(value)) or (value is None and field.default is not None):
            keys[key] = value
    if isinstance(given, Kind):
        keys["type"] = name = ClassName.of(type(given))
        if keys.get("label") == given.type:
            keys["label"] = str(name)
    return keys
