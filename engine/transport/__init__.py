"""Links between processes, and the wire format."""
