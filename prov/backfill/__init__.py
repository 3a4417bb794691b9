"""Gives past commits their notes, from the transcripts that agents and other tools have kept."""
