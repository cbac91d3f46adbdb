"""Lets many functions share keyword arguments that one TypedDict declares."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import ParamSpec, TypeVar, get_args, get_type_hints

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")


def explicit_keywords(function: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
    """Decorate a function so that `**options: Unpack[Options]` becomes explicit keywords.

    Its signature, which `help` and Typer read, lists each key of `Options`, and any other keyword
    raises TypeError. A key defaults to None, or to False if it is a plain bool.
    """
    signature = inspect.signature(function)
    *explicit, shared = signature.parameters.values()
    (options,) = get_args(shared.annotation)
    hints = get_type_hints(options)
    keywords = [
        inspect.Parameter(
            name,
            shared.KEYWORD_ONLY,
            default=False if hints[name] is bool else None,
            annotation=hint,
        )
        for name, hint in get_type_hints(options, include_extras=True).items()
    ]
    signature = signature.replace(parameters=[*explicit, *keywords])

    @wraps(function)
    def checked(*args: _Arguments.args, **kwargs: _Arguments.kwargs) -> _Result:
        for name in kwargs:
            if name not in signature.parameters:
                raise TypeError(
                    f"{function.__name__}() got an unexpected keyword argument {name!r}"
                )
        return function(*args, **kwargs)

    vars(checked)["__signature__"] = signature
    return checked
