"""Answers for people and agents. Every face asks here, so all of them agree."""
