"""The names of a model's classes, and the user's choice among them."""

import ast
import contextlib
import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from engine.kit.errors import Refused, suggest

COCO = (  # noqa: SIM905  (a list would take 80 lines)
    "person,bicycle,car,motorcycle,airplane,bus,train,truck,boat,traffic light,fire hydrant,stop sign,parking meter,"
    "bench,bird,cat,dog,horse,sheep,cow,elephant,bear,zebra,giraffe,backpack,umbrella,handbag,tie,suitcase,frisbee,"
    "skis,snowboard,sports ball,kite,baseball bat,baseball glove,skateboard,surfboard,tennis racket,bottle,wine glass,"
    "cup,fork,knife,spoon,bowl,banana,apple,sandwich,orange,broccoli,carrot,hot dog,pizza,donut,cake,chair,couch,"
    "potted plant,bed,dining table,toilet,tv,laptop,mouse,remote,keyboard,cell phone,microwave,oven,toaster,sink,"
    "refrigerator,book,clock,vase,scissors,teddy bear,hair drier,toothbrush"
).split(",")
_GAPS = 0, 12, 26, 29, 30, 45, 66, 68, 69, 71, 83
"""The ids that COCO's original numbering of 91 classes leaves unused."""
_BY_ID = dict(zip((number for number in range(91) if number not in _GAPS), COCO, strict=True))
# Some configs spell COCO's classes as Pascal VOC does.
_ALIASES = {"motorbike": "motorcycle", "aeroplane": "airplane", "sofa": "couch", "tvmonitor": "tv"}

Names = list[str | None]
"""By class number. `None` is a slot that stands for nothing."""


def stated_names(metadata: Mapping[str, str], config: Mapping[str, Any]) -> Names | None:
    """The class names in Ultralytics' metadata, or else in a Hugging Face config."""
    with contextlib.suppress(ValueError, SyntaxError, TypeError, AttributeError, RecursionError, MemoryError):
        stated: Any = ast.literal_eval(metadata["names"]) if "names" in metadata else config.get("id2label")
        numbered = {
            int(key): str(name) for key, name in (dict(enumerate(stated)) if type(stated) is list else stated).items()
        }
        if 0 <= min(numbered) <= max(numbered) < 100_000:
            return [None if numbered.get(at, "N/A") == "N/A" else numbered[at] for at in range(max(numbered) + 1)]
    return None


def resolve_names(count: int | None, given: Sequence[str | None] | None, stated: Names | None) -> Names:
    """The class names of a model with `count` classes. The user's `given` names win over those `stated` in the file.

    A model with 80 or 91 unnamed classes is taken to be trained on COCO.
    """
    names = stated if given is None else [name or None for name in given]
    if names is None and count in (80, 91):
        return [*COCO] if count == 80 else [_BY_ID.get(number) for number in range(91)]
    advice = "Give `names`: one for each, in order, with null for a slot that stands for the background."
    if names is None:
        raise Refused(f"it does not name its {count or 'own'} classes. {advice}")
    if count not in (None, len(names)):
        source = "its config" if given is None else "`names`"
        raise Refused(f"it has {count} classes, but {source} lists {len(names)}. {advice}")
    return names


def class_mask(names: Names, classes: Sequence[str | int]) -> np.ndarray:
    """For each class, whether it is among `classes`, by name or by number. An empty `classes` selects all."""
    wanted = np.array([not classes and name is not None for name in names])
    plain = [_plain(name) for name in names]
    for asked in classes:
        numbers = [number for number, name in enumerate(plain) if name and name == _plain(str(asked))]
        if not numbers and str(asked).isdecimal() and int(asked) < len(names) and names[int(asked)]:
            numbers = [int(asked)]
        if not numbers:
            hint = "Did you mean 'person'?" if _plain(str(asked)) == "people" and "person" in names else None
            raise Refused(f"it has no class '{asked}'. {hint or suggest(str(asked), filter(None, names))[:400]}")
        wanted[numbers] = True
    return wanted


def _plain(name: str | None) -> str:
    letters = re.sub(r"[\s_-]", "", (name or "").casefold())
    return _ALIASES.get(letters, letters)
