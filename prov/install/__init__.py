"""Wires prov into agents and git, takes it out again, and checks the result. Hooks import from here: keep it bare."""
