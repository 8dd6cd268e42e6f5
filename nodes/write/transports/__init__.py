"""The ways in which `publish` sends messages, one for each scheme of its address."""
