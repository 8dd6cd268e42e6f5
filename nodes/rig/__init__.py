"""Several cameras, one scene: their poses and clocks, and the 3-D path of what they track."""
