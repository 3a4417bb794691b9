"""The work in hand: a branch, its issue, its conversations and its conflicts."""
