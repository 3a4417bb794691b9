"""The pure algorithm: which line of a known text does each line of a newer text come from?"""
