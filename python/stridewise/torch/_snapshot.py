"""Noticing that a module has changed since it was traced."""

import gc
import operator
from collections import deque
from collections.abc import Iterable
from types import ModuleType
from typing import Any

from torch import Tensor, nn

_version_of = operator.attrgetter("_version")
# What every module has, less what its output can depend on.
_BOOKKEEPING = vars(nn.Module()).keys() - {
    "_modules",
    "_parameters",
    "_buffers",
    "_forward_hooks",
    "_forward_pre_hooks",
}


def _is_same(live: Any, old: Any) -> bool:
    if isinstance(live, set):
        return bool(live == old)
    items = (live.values(), old.values()) if isinstance(live, dict) else (live, old)
    return len(live) == len(old) and all(map(operator.is_, *items))


class Snapshot:
    """Shallow copies of the containers that some objects reach, and the versions of the tensors."""

    def __init__(self, roots: Iterable[object]) -> None:
        self.tensors: list[Tensor] = []
        self._live: list[Any] = []
        seen, pending = set(), list(roots)
        while pending:
            item = pending.pop()
            if id(item) not in seen:
                seen.add(id(item))
                pending += self._visit(item)
        self._copies = [
            dict(item) if isinstance(item, dict) else item.copy() for item in self._live
        ]
        self._contents = gc.get_referents(*self._live)
        self._counted = [tensor for tensor in self.tensors if not tensor.is_inference()]
        self._versions = list(map(_version_of, self._counted))

    def _visit(self, item: object) -> Iterable[object]:
        if isinstance(item, Tensor):
            self.tensors.append(item)
        elif isinstance(item, nn.Module):
            self._live.append(vars(item))
            return [value for name, value in vars(item).items() if name not in _BOOKKEEPING]
        elif isinstance(item, dict | list | set | deque):
            self._live.append(item)
            return item.values() if isinstance(item, dict) else item
        elif isinstance(item, tuple):
            return item
        elif hasattr(item, "__dict__") and not callable(item) and not isinstance(item, ModuleType):
            return [vars(item)]
        return ()

    def has_same_objects(self) -> bool:
        """Whether each container holds the very objects that it did. No tensor's data is read."""
        return all(map(_is_same, self._live, self._copies))

    def restore_objects(self) -> None:
        """Puts back what the containers held."""
        for live, old in zip(self._live, self._copies):
            if not _is_same(live, old):
                live.clear()
                (live.update if isinstance(live, dict | set) else live.extend)(old)

    def holds(self) -> bool:
        """Whether all is as it was. It runs on each call of a model, so its loops are C's."""
        try:
            # One flat list is compared several times as fast as the containers would be.
            same = gc.get_referents(*self._live) == self._contents
        except Exception:  # An array was replaced, and comparing two gives no one answer.
            return False
        return same and list(map(_version_of, self._counted)) == self._versions
