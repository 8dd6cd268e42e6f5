"""Scheduling within one process: joins, admission and stopping."""
