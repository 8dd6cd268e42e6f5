"""From a pipeline and the options of one run to a checked plan."""
