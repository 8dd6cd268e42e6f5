"""Reading the MCAP files that a `record` node wrote."""
