"""The web page of a running pipeline, and its server."""
