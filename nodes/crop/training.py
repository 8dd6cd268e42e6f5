"""Training a crop model on photographs, with people's crops and rankings where there are any."""

import math
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Literal

from engine.kit.errors import Refused
from nodes.crop.examples import BoxValues, read_examples
from nodes.crop.head import POOLED
from nodes.crop.model import load_model
from nodes.crop.windows import candidates, consensus
from nodes.vision.backbone import Backbone

DEFAULT_EPOCHS = 10
MIN_STEPS = 200
"""A small set gets more epochs, to reach this many steps."""
MIN_CROPS_FROM_SCRATCH = 500
"""With fewer labelled photographs, the shipped model is fine-tuned."""


def train(
    photos: Sequence[Path],
    crops: Mapping[Path, Sequence[BoxValues]],
    pairs: Mapping[Path, Sequence[tuple[BoxValues, BoxValues]]],
    out: Path,
    *,
    recipe: Literal["best", "paper"] = "best",
    pooling: Literal["none", "max", "average"] = "average",
    epochs: int | None = None,
    seed: int = 0,
    backbone: Path | None = None,
    progress: Callable[[str], None] = lambda text: None,
) -> None:
    """Train a model and save it. Raises `Refused`, or `VideoError` for a bad photograph.

    Args:
        photos: The photographs to learn from.
        crops: People's crops of some of them, as (x, y, w, h).
        pairs: Ranked pairs of boxes in some of them, the better first.
        out: The model file to write.
        recipe: `paper` learns from mined pairs alone.
        pooling: The kind of spatial pyramid pooling.
        epochs: Passes over the photographs. The default depends on their number.
        seed: The same seed gives the same model.
        backbone: A folder with the backbone, for use offline.
        progress: Receives a line of text now and then.
    """
    if recipe not in ("best", "paper") or pooling not in POOLED:
        raise Refused(f"the recipe is best or paper and the pooling none, max or average, not {recipe}, {pooling}.")
    if not photos or (epochs is not None and epochs < 1):
        raise Refused("training needs at least one photograph and one epoch.")
    from nodes.crop.fitting import BATCH_SIZE, fit

    network = Backbone(backbone)
    examples = []
    start = None
    for number, photo in enumerate(photos, 1):
        examples += read_examples(photo, crops.get(photo, ()), pairs.get(photo, ()), network)
        if number % 200 == 0 or number == len(photos):
            progress(f"Read {number} of {len(photos)} photographs")
    if recipe == "best":
        bare = [example for example in examples if not len(example.crops)]
        if bare:
            # Mined pairs alone teach only that larger is better.
            progress(f"The default model suggests crops for the {len(bare) // 2} photographs that have none")
            teacher = load_model()
            shapes = (candidates(None), candidates(0.4))
            for one in bare:
                free, narrow = (consensus(each, teacher.score(one.features, each, one.aspect)) for each in shapes)
                one.crops = free[None]
                one.narrow = narrow
        if len(examples) - len(bare) < 2 * MIN_CROPS_FROM_SCRATCH and (shipped := load_model()).pooling == pooling:
            progress("Starting from the default model")
            start = shipped
    epochs = epochs or max(DEFAULT_EPOCHS, math.ceil(MIN_STEPS / math.ceil(len(examples) / BATCH_SIZE)))
    fit(examples, pooling, recipe == "paper", epochs, seed, progress, start).save(Path(out))
