"""Reading and writing video, and the rendered demo scenes."""
