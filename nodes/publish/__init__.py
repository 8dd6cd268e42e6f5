"""Results for other programs, on a ZeroMQ PUB socket."""
