"""Turns agents' events into rows of `prov.db`."""
