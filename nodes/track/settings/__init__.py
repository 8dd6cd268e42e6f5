"""Each tracker's settings.

The plain fields are its node's parameters, which the tracker reads afresh in each frame. The named tuples hold its
tuning, which it reads when it is made. Compiled loops take them as arguments, so other values need no recompiling:

    settings = MultiSettings(association=Association(buffer=0.3))
"""

from nodes.track.settings.ball import BallSettings
from nodes.track.settings.blob import BlobSettings, CentroidSettings
from nodes.track.settings.common import FilterSettings
from nodes.track.settings.multi import MultiSettings
from nodes.track.settings.object import ObjectSettings

__all__ = ["BallSettings", "BlobSettings", "CentroidSettings", "FilterSettings", "MultiSettings", "ObjectSettings"]
