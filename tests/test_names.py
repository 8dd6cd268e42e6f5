"""One name, one class."""

import re
from collections import Counter

from tests.pipelines import ROOT


def test_no_two_classes_share_a_name():
    sources = [path.read_text("utf-8") for package in ("engine", "nodes") for path in (ROOT / package).rglob("*.py")]
    names = Counter(name for source in sources for name in re.findall(r"^class ([A-Z]\w*)", source, re.MULTILINE))
    assert names and not [name for name, count in names.items() if count > 1]
