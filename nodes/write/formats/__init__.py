"""How each kind of result is laid out in a file or on a socket."""
