"""Fails when a name, a keyword or a default of the Python API has gone."""

import inspect
import typing

from promises import keep_promise

import semilep


def parameters(name, function):
    for position, parameter in enumerate(
        inspect.signature(function).parameters.values()
    ):
        if parameter.kind is not parameter.VAR_KEYWORD:
            where = position if parameter.kind is not parameter.KEYWORD_ONLY else "*"
            bare = inspect.Parameter(parameter.name, parameter.KEYWORD_ONLY)
            yield f"{name}({where}: {bare.replace(default=parameter.default)})"
        for options in typing.get_args(parameter.annotation):
            yield from (
                f"{name}(*: {key})" for key in getattr(options, "__optional_keys__", ())
            )


def api():
    for name in semilep.__all__:
        item = getattr(semilep, name)
        yield name
        if not inspect.isclass(item):
            yield from parameters(name, item)
            continue
        yield from (f"{name} is a {base.__name__}" for base in item.__mro__[1:-1])
        for member in vars(item):
            value = getattr(item, member)
            if not member.startswith("_"):
                yield f"{name}.{member}"
            if inspect.isfunction(value) and not (
                member[0] == "_" and member[-1] != "_"
            ):
                yield from parameters(f"{name}.{member}", value)


def test_nothing_has_gone():
    keep_promise("python_api.txt", set(api()))
