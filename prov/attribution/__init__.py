"""Decides where each line of a change comes from."""
