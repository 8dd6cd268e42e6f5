"""Finding which of a node's parameters, or which entry of one, it refuses."""

from collections.abc import Callable, Mapping
from typing import Any

from engine.contract.params import BadParameter
from engine.contract.spec import Spec
from engine.kit.yaml import Document, KeyPath

MAX_TRIALS = 50
"""For each mapping. A trial checks the whole node again, so trying every entry would take quadratic time."""


def key_at_fault(
    spec: Spec, params: Mapping[str, Any], error: BadParameter, document: Document, key: KeyPath
) -> KeyPath:
    """The key, within the parameters at `key`, of the value that causes the error.

    A node's `check` does not say which value it objects to, and a mapping may be merged from several files.
    So values are left out in turn, the last written first, until the error changes.
    """

    def is_same_error(trial: Mapping[str, Any]) -> bool:
        try:
            spec.create(trial)
        except BadParameter as other:
            return (other.name, other.reason) == (error.name, error.reason)
        return False

    def culprit(values: Mapping[str, Any], at: KeyPath, fails_alike: Callable[[dict[str, Any]], bool]) -> str | None:
        newest_first = sorted(values, key=lambda name: -document.place((*at, name)).layer)
        for name in newest_first[:MAX_TRIALS]:
            if not fails_alike({other: value for other, value in values.items() if other != name}):
                return name
        return None

    # A required parameter that is left out gives another error, whether or not it was at fault.
    required = {name: value for name, value in params.items() if spec.params.model_fields[name].is_required()}
    optional = {name: value for name, value in params.items() if name not in required}
    param = error.name or culprit(optional, key, lambda trial: is_same_error(required | trial))
    if param is None:
        return (*key, *required) if len(required) == 1 else key
    entries = params.get(param)
    if not isinstance(entries, dict):
        return (*key, param)
    entry = culprit(entries, (*key, param), lambda trial: is_same_error({**params, param: trial}))
    return (*key, param) if entry is None else (*key, param, entry)
