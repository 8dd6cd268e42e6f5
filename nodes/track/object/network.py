"""Getting the verifier's network, so that neither a download nor a missing connection holds up tracking."""

import logging
import threading

from engine.kit.errors import Refused
from nodes.track.object.embedding import Embedder, NetworkEmbedder, hog_embedder

_log = logging.getLogger(__name__)


def load_embedder() -> Embedder:
    """Deep features, whose network is downloaded on first use. If it cannot be had, a warning and plain features."""
    from nodes.vision import backbone

    try:
        if not backbone.is_local():
            backbone.require_hub()
        return NetworkEmbedder(backbone.PatchBackbone())
    except Refused as error:
        _log.warning("Objects are followed without a network, so they are mistaken and missed more often: %s", error)
        return hog_embedder


class EmbedderLoader:
    """Loads the network at most once. Frames wait for that, so that results and replays do not depend on timing.

    Only a live run that has to download it carries on meanwhile.
    """

    def __init__(self, is_live: bool) -> None:
        self.embedder: Embedder = hog_embedder
        """The best that is ready."""
        self._is_live = is_live
        self._is_requested = False

    def request(self) -> None:
        """Call it before the first frame if an object is expected, and when one is chosen."""
        if self._is_requested:
            return
        from nodes.vision import backbone

        self._is_requested = True
        if not self._is_live or backbone.is_local():
            self._load()
        else:
            threading.Thread(target=self._load, name="backbone", daemon=True).start()

    def _load(self) -> None:
        self.embedder = load_embedder()
