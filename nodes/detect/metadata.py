"""What exporters write into an ONNX file's metadata. Free text, such as a description, is never read."""

import ast
import contextlib
from collections.abc import Mapping
from dataclasses import replace
from typing import Annotated

from pydantic import BaseModel, Field, FiniteFloat, PositiveInt, ValidationError

from engine.kit.errors import Refused
from nodes.detect.labels import Names
from nodes.detect.preprocessing import IMAGENET, Preprocessing

_RFDETR_KEY = "rfdetr_inference"
_Positive = Annotated[FiniteFloat, Field(gt=0)]


class RfDetrMetadata(BaseModel):
    """The fields of RF-DETR's `ExportMetadata` that say how to feed the model and name its classes."""

    input_shape: tuple[int, int, PositiveInt, PositiveInt] | None = None
    means: tuple[FiniteFloat, FiniteFloat, FiniteFloat] = IMAGENET[0]
    stds: tuple[_Positive, _Positive, _Positive] = IMAGENET[1]
    pixel_scale: _Positive = 1 / 255
    resize_antialias: bool = False
    class_names: list[str] = []
    class_id_to_name: dict[Annotated[int, Field(ge=0)], str] = {}

    def applied_to(self, preprocessing: Preprocessing) -> Preprocessing:
        return replace(
            preprocessing, scale=self.pixel_scale, mean=self.means, std=self.stds, antialias=self.resize_antialias
        )

    def names(self, slots: int) -> Names | None:
        """A name for each of the model's logits. Those that the file leaves unnamed stand for the background."""
        by_id = self.class_id_to_name or dict(enumerate(self.class_names))
        if not by_id:
            return None
        if max(by_id) >= slots:
            raise Refused(f"it has {slots} classes, but its metadata names class {max(by_id)}. Give `names`.")
        return [by_id.get(number) for number in range(slots)]


def rfdetr_metadata(metadata: Mapping[str, str]) -> RfDetrMetadata | None:
    if _RFDETR_KEY not in metadata:
        return None
    try:
        return RfDetrMetadata.model_validate_json(metadata[_RFDETR_KEY])
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, (_RFDETR_KEY, *first["loc"])))
        raise Refused(f"its metadata {place} cannot be followed: {first['msg']}. Export it again.") from None


def is_end_to_end(metadata: Mapping[str, str]) -> bool:
    """Whether Ultralytics says that the export chooses its own boxes, by its head or by non-maximum suppression."""
    if metadata.get("end2end") == "True":
        return True
    with contextlib.suppress(SyntaxError, ValueError, RecursionError, MemoryError):
        # `args` is a printed dict. `literal_eval` would fail on one that holds a `PosixPath(...)`.
        arguments = ast.parse(metadata.get("args", ""), mode="eval").body
        if isinstance(arguments, ast.Dict):
            for key, value in zip(arguments.keys, arguments.values, strict=True):
                if isinstance(key, ast.Constant) and key.value == "nms":
                    return isinstance(value, ast.Constant) and value.value is True
    return False
