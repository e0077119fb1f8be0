"""Options that several commands share, declared once."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Mapping
from typing import Annotated, Any

Command = Callable[..., None]
Given = dict[str, Any]


def option_group(
    argument: str, options: Mapping[str, tuple[Any, Any]]
) -> Callable[[Command], Command]:
    """Adds options, each a type and a typer.Option. Those given arrive together as `argument`."""

    def add_to(command: Command) -> Command:
        @functools.wraps(command)
        def with_group(**arguments: Any) -> None:
            given = {
                name: value for name in options if (value := arguments.pop(name, None)) is not None
            }
            command(**arguments, **{argument: given})

        signature = inspect.signature(command, eval_str=True)
        parameters = [one for one in signature.parameters.values() if one.name != argument] + [
            inspect.Parameter(
                name,
                inspect.Parameter.KEYWORD_ONLY,
                default=None,
                annotation=Annotated[kind | None, option],
            )
            for name, (kind, option) in options.items()
        ]
        with_group.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
        with_group.__annotations__ = {one.name: one.annotation for one in parameters}
        return with_group

    return add_to
