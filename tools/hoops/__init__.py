"""Training the two small networks behind `shots`. docs/shots.md gives the commands."""
