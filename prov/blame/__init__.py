"""The origins of committed lines."""
